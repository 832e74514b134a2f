//! The caller's side of what a snippet takes for its machine: stdin, folders of the host, and where
//! its randomness and its clock start.

#[cfg_attr(not(unix), path = "no_disk.rs")]
mod disk;
mod files;
mod folders;
mod paths;
mod start;
mod stdin;

pub use files::{Changes, FileServer, MAX_MADE, OpenFiles, Refusal};
pub use folders::Folders;
pub use paths::{check_mounts, is_plain_path, place_files};
pub use start::{Start, since_1970};
pub use stdin::Stdin;
