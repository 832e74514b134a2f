//! The folder that a container sees at `/sandbox`.

mod census;
#[cfg_attr(not(unix), path = "unsupported.rs")]
mod folder;
mod wrapper;

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::isolation::docker::DockerError;
pub(crate) use census::Census;
use folder::Folder;
use wrapper::Wrapper;

/// How many folders deep [`Workspace::list`] looks.
const LIST_DEPTH: usize = 64;

/// The folder that a container sees at `/sandbox`. Its files last from run to run.
///
/// Paths are relative to it. A snippet controls what is inside, so use these methods in place of
/// `std::fs`: they never follow a link or open a pipe, and they undo locked permissions.
#[derive(Debug)]
pub struct Workspace {
    path: PathBuf,
    root: Folder,
    /// Only a temporary workspace has one.
    wrapper: Option<Wrapper>,
    deleted: AtomicBool,
}

/// Something in a [`Workspace`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkspaceEntry {
    /// Its path, relative to the workspace.
    pub path: PathBuf,
    /// What it is.
    pub kind: EntryKind,
    /// A file's size in bytes; 0 for anything else.
    pub size: u64,
}

/// What a [`WorkspaceEntry`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link, which is never followed.
    Link,
    /// A pipe, socket or device, which is never opened.
    Special,
}

/// What the container must know of the workspace, and what tells it from another folder.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Identity {
    pub uid: u32,
    pub gid: u32,
    pub inode: u64,
    /// Nanoseconds since 1970.
    pub modified: i128,
}

/// What tells one state of an entry from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stamp {
    kind: EntryKind,
    size: u64,
    inode: u64,
    /// Unlike the time of modification, a snippet cannot set this.
    changed: (i64, i64),
    is_locked: bool,
}

impl Workspace {
    /// Makes a workspace that is deleted with this value.
    pub(crate) fn temporary() -> Result<Self, DockerError> {
        let make = || {
            let (wrapper, root) = Wrapper::create()?;
            Ok(Self::new(wrapper.workspace(), root, Some(wrapper)))
        };
        make().map_err(failed("make a workspace in", &std::env::temp_dir()))
    }

    /// Deletes the temporary workspaces of this user's programs that were killed, each after a call
    /// of `vacate` with its path.
    pub(crate) fn sweep(vacate: impl Fn(&Path)) {
        for wrapper in Wrapper::abandoned() {
            vacate(&wrapper.workspace());
            // The next sweep tries again.
            let _ = wrapper.delete();
        }
    }

    /// Uses a folder of the caller's.
    pub(crate) fn supplied(folder: &Path) -> Result<Self, DockerError> {
        let open = || {
            let path = folder.canonicalize()?;
            let root = Folder::open(&path)?;
            Ok(Self::new(path, root, None))
        };
        open().map_err(failed("use as the workspace the folder", folder))
    }

    fn new(path: PathBuf, root: Folder, wrapper: Option<Wrapper>) -> Self {
        Self {
            path,
            root,
            wrapper,
            deleted: AtomicBool::new(false),
        }
    }

    pub(crate) fn is_temporary(&self) -> bool {
        self.wrapper.is_some()
    }

    /// Where the folder is on this machine.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file, and the folders above it. A file, link or pipe of that name is replaced.
    pub fn write(
        &self,
        path: impl AsRef<Path>,
        contents: impl AsRef<[u8]>,
    ) -> Result<(), DockerError> {
        self.at(
            "write",
            path.as_ref(),
            Folder::make_child,
            |folder, name| folder.write(name, contents.as_ref()),
        )
    }

