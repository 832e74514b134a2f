//! A folder whose contents a snippet controls, and may be changing right now.
//!
//! Every call takes one name and acts relative to an open folder, so no link is ever followed.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, Dir, FileType, Mode, OFlags, Stat, fchmod, fstat, mkdirat, openat, renameat, statat,
    unlinkat,
};
use rustix::io::Errno;

use super::{EntryKind, Identity, Stamp, already_gone};
use crate::isolation::docker::unique_name;

/// The user and group of a workspace that root made: `nobody`.
const UNPRIVILEGED: u32 = 65534;

const NO_LINK: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);
const ENTER: Mode = Mode::RUSR.union(Mode::XUSR);

#[derive(Debug)]
pub(super) struct Folder(File);

impl Folder {
    /// Opens a path that no snippet controls.
    pub fn open(path: &Path) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::open(path, flags, Mode::empty())?.into()))
    }

    /// Makes a folder for an unprivileged user, and closes its parent to everyone but the caller.
    pub fn create_private(path: &Path) -> io::Result<Self> {
        if let Some(parent) = path.parent() {
            fs::set_permissions(parent, fs::Permissions::from_mode(0o700))?;
        }
        fs::create_dir(path)?;
        let folder = Self::open(path)?;
        fchmod(&folder.0, Mode::from_raw_mode(0o755))?;
        if rustix::process::geteuid().is_root() {
            fchown(&folder.0, Some(UNPRIVILEGED), Some(UNPRIVILEGED))?;
        }
        Ok(folder)
    }

    /// Whether this is a folder of the caller's that nobody else can enter.
    pub fn is_private(found: &fs::Metadata) -> bool {
        found.is_dir()
            && found.uid() == rustix::process::geteuid().as_raw()
            && found.mode() & 0o077 == 0
    }

    /// Fails if another has the lock. It lasts until this is dropped, in forks too.
    pub fn lock(&self) -> io::Result<()> {
        Ok(self.0.try_lock()?)
    }

    pub fn identity(&self) -> io::Result<Identity> {
        let found = self.0.metadata()?;
        Ok(Identity {
            uid: found.uid(),
            gid: found.gid(),
            inode: found.ino(),
            modified: i128::from(found.mtime()) * 1_000_000_000 + i128::from(found.mtime_nsec()),
        })
    }

    /// Gives the owner back a folder that cannot be entered or listed.
    pub fn make_enterable(&self) -> io::Result<()> {
        if !self.mode()?.contains(ENTER) {
            self.unlock()?;
        }
        Ok(())
    }

    pub fn child(&self, name: &Path) -> io::Result<Self> {
        self.open_as(name, EntryKind::Folder, ENTER).map(Self)
    }

    pub fn make_child(&self, name: &Path) -> io::Result<Self> {
        match self.changing(|| mkdirat(&self.0, name, Mode::from_raw_mode(0o755))) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => self.child(name),
            made => {
                let child = made.and_then(|()| self.child(name))?;
                self.hand_over(&child.0)?;
                Ok(child)
            }
        }
    }

    pub fn names(&self) -> io::Result<Vec<PathBuf>> {
        self.names_up_to(usize::MAX)
    }

    pub fn names_up_to(&self, count: usize) -> io::Result<Vec<PathBuf>> {
        let mut names = Vec::new();
        // Two of the entries are `.` and `..`.
        for entry in Dir::read_from(&self.0)?.take(count.saturating_add(2)) {
            let entry = entry?;
            let name = entry.file_name().to_bytes();
            if name != b"." && name != b".." {
                names.push(OsStr::from_bytes(name).into());
            }
        }
        Ok(names)
    }

    /// What `name` is, and its size if it is a file.
    pub fn describe(&self, name: &Path) -> io::Result<(EntryKind, u64)> {
        let found = statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(match kind_of(&found) {
            EntryKind::File => (EntryKind::File, found.st_size as u64),
            kind => (kind, 0),
        })
    }

    #[allow(
        clippy::unnecessary_cast,
        reason = "the fields' types differ between systems"
    )]
    pub fn stamp(&self, name: &Path) -> io::Result<Stamp> {
        let found = statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(Stamp {
            kind: kind_of(&found),
            size: found.st_size as u64,
            inode: found.st_ino as u64,
            changed: (found.st_ctime as i64, found.st_ctime_nsec as i64),
            is_locked: !Mode::from_raw_mode(found.st_mode).contains(ENTER),
        })
    }

    pub fn read(&self, name: &Path) -> io::Result<Vec<u8>> {
        let mut contents = Vec::new();
        let mut file = self.open_as(name, EntryKind::File, Mode::RUSR)?;
        file.read_to_end(&mut contents)?;
        Ok(contents)
    }

    pub fn read_up_to(&self, name: &Path, size: u64) -> io::Result<Vec<u8>> {
        let mut contents = Vec::new();
        let file = self.open_as(name, EntryKind::File, Mode::RUSR)?;
        contents.try_reserve_exact(size.min(file.metadata()?.len()) as usize)?;
        file.take(size).read_to_end(&mut contents)?;
        Ok(contents)
    }

    /// Writes a new file and moves it into place, so whatever had the name is never opened.
    pub fn write(&self, name: &Path, contents: &[u8]) -> io::Result<()> {
        let draft = format!(".snipbox-{}", unique_name());
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | NO_LINK;
        let create = || openat(&self.0, &draft, flags, Mode::from_raw_mode(0o644));
        let mut file = File::from(self.changing(create)?);
        let written = file
            .write_all(contents)
            .and_then(|()| self.hand_over(&file))
            .and_then(|()| self.changing(|| renameat(&self.0, &draft, &self.0, name)));
        if written.is_err() {
            let _ = unlinkat(&self.0, &draft, AtFlags::empty());
        }
        written
    }

    /// Removes `name` and all below it. Subfolders are moved up rather than entered, so a tree of
    /// any depth takes no stack and three descriptors.
    pub fn remove(&self, name: &Path) -> io::Result<()> {
        if self.describe(name)?.0 != EntryKind::Folder {
            return self.unlink(name, AtFlags::empty());
        }
        let top = self.child(name)?;
        let mut names = top.names()?;
        while !names.is_empty() {
            for name in &names {
                top.dissolve(name).or_else(already_gone)?;
            }
            names = top.names()?;
        }
        self.unlink(name, AtFlags::REMOVEDIR)
    }

    /// Removes `name`, but for its subfolders, which move here.
    fn dissolve(&self, name: &Path) -> io::Result<()> {
        if self.describe(name)?.0 != EntryKind::Folder {
            return self.unlink(name, AtFlags::empty());
        }
        let inner = self.child(name)?;
        for name in inner.names()? {
            let clear = || {
                if inner.describe(&name)?.0 != EntryKind::Folder {
                    return inner.unlink(&name, AtFlags::empty());
                }
                let rename = || renameat(&inner.0, &name, &self.0, unique_name());
                match rename() {
                    Err(Errno::ACCESS) => {}
                    moved => return Ok(moved?),
                }
                // Moving a folder writes to it, and to both of its parents.
                for folder in [self, &inner, &inner.child(&name)?] {
                    folder.unlock()?;
                }
                Ok(rename()?)
            };
            clear().or_else(already_gone)?;
        }
        self.unlink(name, AtFlags::REMOVEDIR)
    }

    fn unlink(&self, name: &Path, flags: AtFlags) -> io::Result<()> {
        self.changing(|| unlinkat(&self.0, name, flags))
    }

    /// Makes a change to this folder, unlocking it if need be.
    fn changing<T>(&self, change: impl Fn() -> rustix::io::Result<T>) -> io::Result<T> {
        match change() {
            Err(Errno::ACCESS) if self.unlock().is_ok() => Ok(change()?),
            changed => Ok(changed?),
        }
    }

    fn mode(&self) -> io::Result<Mode> {
        Ok(Mode::from_raw_mode(fstat(&self.0)?.st_mode))
    }

    fn unlock(&self) -> io::Result<()> {
        Ok(fchmod(&self.0, self.mode()? | Mode::RWXU)?)
    }

    /// Gives what root made to this folder's owner, as whom the snippet runs.
    fn hand_over(&self, made: &File) -> io::Result<()> {
        if rustix::process::geteuid().is_root() {
            let owner = self.identity()?;
            fchown(made, Some(owner.uid), Some(owner.gid))?;
        }
        Ok(())
    }

    /// Opens `name` for reading if it is a `kind`, first giving its owner the `needed` permissions.
    #[cfg(target_os = "linux")]
    fn open_as(&self, name: &Path, kind: EntryKind, needed: Mode) -> io::Result<File> {
        use std::os::fd::AsRawFd;

        // O_PATH pins the entry without opening it, so it cannot be swapped once it is checked.
        let pinned = openat(&self.0, name, OFlags::PATH | NO_LINK, Mode::empty())?;
        let found = fstat(&pinned)?;
        expect(&found, kind, name)?;
        let path = format!("/proc/self/fd/{}", pinned.as_raw_fd());
        if let Some(mode) = unlocked(&found, needed) {
            rustix::fs::chmod(&path, mode)?;
        }
        File::open(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::other("/proc is not mounted"),
            _ => error,
        })
    }

    #[cfg(not(target_os = "linux"))]
    fn open_as(&self, name: &Path, kind: EntryKind, needed: Mode) -> io::Result<File> {
        let found = statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?;
        expect(&found, kind, name)?;
        if let Some(mode) = unlocked(&found, needed) {
            rustix::fs::chmodat(&self.0, name, mode, AtFlags::SYMLINK_NOFOLLOW)?;
        }
        // Should a pipe be swapped in just now, this does not wait on it, and it is not read.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | NO_LINK;
        let opened = openat(&self.0, name, flags, Mode::empty())?;
        expect(&fstat(&opened)?, kind, name)?;
        Ok(opened.into())
    }
}

