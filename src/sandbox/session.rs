//! Runs that build on each other.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::supervisor::{self, Seat};
use super::{Sandbox, Snippet};
use crate::error::Error;
use crate::outcome::Outcome;
use crate::request::Lifetime;

/// Keeps variables, functions and imports from one snippet to the next, and shares nothing with
/// other sessions or runs.
///
/// An exception keeps the state. A run that is stopped or crashes loses it: its outcome has
/// [`state_lost`](Outcome::state_lost) set, and the next snippet starts afresh.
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
    /// Shared with the thread of an awaited run, which may outlive its future for a moment.
    /// Declared first, so that the worker goes before the backend and its workspace.
    seat: Arc<Mutex<Seat>>,
    sandbox: Sandbox,
}

impl Session {
    pub(super) fn new(sandbox: Sandbox) -> Self {
        let seat = Arc::new(Mutex::new(Seat::new(Lifetime::Session)));
        Self { seat, sandbox }
    }

    /// Runs a snippet in the globals that the last one left. Otherwise like [`Sandbox::run`].
    pub fn run<'a>(&mut self, snippet: impl Into<Snippet<'a>>) -> Result<Outcome, Error> {
        let outcome = self.run_unreported(snippet.into())?;
        Ok(self.report_loss(outcome))
    }

    /// Like [`run`](Self::run), and awaited like [`Sandbox::run_async`].
    ///
    /// Dropping the future stops the snippet and so loses the state. The next outcome says so.
    #[cfg(feature = "tokio")]
    pub fn run_async(
        &mut self,
        snippet: impl Into<Snippet<'static>>,
    ) -> impl Future<Output = Result<Outcome, Error>> + Send {
        let twin = Self {
            sandbox: self.sandbox.clone(),
            seat: Arc::clone(&self.seat),
        };
        let run = super::future::spawn(snippet.into(), move |snippet| twin.run_unreported(snippet));
        async move { Ok(self.report_loss(run.await?)) }
    }

    /// Forgets everything that earlier snippets defined.
    pub fn reset(&mut self) {
        *self = Self::new(self.sandbox.clone());
    }

    fn run_unreported(&self, mut snippet: Snippet<'_>) -> Result<Outcome, Error> {
        let mut seat = self.seat();
        seat.runs += 1;
        // A traceback can pass through several snippets, so each has a name of its own.
        snippet
            .filename
            .get_or_insert_with(|| format!("<snippet-{}>", seat.runs));
        supervisor::run(&self.sandbox.0, &mut seat, snippet)
    }

    fn report_loss(&self, mut outcome: Outcome) -> Outcome {
        outcome.state_lost = std::mem::take(&mut self.seat().state_lost);
        outcome
    }

    fn seat(&self) -> MutexGuard<'_, Seat> {
        self.seat.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("sandbox", &self.sandbox)
            .finish_non_exhaustive()
    }
}
