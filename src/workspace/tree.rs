//! Reads, writes, deletes and walks what a snippet has left in a folder. Each step takes one name,
//! so no link is followed, and gives the owner back any permission that the step needs.

use std::fs::File;
use std::io::ErrorKind::{self, InvalidInput, IsADirectory, NotADirectory};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};

use super::os;
use super::paths::{MAX_PATH, unique_name};
use crate::file_ops::{Access, FileKind};

/// How many folders deep a [`Walk`] goes. It holds a descriptor for each.
const WALK_DEPTH: usize = 64;

/// The owner's permissions that it takes to read a file, and to list and enter a folder.
const READ: u32 = 0o400;
const ENTER: u32 = 0o500;

/// Opens a path that no snippet controls, for reading: `Dir`'s own handle cannot change a mode.
pub fn open_root(path: &Path) -> io::Result<Dir> {
    os::open(&os::open_root(path)?, ".".as_ref(), Access::default(), 0).map(Dir::from_std_file)
}

/// Opens `name` for reading if it is a `kind`.
fn open_as(folder: &Dir, name: &Path, kind: FileKind, needed: u32) -> io::Result<File> {
    let found = folder.symlink_metadata(name)?;
    let stat = os::stat(&found);
    if stat.kind != kind {
        let (error, what) = match stat.kind {
            FileKind::File => (NotADirectory, "a file, not a folder"),
            FileKind::Folder => (IsADirectory, "a folder, not a file"),
            FileKind::Link => (InvalidInput, "a link, which is never followed"),
            FileKind::Other => (InvalidInput, "a pipe or the like, which is never opened"),
        };
        return Err(io::Error::new(error, format!("{name:?} is {what}")));
    }
    if stat.mode & needed != needed && os::user() != 0 && os::owner(&found).0 == os::user() {
        os::set_mode(folder, name, stat.mode | needed)?;
    }
    let opened = os::open(folder, name, Access::default(), 0)?;
    // A snippet that is still running may have put something else in its place.
    match os::stat(&Metadata::from_file(&opened)?).kind == kind {
        true => Ok(opened),
        false => Err(io::Error::new(
            InvalidInput,
            format!("{name:?} was replaced meanwhile"),
        )),
    }
}

pub fn open_folder(parent: &Dir, name: &Path) -> io::Result<Dir> {
    open_as(parent, name, FileKind::Folder, ENTER).map(Dir::from_std_file)
}

pub fn open_or_make_folder(parent: &Dir, name: &Path) -> io::Result<Dir> {
    match change(parent, || os::make_folder(parent, name, 0o755)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => open_folder(parent, name),
        made => {
            let folder = made.and_then(|()| open_as(parent, name, FileKind::Folder, ENTER))?;
            let opened = Dir::from_std_file(folder.try_clone()?);
            // With anything in it, it is another folder that a snippet has moved here.
            if names(&opened, 1)?.is_empty() {
                give_to_owner(parent, &folder);
            }
            Ok(opened)
        }
    }
}

pub fn read(folder: &Dir, name: &Path, max_size: u64) -> io::Result<Vec<u8>> {
    let (file, mut contents) = (open_as(folder, name, FileKind::File, READ)?, Vec::new());
    contents.try_reserve_exact(max_size.min(file.metadata()?.len()) as usize)?;
    file.take(max_size).read_to_end(&mut contents)?;
    Ok(contents)
}

/// Writes a new file and renames it, so no reader sees part of it, and whatever had the name is
/// never opened.
pub fn write(folder: &Dir, name: &Path, contents: &[u8]) -> io::Result<()> {
    let draft = PathBuf::from(format!(".snipbox-{}", unique_name()));
    let mut access = Access::default();
    (access.write, access.create, access.exclusive) = (true, true, true);
    let mut file = change(folder, || os::open(folder, &draft, access, 0o644))?;
    give_to_owner(folder, &file);
    file.write_all(contents)
        .and_then(|()| change(folder, || folder.rename(&draft, folder, name)))
        .inspect_err(|_| _ = folder.remove_file(&draft))
}

/// A container runs as the folder's owner. Where root may not give files away, they stay readable.
fn give_to_owner(folder: &Dir, made: &File) {
    let _ = (folder.dir_metadata()).and_then(|found| os::give_away(made, Some(&found)));
}

/// Removes `name` and all below it. Subfolders are moved up rather than entered, so a tree of any
/// depth takes no stack and a few descriptors.
pub fn remove(parent: &Dir, name: &Path) -> io::Result<()> {
    let Some(top) = unlink_or_open(parent, name)? else {
        return Ok(());
    };
    let flatten = |name: &Path| {
        let Some(inner) = unlink_or_open(&top, name)? else {
            return Ok(());
        };
        for name in names(&inner, usize::MAX)? {
            let move_up = |_| inner.rename(&name, &top, unique_name());
            unless_gone(unlink_or_open(&inner, &name).and_then(|it| it.map_or(Ok(()), move_up)))?;
        }
        top.remove_dir(name)
    };
    loop {
        let left = names(&top, usize::MAX)?;
        if left.is_empty() {
            return change(parent, || parent.remove_dir(name));
        }
        left.iter().try_for_each(|it| unless_gone(flatten(it)))?;
    }
}

