//! Stands in for `unix.rs` on other systems. No folder opens there, so the rest is never called.

use std::fs::File;
use std::io;
use std::path::Path;

use cap_std::fs::{Dir, Metadata};

use crate::file_ops::{Access, Stat};

pub fn open_root(_: &Path) -> io::Result<Dir> {
    let reason = "workspaces, mounts and Docker need a Unix host; on Windows, use WSL";
    Err(io::Error::new(io::ErrorKind::Unsupported, reason))
}

macro_rules! never_called {
    ($($function:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        pub fn $function($(_: $argument),*) -> $result {
            unreachable!("no folder is open")
        }
    )*};
}

never_called! {
    open(&Dir, &Path, Access, u32) -> io::Result<File>;
    set_mode(&Dir, &Path, u32) -> io::Result<()>;
    make_folder(&Dir, &Path, u32) -> io::Result<()>;
    symlink(&str, &Dir, &Path) -> io::Result<()>;
    read_at(&File, &mut [u8], u64) -> io::Result<usize>;
    write_at(&File, &[u8], Option<u64>) -> io::Result<u64>;
    set_folder_mode(&Dir, u32) -> io::Result<()>;
    give_away(&File, Option<&Metadata>) -> io::Result<()>;
    user() -> u32;
    owner(&Metadata) -> (u32, u32);
    changed_at(&Metadata) -> (i64, i64);
    stat(&Metadata) -> Stat;
    descriptor_limit() -> u64;
}
