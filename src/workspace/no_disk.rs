//! Without Unix's calls for files, no folder of the host is served.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Instant;

use crate::file_ops::{Access, Entry, Errno, Stat};

pub enum Root {}

macro_rules! never_called {
    ($($function:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        pub fn $function($(_: $argument),*) -> Result<$result, Errno> {
            Err(Errno::Io)
        }
    )*};
    (self: $($method:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        pub fn $method(&self, $(_: $argument),*) -> Result<$result, Errno> {
            match *self {}
        }
    )*};
}

impl Root {
    pub fn open(_: &Path) -> io::Result<Self> {
        let reason = "a workspace or a mount needs a Unix host; on Windows, run snipbox under WSL";
        Err(io::Error::new(io::ErrorKind::Unsupported, reason))
    }

    never_called! { self:
        stat(&str) -> Stat;
        entries(&str) -> std::iter::Empty<Result<Entry, Errno>>;
        read_link(&str) -> String;
        make_folder(&str, u32) -> ();
        remove_folder(&str) -> ();
        remove(&str) -> ();
        rename(&str, &str, Instant) -> ();
        link(&str, &str, Instant) -> ();
        symlink(&str, &str, Instant) -> ();
        set_mode(&str, u32) -> ();
        set_times(&str, i64, i64) -> ();
        open_file(&str, Access, u32) -> File;
    }
}

pub fn descriptor_limit() -> u64 {
    0
}

never_called! {
    stat(&File) -> Stat;
    read(&File, u64, usize) -> Vec<u8>;
    write(&File, Option<u64>, &[u8]) -> u64;
    resize(&File, u64) -> ();
}
