//! Runs that build on each other.

use std::fmt;

use super::Sandbox;
use crate::error::Error;
use crate::outcome::Outcome;
use crate::run::{self, FileTransfer, Paused, Run, SessionSlot, Snippet};

/// Keeps variables, functions and imports from one snippet to the next, and shares nothing with
/// other sessions or runs.
///
/// An exception, a cancel and most limits keep the state. It is lost on `max_memory`, a crash, or a
/// snippet that has to be killed: the outcome has [`state_lost`](Outcome::state_lost) set, and the
/// next snippet starts afresh.
///
/// From its first run until it is reset or dropped, a session holds a thread, a process or a
/// container.
///
/// ```
/// let mut session = snipbox::Sandbox::new()?.session();
/// session.run("total = 40")?;
/// assert_eq!(session.run("total + 2")?.value().to_string(), "42");
/// # Ok::<(), snipbox::Error>(())
/// ```
pub struct Session {
    /// Declared first, so that the worker goes before the backend and its workspace.
    slot: SessionSlot,
    sandbox: Sandbox,
}

impl Session {
    pub(super) fn new(slot: SessionSlot, sandbox: Sandbox) -> Self {
        Self { slot, sandbox }
    }

    /// Runs a snippet in the globals that the last one left. Otherwise like [`Sandbox::run`].
    pub fn run<'a>(&mut self, snippet: impl Into<Snippet<'a>>) -> Result<Outcome, Error> {
        run::blocking::run(&self.sandbox.0, Some(&mut self.slot), snippet.into())
    }

    /// Like [`run`](Self::run), and driven like [`Sandbox::start`].
    ///
    /// Until the run has ended or is dropped, another fails with [`Error::SessionBusy`]. Dropping
    /// it part way stops the snippet, as a cancel does.
    pub fn start(&mut self, snippet: impl Into<Snippet<'static>>) -> Result<Run, Error> {
        Run::new(&self.sandbox.0, Some(&mut self.slot), snippet.into())
    }

    /// Like [`run`](Self::run), and awaited like [`Sandbox::run_async`].
    ///
    /// Dropping the future stops the snippet, as a cancel does.
    #[cfg(feature = "tokio")]
    pub fn run_async(
        &mut self,
        snippet: impl Into<Snippet<'static>>,
    ) -> impl Future<Output = Result<Outcome, Error>> + Send {
        run::awaited::run(&self.sandbox.0, Some(&mut self.slot), snippet.into())
    }

    /// Puts a file, and the folders above it, into `/sandbox`, in place of any of its name. `path`
    /// is relative to that. It needs no grant of the allowlist's.
    ///
    /// # Errors
    ///
    /// [`Error::Path`] if `path` leads elsewhere, and [`Error::SessionFile`] if the file cannot be
    /// there or does not fit in `max_memory`. The session is then as it was.
    pub fn write(&mut self, path: &str, contents: impl Into<Vec<u8>>) -> Result<(), Error> {
        let transfer = self.transfer(path, Some(contents.into()))?;
        transfer.finish().map(drop)
    }

    /// The bytes of a file in `/sandbox`, of at most `max_memory`. It follows no link, and fails as
    /// [`write`](Self::write) does.
    pub fn read(&mut self, path: &str) -> Result<Vec<u8>, Error> {
        self.transfer(path, None)?.finish()
    }

    /// Whether its next use would first wait for a dropped run to stop.
    #[doc(hidden)] // For the Python package.
    pub fn is_stopping(&self) -> bool {
        self.slot.is_stopping()
    }

    /// The first half of a write, or of a read if there are no `contents`.
    #[doc(hidden)] // For the Python package.
    pub fn transfer(
        &mut self,
        path: &str,
        contents: Option<Vec<u8>>,
    ) -> Result<FileTransfer, Error> {
        FileTransfer::new(&self.sandbox.0, &mut self.slot, path, contents)
    }

    /// Forgets everything that earlier snippets defined.
    pub fn reset(&mut self) {
        self.slot.reset();
    }

    /// The sandbox that it runs in.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// Whether it [keeps a journal](Sandbox::durable_session).
    pub fn is_durable(&self) -> bool {
        self.slot.is_durable()
    }

    /// A durable session as bytes for [`Sandbox::load_session`]. It keeps its worker. The bytes are
    /// neither signed nor encrypted.
    ///
    /// # Errors
    ///
    /// If the session is not durable, or has a run under way. A paused run has its own
    /// [`dump`](Paused::dump).
    pub fn dump(&mut self) -> Result<Vec<u8>, Error> {
        self.slot.dump()
    }
}

impl Paused {
    /// Another handle to the session that the run belongs to, if any. It is busy until the run ends.
    pub fn session(&self) -> Option<Session> {
        let (slot, sandbox) = self.session_slot()?;
        Some(Session::new(slot, Sandbox(sandbox)))
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("sandbox", &self.sandbox)
            .finish_non_exhaustive()
    }
}
