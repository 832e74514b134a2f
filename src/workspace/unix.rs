//! What `cap-std` lacks, or has only on Unix. A `name` is a single name in its `folder`, never a
//! path or `..`, and no call follows it if it is a link.

use std::fs::File;
use std::io::ErrorKind::NotFound;
use std::io::{self, Seek, Write};
use std::os::unix::fs::{FileExt, fchown};
use std::path::Path;

use cap_std::fs::{Dir, Metadata, MetadataExt};
use rustix::fs::{AtFlags, Mode, OFlags, RawMode, fchmod, openat};
use rustix::io::Errno;
use rustix::process::{Resource, geteuid, getrlimit};

use crate::file_ops::{Access, FileKind, Stat};

/// Others cannot change a new file or folder.
const NEW_BITS: u32 = 0o755;
/// The user and group of a temporary workspace that root makes.
const NOBODY: u32 = 65534;

pub fn open_root(path: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(path, cap_std::ambient_authority())
}

/// Opens a regular file, or a folder to read.
pub fn open(folder: &Dir, name: &Path, access: Access, mode: u32) -> io::Result<File> {
    let mut flags = match (access.read, access.write) {
        (_, false) => OFlags::RDONLY,
        (false, true) => OFlags::WRONLY,
        (true, true) => OFlags::RDWR,
    };
    flags |= OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    flags.set(OFlags::TRUNC, access.write && access.truncate);
    let reopen = |path: &str| rustix::fs::open(path, flags, Mode::empty());
    if access.create && access.exclusive {
        flags |= OFlags::CREATE | OFlags::EXCL;
    } else {
        match with_pinned(folder, name, reopen) {
            Ok(Some(file)) => return Ok(file.into()),
            Ok(None) => {}
            Err(error) if access.create && error.kind() == NotFound => flags |= OFlags::CREATE,
            Err(error) => return Err(error),
        }
    }
    // Should a pipe take the name just now, this does not wait on it, and it is not used.
    let mode = bits(mode & NEW_BITS);
    let file = openat(folder, name, flags | OFlags::NOFOLLOW, mode)?.into();
    require_ordinary(&Metadata::from_file(&file)?)?;
    Ok(file)
}

/// `Dir::set_permissions` would not do: it follows links, and it keeps `/proc/self/fd` open, so in
/// a forked child it changes a file of the parent's.
pub fn set_mode(folder: &Dir, name: &Path, mode: u32) -> io::Result<()> {
    if with_pinned(folder, name, |path| rustix::fs::chmod(path, bits(mode)))?.is_some() {
        return Ok(());
    }
    match rustix::fs::chmodat(folder, name, bits(mode), AtFlags::SYMLINK_NOFOLLOW) {
        // Linux lacks that flag.
        Err(Errno::OPNOTSUPP) => fchmod(open(folder, name, Access::default(), 0)?, bits(mode)),
        changed => changed,
    }
    .map_err(io::Error::from)
}

/// Checks, without opening it, that `name` is a file or folder. Then calls `act` with a path to
/// that very entry, whatever takes its name meanwhile. `None` where there is no such path.
#[cfg(target_os = "linux")]
fn with_pinned<T>(
    folder: &Dir,
    name: &Path,
    act: impl FnOnce(&str) -> Result<T, Errno>,
) -> io::Result<Option<T>> {
    use std::os::fd::AsRawFd;
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let pinned = File::from(openat(folder, name, flags, Mode::empty())?);
    require_ordinary(&Metadata::from_file(&pinned)?)?;
    match act(&format!("/proc/self/fd/{}", pinned.as_raw_fd())) {
        Err(Errno::NOENT) => Ok(None),
        done => Ok(Some(done?)),
    }
}

#[cfg(not(target_os = "linux"))]
fn with_pinned<T>(
    folder: &Dir,
    name: &Path,
    _: impl FnOnce(&str) -> Result<T, Errno>,
) -> io::Result<Option<T>> {
    require_ordinary(&folder.symlink_metadata(name)?).map(|()| None)
}

fn require_ordinary(found: &Metadata) -> io::Result<()> {
    match found.file_type().into() {
        FileKind::File | FileKind::Folder => Ok(()),
        FileKind::Link => Err(Errno::LOOP.into()),
        FileKind::Other => Err(Errno::ACCESS.into()),
    }
}

fn bits(mode: u32) -> Mode {
    Mode::from_raw_mode(mode as RawMode)
}

pub fn make_folder(folder: &Dir, name: &Path, mode: u32) -> io::Result<()> {
    Ok(rustix::fs::mkdirat(folder, name, bits(mode & NEW_BITS))?)
}

pub fn symlink(target: &str, folder: &Dir, name: &Path) -> io::Result<()> {
    folder.symlink(target, name)
}

pub fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(bytes, offset)
}

/// With no offset, writes at the end. Returns the offset after the last byte.
pub fn write_at(mut file: &File, bytes: &[u8], offset: Option<u64>) -> io::Result<u64> {
    if let Some(offset) = offset {
        file.write_all_at(bytes, offset)?;
        return Ok(offset + bytes.len() as u64);
    }
    // Other runs may be appending too.
    rustix::fs::fcntl_setfl(file, OFlags::APPEND)?;
    file.write_all(bytes)?;
    file.stream_position()
}

pub fn set_folder_mode(folder: &Dir, mode: u32) -> io::Result<()> {
    Ok(fchmod(folder, bits(mode))?)
}

/// If this is root, gives `file` to the owner of `like`, or else to `nobody`.
pub fn give_away(file: &File, like: Option<&Metadata>) -> io::Result<()> {
    let (uid, gid) = like.map_or((NOBODY, NOBODY), owner);
    match user() {
        0 => fchown(file, Some(uid), Some(gid)),
        _ => Ok(()),
    }
}

pub fn user() -> u32 {
    geteuid().as_raw()
}

/// Its user and group.
pub fn owner(found: &Metadata) -> (u32, u32) {
    (found.uid(), found.gid())
}

/// When its contents or metadata last changed. A snippet cannot set this time.
pub fn changed_at(found: &Metadata) -> (i64, i64) {
    (found.ctime(), found.ctime_nsec())
}

pub fn stat(found: &Metadata) -> Stat {
    let time = |seconds: i64, rest| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
    Stat {
        kind: found.file_type().into(),
        mode: found.mode() & 0o7777,
        size: found.len(),
        inode: found.ino(),
        links: found.nlink(),
        accessed: time(found.atime(), found.atime_nsec()),
        modified: time(found.mtime(), found.mtime_nsec()),
    }
}

/// How many descriptors this process may have open.
pub fn descriptor_limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}