fn kind_of(found: &Stat) -> EntryKind {
    match FileType::from_raw_mode(found.st_mode) {
        FileType::RegularFile => EntryKind::File,
        FileType::Directory => EntryKind::Folder,
        FileType::Symlink => EntryKind::Link,
        _ => EntryKind::Special,
    }
}

fn expect(found: &Stat, kind: EntryKind, name: &Path) -> io::Result<()> {
    let (error, what) = match kind_of(found) {
        same if same == kind => return Ok(()),
        EntryKind::File => (io::ErrorKind::NotADirectory, "a file, not a folder"),
        EntryKind::Folder => (io::ErrorKind::IsADirectory, "a folder, not a file"),
        EntryKind::Link => (
            io::ErrorKind::InvalidInput,
            "a link, which is never followed",
        ),
        EntryKind::Special => (
            io::ErrorKind::InvalidInput,
            "a pipe, socket or device, which is never opened",
        ),
    };
    Err(io::Error::new(error, format!("{name:?} is {what}")))
}

/// The mode that gives this user the `needed` permissions on something of theirs that lacks them.
fn unlocked(found: &Stat, needed: Mode) -> Option<Mode> {
    let mode = Mode::from_raw_mode(found.st_mode);
    let user = rustix::process::geteuid();
    let locked = !mode.contains(needed) && !user.is_root() && found.st_uid == user.as_raw();
    locked.then_some(mode | needed)
}
