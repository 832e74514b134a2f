//! Run untrusted Python snippets behind an allowlist.
//!
//! ```
//! use snipbox::{Allowlist, Isolation, Sandbox, Status};
//!
//! // Lets in-process runs count their memory. Optional.
//! #[global_allocator]
//! static ALLOCATOR: snipbox::Allocator = snipbox::Allocator::new();
//!
//! # fn main() -> Result<(), snipbox::Error> {
//! let outcome = Sandbox::new()?.run("open('/etc/passwd', 'r')")?;
//! assert_eq!(outcome.status(), Status::Denied);
//!
//! let sandbox = Sandbox::builder()
//!     .allowlist(Allowlist::preset("stdlib")?)
//!     .isolation(Isolation::InProcess)
//!     .build()?;
//! assert_eq!(sandbox.run("import math\nprint(math.isqrt(17))")?.stdout(), "4\n");
//! # Ok(())
//! # }
//! ```
//!
//! | To | See |
//! |---|---|
//! | say what snippets may use | [`Allowlist`] |
//! | choose where they run | [`Isolation`], [`SandboxBuilder`] |
//! | pass data, stdin and files in, stream output, cancel | [`Snippet`] |
//! | read the result | [`Outcome`], [`Value`] |
//! | give the result to a model | [`Reply`] |
//! | let snippets call your code | [`HostFunction`] |
//! | answer its calls yourself, from any event loop | [`Run`] |
//! | pause at a call, save the run and resume it later | [`Paused`] |
//! | keep variables between snippets | [`Session`] |
//! | test and audit an allowlist | [`workbench`] |
//!
//! An [`Error`] means that the sandbox could not do its job. Whatever a snippet does comes back as
//! an [`Outcome`].
//!
//! # Features
//!
//! - `cli` (default) builds the `snipbox` command, and turns on `tokio`.
//! - `tokio` adds `run_async` to [`Sandbox`] and [`Session`].

#![warn(missing_docs)]

// `cli` names the crate as any program would, and so uses only what is public.
#[cfg(feature = "cli")]
extern crate self as snipbox;

mod allocator;
mod allowlist;
pub mod batch;
mod cancel;
#[cfg(feature = "cli")]
#[doc(hidden)] // For `main.rs` and the Python package. It is no part of the API.
pub mod cli;
mod completion;
#[doc(hidden)] // For the command and the Python package. It is no part of the API.
pub mod config;
mod error;
mod escape;
mod file_ops;
mod forks;
mod grade;
mod harness;
mod interpreter;
mod isolation;
mod nesting;
mod outcome;
mod parser;
#[doc(hidden)] // For the command and the Python package. It is no part of the API.
pub mod problem;
mod reply;
mod request;
mod run;
mod sandbox;
mod source;
mod value;
pub mod workbench;
mod workspace;

pub use allocator::Allocator;
pub use allowlist::{Allowlist, AllowlistError, Place};
pub use cancel::CancelHandle;
pub use config::{Isolation, Limit, Limits, SettingError};
pub use error::Error;
pub use escape::escape_controls;
pub use isolation::docker::{DockerError, DockerOptions};
#[doc(hidden)]
pub use isolation::in_process::expect_one_run;
pub use isolation::process::{ProcessError, ProcessOptions, serve_if_worker, set_default_worker};
pub use outcome::{Denial, Exception, Outcome, OutputFile, Status, Stream};
pub use reply::{Picture, PictureError, Reply, ReplyOptions, ReplyParts};
pub use request::CallId;
pub use run::functions::{Context, DynamicFunction, Finish, HostError, HostFunction};
pub use run::{Call, Event, Paused, Run, Snippet, Step};
pub use sandbox::{Sandbox, SandboxBuilder, Session, run_restricted_code};
pub use source::{SourceError, decode_source, decode_text};
pub use value::{
    Date, DateTime, Decimal, Integer, Time, TimeDelta, TimeZone, Uuid, Value, ValueError,
};
pub use workspace::{EntryKind, Workspace, WorkspaceEntry, WorkspaceError};

#[cfg(all(doctest, feature = "tokio"))]
#[doc = include_str!("../docs/library.md")]
struct LibraryManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/files.md")]
#[doc = include_str!("../docs/stops.md")]
struct FilesManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/pausing.md")]
struct PausingManual;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
