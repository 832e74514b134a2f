//! Operations beneath one open folder of the host. `cap-std` keeps each inside it, whatever the path
//! and however the folder changes meanwhile.

use std::fs::{File, FileTimes};
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use cap_std::fs::{
    Dir, DirBuilder, DirBuilderExt, DirEntry, FileType, Metadata, MetadataExt, OpenOptions,
    OpenOptionsExt, Permissions, PermissionsExt,
};
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::{Resource, getrlimit};

use super::links;
use crate::file_ops::{Access, Entry, Errno, FileKind, Stat};

type Result<T> = std::result::Result<T, Errno>;

/// A snippet cannot make a file that runs as its owner or group.
const PLAIN_BITS: u32 = 0o777;
/// What a snippet makes, others cannot change.
const NEW_BITS: u32 = 0o755;

pub struct Root(Dir);

impl Root {
    pub fn open(folder: &Path) -> io::Result<Self> {
        Dir::open_ambient_dir(folder, cap_std::ambient_authority()).map(Self)
    }

    pub fn stat(&self, path: &str) -> Result<Stat> {
        Ok(describe(&self.0.symlink_metadata(path)?))
    }

    /// Without the names that are not UTF-8, which a snippet could not use.
    pub fn entries(&self, path: &str) -> Result<impl Iterator<Item = Result<Entry>> + use<>> {
        let describe = |entry: io::Result<DirEntry>| -> Result<Option<Entry>> {
            let entry = entry?;
            let kind = kind_of_entry(&entry)?;
            Ok(entry
                .file_name()
                .into_string()
                .ok()
                .map(|name| (name, kind)))
        };
        let entries = self.0.read_dir(path)?;
        Ok(entries.filter_map(move |entry| describe(entry).transpose()))
    }

    pub fn read_link(&self, path: &str) -> Result<String> {
        let target = self.0.read_link_contents(path)?.into_os_string();
        target.into_string().map_err(|_| Errno::Invalid)
    }

    pub fn make_folder(&self, path: &str, mode: u32) -> Result<()> {
        Ok(self
            .0
            .create_dir_with(path, DirBuilder::new().mode(mode & NEW_BITS))?)
    }

    pub fn remove_folder(&self, path: &str) -> Result<()> {
        Ok(self.0.remove_dir(path)?)
    }

    pub fn remove(&self, path: &str) -> Result<()> {
        Ok(self.0.remove_file(path)?)
    }

    pub fn rename(&self, from: &str, to: &str, deadline: Instant) -> Result<()> {
        let ((from, old), (to, new)) = (self.parent_of(from)?, self.parent_of(to)?);
        links::check_move(&from, old, &to, deadline)?;
        Ok(from.rename(old, &to, new)?)
    }

    pub fn link(&self, from: &str, to: &str, deadline: Instant) -> Result<()> {
        let ((from, old), (to, new)) = (self.parent_of(from)?, self.parent_of(to)?);
        links::check_move(&from, old, &to, deadline)?;
        Ok(from.hard_link(old, &to, new)?)
    }

    pub fn symlink(&self, target: &str, path: &str, deadline: Instant) -> Result<()> {
        let (folder, name) = self.parent_of(path)?;
        links::check_link(&folder, Path::new(target), deadline)?;
        Ok(folder.symlink(target, name)?)
    }

    /// Held open, so that a check and the change after it are in the same folder.
    fn parent_of<'a>(&self, path: &'a str) -> Result<(Dir, &'a str)> {
        let (parent, name) = path.rsplit_once('/').unwrap_or((".", path));
        Ok((self.0.open_dir(parent)?, name))
    }

    pub fn set_mode(&self, path: &str, mode: u32) -> Result<()> {
        require_ordinary(self.stat(path)?)?;
        Ok(self
            .0
            .set_permissions(path, Permissions::from_mode(mode & PLAIN_BITS))?)
    }

    pub fn set_times(&self, path: &str, accessed: i64, modified: i64) -> Result<()> {
        let time = |nanoseconds: i64| {
            let distance = Duration::from_nanos(nanoseconds.unsigned_abs());
            match nanoseconds {
                0.. => SystemTime::UNIX_EPOCH + distance,
                _ => SystemTime::UNIX_EPOCH - distance,
            }
        };
        let times = FileTimes::new()
            .set_accessed(time(accessed))
            .set_modified(time(modified));
        Ok(self
            .open_file(path, Access::default(), 0)?
            .set_times(times)?)
    }

    /// Opens a regular file, or a folder to read.
    pub fn open_file(&self, path: &str, access: Access, mode: u32) -> Result<File> {
        let exists = match self.stat(path) {
            Ok(_) if access.create && access.exclusive => return Err(Errno::Exists),
            Ok(found) => require_ordinary(found).map(|()| true)?,
            Err(_) => false,
        };
        let creates = access.create && !exists;
        let mut options = OpenOptions::new();
        options
            .read(access.read || !access.write)
            .write(access.write || creates)
            .create(creates)
            .create_new(creates && access.exclusive)
            .mode(mode & NEW_BITS)
            // Should a pipe or a link be swapped in just now, this neither waits nor follows.
            .custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW | libc::O_NOCTTY);
        let file = self.0.open_with(path, &options)?.into_std();
        require_ordinary(stat(&file)?)?;
        if access.write && access.truncate {
            resize(&file, 0)?;
        }
        Ok(file)
    }
}