/// Unlinks `name`, unless it is a folder: that is returned, ready to be emptied or moved.
fn unlink_or_open(parent: &Dir, name: &Path) -> io::Result<Option<Dir>> {
    if !parent.symlink_metadata(name)?.is_dir() {
        return change(parent, || parent.remove_file(name)).map(|()| None);
    }
    let folder = open_folder(parent, name)?;
    // Another user's folder may be removable all the same.
    let _ = unlock(&folder);
    Ok(Some(folder))
}

/// Calls `act`, which changes `folder`, and if that is denied unlocks the folder and tries again.
fn change<T>(folder: &Dir, act: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match act() {
        Err(it) if it.kind() == ErrorKind::PermissionDenied && unlock(folder).is_ok() => act(),
        done => done,
    }
}

pub fn unlock(folder: &Dir) -> io::Result<()> {
    os::set_folder_mode(folder, os::stat(&folder.dir_metadata()?).mode | 0o700)
}

/// Whether a folder's owner may not list and enter it.
pub fn is_locked(found: &Metadata) -> bool {
    os::stat(found).mode & ENTER != ENTER
}

/// Whether writing a file at `path` would first have to unlock a folder.
pub fn needs_unlocking(root: &Dir, path: &Path) -> bool {
    let folders = path.ancestors().skip(1);
    let mut existing = folders.filter_map(|it| root.symlink_metadata(Path::new(".").join(it)).ok());
    let is_mine = |it: &Metadata| it.is_dir() && os::user() != 0 && os::owner(it).0 == os::user();
    let nearest = existing.next().or_else(|| root.dir_metadata().ok());
    nearest.is_some_and(|it| is_mine(&it) && os::stat(&it).mode & 0o700 != 0o700)
        || existing.any(|it| is_mine(&it) && is_locked(&it))
}

/// A snippet that is still running may delete anything first.
pub fn unless_gone(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

fn names(folder: &Dir, max_count: usize) -> io::Result<Vec<PathBuf>> {
    let entries = folder.entries()?.take(max_count);
    entries.map(|it| Ok(it?.file_name().into())).collect()
}

/// The entries below a folder, in the order of their paths.
pub struct Walk {
    /// The open folders from the top down, each with its path and its unvisited names, last first.
    stack: Vec<(Dir, PathBuf, Vec<PathBuf>)>,
    pub entries_left: usize,
    may_unlock: bool,
    /// The folder in which `max_entries` was reached. Entries after this path may be missing.
    pub cut_at: Option<PathBuf>,
}

impl Walk {
    /// `path` is that of `top`. Without `may_unlock`, locked folders are not entered.
    pub fn new(top: Dir, path: &Path, max_entries: usize, may_unlock: bool) -> io::Result<Self> {
        let mut walk = Self {
            stack: Vec::new(),
            entries_left: max_entries,
            may_unlock,
            cut_at: None,
        };
        walk.enter(top, path).map(|()| walk)
    }

    fn enter(&mut self, folder: Dir, path: &Path) -> io::Result<()> {
        let mut names = names(&folder, self.entries_left)?;
        names.sort_by(|a, b| b.cmp(a));
        self.entries_left -= names.len();
        if self.entries_left == 0 {
            self.cut_at.get_or_insert_with(|| path.to_owned());
        }
        self.stack.push((folder, path.to_owned(), names));
        Ok(())
    }

    /// The next regular file that a path can reach, skipping what cannot be read.
    pub fn next_file(&mut self) -> Option<(PathBuf, Metadata)> {
        (self.flatten()).find(|(path, found)| found.is_file() && path.as_os_str().len() <= MAX_PATH)
    }

    /// The folder that holds the file which was just returned.
    pub fn folder(&self) -> Option<&Dir> {
        self.stack.last().map(|(folder, ..)| folder)
    }
}

impl Iterator for Walk {
    type Item = io::Result<(PathBuf, Metadata)>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.stack.pop_if(|(.., names)| names.is_empty()).is_some() {}
        let may_descend = self.stack.len() < WALK_DEPTH;
        let (folder, path, names) = self.stack.last_mut()?;
        let name = names.pop()?;
        let (path, found) = (path.join(&name), folder.symlink_metadata(&name));
        let enters = |it: &Metadata| it.is_dir() && (self.may_unlock || !is_locked(it));
        if may_descend
            && found.as_ref().is_ok_and(enters)
            && let Err(error) = open_folder(folder, &name).and_then(|it| self.enter(it, &path))
        {
            return Some(Err(error));
        }
        Some(found.map(|found| (path, found)))
    }
}
