//! The caller's side of what a snippet takes for its machine: stdin, folders of the host, and where
//! its randomness and its clock start.

mod changes;
mod descriptors;
#[cfg_attr(not(unix), path = "no_disk.rs")]
mod disk;
mod files;
mod folders;
#[cfg(unix)]
mod links;
mod paths;
mod start;
mod stdin;

pub use changes::{Changes, MAX_MADE};
pub use files::{FileServer, OpenFiles, Refusal};
pub use folders::Folders;
pub use paths::{check_mounts, is_plain_path, place_files};
pub use start::{Start, since_1970};
pub use stdin::Stdin;