/// How many descriptors this process may have open.
pub fn descriptor_limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

pub fn stat(file: &File) -> Result<Stat> {
    Ok(describe(&Metadata::from_file(file)?))
}

pub fn read(file: &File, offset: u64, length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    let count = file.read_at(&mut bytes, offset)?;
    bytes.truncate(count);
    Ok(bytes)
}

/// With no offset, at the end. Gives the offset after the last byte.
pub fn write(mut file: &File, offset: Option<u64>, bytes: &[u8]) -> Result<u64> {
    if let Some(offset) = offset {
        file.write_all_at(bytes, offset)?;
        return Ok(offset + bytes.len() as u64);
    }
    // Other runs may be appending too.
    fcntl_setfl(file, OFlags::APPEND).map_err(io::Error::from)?;
    file.write_all(bytes)?;
    Ok(file.stream_position()?)
}

pub fn resize(file: &File, size: u64) -> Result<()> {
    Ok(file.set_len(size)?)
}

fn require_ordinary(found: Stat) -> Result<()> {
    match found.kind {
        FileKind::File | FileKind::Folder => Ok(()),
        FileKind::Link => Err(Errno::LinkLoop),
        FileKind::Other => Err(Errno::Denied),
    }
}

pub(super) fn kind_of_entry(entry: &DirEntry) -> Result<FileKind> {
    Ok(match kind_of(entry.file_type()?) {
        // Some file systems do not say with the name.
        FileKind::Other => entry
            .metadata()
            .map_or(FileKind::Other, |it| kind_of(it.file_type())),
        kind => kind,
    })
}

fn kind_of(found: FileType) -> FileKind {
    match found {
        _ if found.is_file() => FileKind::File,
        _ if found.is_dir() => FileKind::Folder,
        _ if found.is_symlink() => FileKind::Link,
        _ => FileKind::Other,
    }
}

fn describe(found: &Metadata) -> Stat {
    let time = |seconds: i64, rest| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
    Stat {
        kind: kind_of(found.file_type()),
        mode: found.mode() & 0o7777,
        size: found.len(),
        inode: found.ino(),
        links: found.nlink(),
        accessed: time(found.atime(), found.atime_nsec()),
        modified: time(found.mtime(), found.mtime_nsec()),
    }
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        match error.raw_os_error() {
            Some(libc::EPERM) => Self::NotPermitted,
            Some(libc::ENOENT) => Self::NotFound,
            Some(libc::EBADF) => Self::BadDescriptor,
            Some(libc::EACCES | libc::ENXIO) => Self::Denied,
            Some(libc::EBUSY | libc::ETXTBSY) => Self::Busy,
            Some(libc::EEXIST) => Self::Exists,
            Some(libc::EXDEV) => Self::CrossDevice,
            Some(libc::ENOTDIR) => Self::NotAFolder,
            Some(libc::EISDIR) => Self::IsAFolder,
            Some(libc::EINVAL) => Self::Invalid,
            Some(libc::EMFILE | libc::ENFILE) => Self::TooManyOpen,
            Some(libc::EFBIG) => Self::TooLarge,
            Some(libc::ENOSPC | libc::EDQUOT) => Self::NoSpace,
            Some(libc::EROFS) => Self::ReadOnly,
            Some(libc::ENAMETOOLONG) => Self::NameTooLong,
            Some(libc::ENOTEMPTY) => Self::NotEmpty,
            Some(libc::ELOOP) => Self::LinkLoop,
            // That is how `cap-std` refuses a path that leads out.
            None if error.kind() == io::ErrorKind::PermissionDenied => Self::Denied,
            _ => Self::Io,
        }
    }
}
