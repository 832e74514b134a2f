//! Process isolation: the embedded interpreter, in a confined fork.

mod error;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod linux;
mod options;
#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
mod unsupported;

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
use linux as platform;
#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
use unsupported as platform;

use std::ffi::OsString;
use std::path::PathBuf;

pub use error::ProcessError;
pub use options::ProcessOptions;
pub(crate) use platform::ProcessBackend;

/// For a program that cannot be its own worker, such as Python: the command that starts one. The
/// first call holds for the whole process.
#[doc(hidden)]
pub fn set_default_worker(program: PathBuf, arguments: Vec<OsString>) {
    platform::set_default_worker(program, arguments);
}

/// Lets this program act as its own worker for [`Isolation::Process`](crate::Isolation::Process).
///
/// Call it first in `main`, before any thread or async runtime starts. It returns at once, unless
/// a sandbox started this process as a worker: then it serves that sandbox and never returns.
///
/// ```no_run
/// snipbox::serve_if_worker();
/// // The rest of `main`.
/// ```
pub fn serve_if_worker() {
    platform::serve_if_worker();
}
