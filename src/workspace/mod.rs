//! The host's folders that a snippet may use: its workspace, and read-only mounts.

mod changes;
mod descriptors;
#[cfg_attr(not(unix), path = "no_disk.rs")]
mod disk;
mod docker;
mod files;
mod folders;
#[cfg(unix)]
mod links;
mod paths;

pub use changes::{Changes, MAX_MADE};
pub(crate) use docker::{Census, Identity};
pub use docker::{EntryKind, Workspace, WorkspaceEntry};
pub use files::{FileServer, OpenFiles, Refusal};
pub use folders::Folders;
pub use paths::{check_mounts, is_plain_path, place_files};