    /// Reads a regular file.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>, DockerError> {
        self.at("read", path.as_ref(), Folder::child, Folder::read)
    }

    /// Reads at most the first `size` bytes of a regular file, which a snippet may have made huge.
    pub fn read_up_to(&self, path: impl AsRef<Path>, size: u64) -> Result<Vec<u8>, DockerError> {
        self.at("read", path.as_ref(), Folder::child, |folder, name| {
            folder.read_up_to(name, size)
        })
    }

    /// Reads a regular file of UTF-8 text.
    pub fn read_to_string(&self, path: impl AsRef<Path>) -> Result<String, DockerError> {
        self.at("read", path.as_ref(), Folder::child, |folder, name| {
            String::from_utf8(folder.read(name)?)
                .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
        })
    }

    /// Deletes a file, a link, or a folder with all that it holds.
    pub fn remove(&self, path: impl AsRef<Path>) -> Result<(), DockerError> {
        self.at("remove", path.as_ref(), Folder::child, Folder::remove)
    }

    /// Everything in the workspace, sorted by path. A folder 64 deep is listed but not entered;
    /// [`list_folder`](Self::list_folder) goes on from there.
    pub fn list(&self) -> Result<Vec<WorkspaceEntry>, DockerError> {
        let listed = self.root().and_then(|root| list(root, Path::new("")));
        listed.map_err(failed("list", &self.path))
    }

    /// As [`list`](Self::list), for what is below one folder.
    pub fn list_folder(&self, path: impl AsRef<Path>) -> Result<Vec<WorkspaceEntry>, DockerError> {
        let path = path.as_ref();
        if path.components().all(|part| part == Component::CurDir) {
            return self.list();
        }
        self.at("list", path, Folder::child, |folder, name| {
            list(&folder.child(name)?, path)
        })
    }

    /// Deletes a temporary workspace, after which no snippet runs in it. A folder that the caller
    /// supplied is left as it is. Dropping does the same, but cannot report failure.
    ///
    /// In a forked child neither does anything: the workspace is its owner's to delete.
    pub fn cleanup(&self) -> Result<(), DockerError> {
        let Some(wrapper) = self.wrapper.as_ref().filter(|it| it.is_ours()) else {
            return Ok(());
        };
        self.deleted.store(true, Ordering::Release);
        let deleted = wrapper.delete().or_else(already_gone);
        deleted.map_err(failed("delete the workspace", &self.path))
    }

    /// Readies the folder for a container, which cannot start in one that a snippet has locked.
    pub(crate) fn prepare(&self) -> Result<Identity, DockerError> {
        let identity = self.root().and_then(Folder::identity);
        identity.map_err(failed("use the workspace", &self.path))
    }

    fn root(&self) -> io::Result<&Folder> {
        let is_gone = |wrapper: &Wrapper| !wrapper.is_ours() && !self.path.exists();
        if self.deleted.load(Ordering::Acquire) || self.wrapper.as_ref().is_some_and(is_gone) {
            let reason = "the workspace was cleaned up; build a new sandbox";
            return Err(io::Error::new(io::ErrorKind::NotFound, reason));
        }
        self.root.make_enterable()?;
        Ok(&self.root)
    }

    /// Walks to the folder that holds `path`, a `step` at a time, and acts on the last name.
    fn at<T>(
        &self,
        action: &'static str,
        path: &Path,
        step: fn(&Folder, &Path) -> io::Result<Folder>,
        act: impl FnOnce(&Folder, &Path) -> io::Result<T>,
    ) -> Result<T, DockerError> {
        let walk = || {
            let (parents, name) = split(path)?;
            let root = self.root()?;
            let mut folder = None;
            for parent in parents {
                folder = Some(step(folder.as_ref().unwrap_or(root), parent)?);
            }
            act(folder.as_ref().unwrap_or(root), name)
        };
        walk().map_err(failed(action, path))
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _ = self.cleanup();
    }
}

fn split(path: &Path) -> io::Result<(Vec<&Path>, &Path)> {
    let outside = || {
        let reason = "give a relative path inside the workspace, without `..`";
        io::Error::new(io::ErrorKind::InvalidInput, reason)
    };
    let mut names = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => names.push(Path::new(name)),
            Component::CurDir => {}
            _ => return Err(outside()),
        }
    }
    let last = names.pop().ok_or_else(outside)?;
    Ok((names, last))
}

fn list(folder: &Folder, path: &Path) -> io::Result<Vec<WorkspaceEntry>> {
    let mut entries = Vec::new();
    collect(folder, path, LIST_DEPTH, &mut entries)?;
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

fn collect(
    folder: &Folder,
    path: &Path,
    depth: usize,
    entries: &mut Vec<WorkspaceEntry>,
) -> io::Result<()> {
    for name in folder.names()? {
        let mut add = || {
            let (kind, size) = folder.describe(&name)?;
            let path = path.join(&name);
            if kind == EntryKind::Folder && depth > 1 {
                collect(&folder.child(&name)?, &path, depth - 1, entries)?;
            }
            entries.push(WorkspaceEntry { path, kind, size });
            Ok(())
        };
        add().or_else(already_gone)?;
    }
    Ok(())
}

/// A snippet that is still running may delete anything first.
fn already_gone(error: io::Error) -> io::Result<()> {
    match error.kind() {
        io::ErrorKind::NotFound => Ok(()),
        _ => Err(error),
    }
}

fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> DockerError {
    move |cause| DockerError::Workspace {
        action,
        path: path.to_owned(),
        cause,
    }
}
