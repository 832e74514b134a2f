//! The host's folders that a snippet may use, at every level: its workspace and read-only mounts.
//!
//! A snippet controls what is in them and may be changing it, so everything is done relative to an
//! open folder. The caller goes through [`Workspace`], and an embedded run through [`FileServer`].

mod api;
mod changes;
mod error;
mod folders;
mod links;
mod open_files;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "unsupported.rs")]
mod os;
mod paths;
mod server;
mod snapshot;
mod temporary;
mod tree;

pub(crate) use api::Identity;
pub use api::{EntryKind, Workspace, WorkspaceEntry};
pub use changes::{Changes, MAX_MADE};
pub(crate) use error::Subject;
pub use error::{Refusal, WorkspaceError};
pub use folders::Folders;
pub use open_files::OpenFiles;
pub use paths::{check_mounts, is_plain_path, place_files, unique_name};
pub use server::FileServer;
pub(crate) use snapshot::Snapshot;
