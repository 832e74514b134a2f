//! The operations on a snippet's files. The interpreter does them on its own memory, and asks the
//! caller to do them on a folder of the host. Saved runs store these types: keep their order.

use std::io;

use cap_std::fs::{DirEntry, FileType};
use serde::{Deserialize, Serialize};

use crate::value::Value;

/// The folder that a snippet starts in.
pub(crate) const WORKSPACE: &str = "/sandbox";
/// The most that one operation reads or writes.
pub(crate) const MAX_TRANSFER: usize = 1 << 20;
/// The most files that a snippet can have open.
pub(crate) const MAX_OPEN_FILES: usize = 256;

/// The rest of `path` if it is in `folder`, and `""` if it is that folder.
pub(crate) fn within<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    match path.strip_prefix(folder)? {
        "" => Some(""),
        rest => rest.strip_prefix('/'),
    }
}

/// What a path takes in a list of files. A whole list may take `max_memory`.
pub(crate) fn listing_cost(path: &str) -> u64 {
    path.len() as u64 + Value::NODE_COST
}

/// Identifies an open file.
pub(crate) type Handle = u64;

/// Each path is absolute, as the snippet sees it. The interpreter has resolved every `.`, `..` and
/// link, but for a link at the end, which no operation follows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FileOp {
    Stat(String),
    List(String),
    ReadLink(String),
    MakeFolder {
        path: String,
        mode: u32,
    },
    RemoveFolder(String),
    Remove(String),
    Rename {
        from: String,
        to: String,
    },
    Link {
        from: String,
        to: String,
    },
    Symlink {
        target: String,
        path: String,
    },
    SetMode {
        path: String,
        mode: u32,
    },
    /// In nanoseconds since 1970.
    SetTimes {
        path: String,
        accessed: i64,
        modified: i64,
    },
    Open {
        path: String,
        access: Access,
        mode: u32,
    },
    StatOpen(Handle),
    Read {
        handle: Handle,
        offset: u64,
        length: usize,
    },
    /// Writes all of `bytes`: with no offset, at the end.
    Write {
        handle: Handle,
        offset: Option<u64>,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    Resize {
        handle: Handle,
        size: u64,
    },
    Close(Handle),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Access {
    pub read: bool,
    pub write: bool,
    pub truncate: bool,
    pub create: bool,
    /// With `create`: the file must not exist.
    pub exclusive: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FileReply {
    Done,
    Stat(Stat),
    Entries(Vec<Entry>),
    Target(String),
    Opened(Handle),
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
    /// The offset after the last byte.
    Written(u64),
}

/// A name in a folder.
pub(crate) type Entry = (String, FileKind);

pub(crate) type FileResult = Result<FileReply, Errno>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FileKind {
    File,
    Folder,
    Link,
    /// A device, pipe or socket.
    Other,
}

impl From<FileType> for FileKind {
    fn from(found: FileType) -> Self {
        match found {
            _ if found.is_file() => Self::File,
            _ if found.is_dir() => Self::Folder,
            _ if found.is_symlink() => Self::Link,
            _ => Self::Other,
        }
    }
}

impl FileKind {
    pub fn of_entry(entry: &DirEntry) -> io::Result<Self> {
        Ok(match entry.file_type()?.into() {
            // Some file systems do not give the kind with the name.
            Self::Other => (entry.metadata()).map_or(Self::Other, |it| it.file_type().into()),
            kind => kind,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stat {
    pub kind: FileKind,
    /// The permission bits.
    pub mode: u32,
    pub size: u64,
    pub inode: u64,
    pub links: u64,
    /// In nanoseconds since 1970.
    pub accessed: i64,
    pub modified: i64,
}

macro_rules! errors {
    ($($variant:ident $name:ident $(| $alias:ident)? $message:literal,)*) => {
        /// Why an operation failed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub(crate) enum Errno { $($variant),* }

        impl Errno {
            /// Each error with its name in `errno`, and its message in the C locale.
            pub const ALL: &[(Self, &str, &str)] =
                &[$((Self::$variant, stringify!($name), $message)),*];
        }

        impl From<io::Error> for Errno {
            fn from(error: io::Error) -> Self {
                match error.raw_os_error() {
                    $(#[cfg(unix)] Some(libc::$name $(| libc::$alias)?) => Self::$variant,)*
                    // That is how `cap-std` refuses a path that leads out.
                    None if error.kind() == io::ErrorKind::PermissionDenied => Self::Denied,
                    _ => Self::Io,
                }
            }
        }
    };
}

errors! {
    NotPermitted EPERM "Operation not permitted",
    NotFound ENOENT "No such file or directory",
    Io EIO "Input/output error",
    BadDescriptor EBADF "Bad file descriptor",
    Denied EACCES | ENXIO "Permission denied",
    Busy EBUSY | ETXTBSY "Device or resource busy",
    Exists EEXIST "File exists",
    CrossDevice EXDEV "Invalid cross-device link",
    NotAFolder ENOTDIR "Not a directory",
    IsAFolder EISDIR "Is a directory",
    Invalid EINVAL "Invalid argument",
    TooManyOpen EMFILE | ENFILE "Too many open files",
    NotATerminal ENOTTY "Inappropriate ioctl for device",
    TooLarge EFBIG "File too large",
    NoSpace ENOSPC | EDQUOT "No space left on device",
    NotSeekable ESPIPE "Illegal seek",
    ReadOnly EROFS "Read-only file system",
    NameTooLong ENAMETOOLONG "File name too long",
    NotEmpty ENOTEMPTY "Directory not empty",
    LinkLoop ELOOP "Too many levels of symbolic links",
}
