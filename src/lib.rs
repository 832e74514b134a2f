//! Run untrusted Python snippets behind an allowlist.

mod allocator;
mod allowlist;
mod cancel;
mod error;
mod interpreter;
mod isolation;
mod outcome;
mod request;
mod sandbox;
mod source;
pub mod workbench;

pub use allocator::Allocator;
pub use allowlist::{Allowlist, AllowlistError, Limits, Place};
pub use cancel::CancelHandle;
pub use error::Error;
pub use isolation::Isolation;
pub use isolation::docker::{DockerError, DockerOptions, Workspace};
pub use isolation::process::{ProcessError, ProcessOptions, serve_if_worker};
pub use outcome::{Exception, Integer, Limit, Status, Stream, Value};
pub use source::{SourceError, decode_source};
