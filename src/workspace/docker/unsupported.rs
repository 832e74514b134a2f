//! Without Unix's calls for folders a workspace cannot be handled safely, so none is made.

use std::io;
use std::path::{Path, PathBuf};

use super::{EntryKind, Identity, Stamp};

#[derive(Debug)]
pub(super) enum Folder {}

macro_rules! never_called {
    ($($method:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        pub fn $method(&self, $(_: $argument),*) -> io::Result<$result> {
            match *self {}
        }
    )*};
}

impl Folder {
    pub fn open(_: &Path) -> io::Result<Self> {
        let reason = "Docker isolation needs a Unix host; on Windows, run snipbox under WSL";
        Err(io::Error::new(io::ErrorKind::Unsupported, reason))
    }

    pub fn create_private(path: &Path) -> io::Result<Self> {
        Self::open(path)
    }

    pub fn is_private(_: &std::fs::Metadata) -> bool {
        false
    }

    never_called! {
        lock() -> ();
        identity() -> Identity;
        make_enterable() -> ();
        child(&Path) -> Self;
        make_child(&Path) -> Self;
        names() -> Vec<PathBuf>;
        names_up_to(usize) -> Vec<PathBuf>;
        stamp(&Path) -> Stamp;
        read_up_to(&Path, u64) -> Vec<u8>;
        describe(&Path) -> (EntryKind, u64);
        read(&Path) -> Vec<u8>;
        write(&Path, &[u8]) -> ();
        remove(&Path) -> ();
    }
}
