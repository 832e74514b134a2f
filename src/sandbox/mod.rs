//! `Sandbox`: an allowlist and an isolation level, ready to run snippets.

mod builder;
mod echo;
mod session;

use std::fmt;
use std::sync::Arc;

pub use builder::SandboxBuilder;
pub use session::Session;

use crate::allowlist::Allowlist;
use crate::config::{Isolation, Limit, Limits};
use crate::error::Error;
use crate::forks::Lazy;
use crate::outcome::Outcome;
use crate::run::sandbox_state::SandboxState;
use crate::run::{self, Paused, Run, SessionSlot, Snippet};
use crate::workspace::Workspace;

/// Runs snippets under one allowlist, at one isolation level.
///
/// Runs share nothing, and may come from many threads at once. Build a sandbox once and keep it:
/// its interpreters stay warm. A clone is another handle to the same sandbox. After a `fork`, it
/// works in both processes.
///
/// ```
/// use snipbox::{Sandbox, Snippet, Status};
///
/// let sandbox = Sandbox::new()?;
/// let outcome = sandbox.run(Snippet::new("len(words)").input("words", ["a", "b"]))?;
/// assert_eq!(outcome.value().to_serde::<u32>()?, 2);
///
/// let outcome = sandbox.run("open('/etc/passwd', 'r')")?;
/// assert_eq!(outcome.status(), Status::Denied);
/// # Ok::<(), snipbox::Error>(())
/// ```
#[derive(Clone)]
pub struct Sandbox(Arc<SandboxState>);

impl Sandbox {
    /// The tightest sandbox: the `minimal` preset and the default limits, in this process.
    pub fn new() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// Starts from what [`new`](Self::new) gives. Every widening is a named call.
    pub fn builder() -> SandboxBuilder {
        SandboxBuilder::default()
    }

    /// Runs a snippet in fresh globals, and blocks until it ends.
    ///
    /// # Errors
    ///
    /// Only when the sandbox cannot do its job. Whatever the snippet does is an [`Outcome`].
    pub fn run<'a>(&self, snippet: impl Into<Snippet<'a>>) -> Result<Outcome, Error> {
        run::blocking::run(&self.0, None, snippet.into())
    }

    /// Like [`run`](Self::run), but returns at once with a [`Run`] to step and answer.
    ///
    /// # Errors
    ///
    /// If the snippet has a name, an input or a limit that cannot be used.
    pub fn start(&self, snippet: impl Into<Snippet<'static>>) -> Result<Run, Error> {
        Run::new(&self.0, None, snippet.into())
    }

    /// Reads a run that [`Paused::dump`] saved, in this process or another. Nothing runs until it
    /// is resumed.
    ///
    /// The bytes may come from anyone. The run gets this sandbox's allowlist, closures and folders,
    /// and of each limit the lower of its own and this sandbox's.
    ///
    /// # Errors
    ///
    /// If the bytes are damaged or of a later release, if the run had a closure or a folder that
    /// this sandbox lacks, and in Docker.
    pub fn load(&self, saved: &[u8]) -> Result<Paused, Error> {
        Paused::load(&self.0, saved)
    }

    /// Like [`run`](Self::run), without blocking the runtime. Dropping the future cancels the run.
    ///
    /// Its host functions and its output callback run on other threads, where they can use the
    /// runtime. The run holds no thread of its own while it waits.
    #[cfg(feature = "tokio")]
    pub fn run_async<S: Into<Snippet<'static>>>(
        &self,
        snippet: S,
    ) -> impl Future<Output = Result<Outcome, Error>> + Send + use<S> {
        let (sandbox, snippet) = (self.0.clone(), snippet.into());
        async move { run::awaited::run(&sandbox, None, snippet).await }
    }

    /// A session, which keeps variables from one snippet to the next.
    pub fn session(&self) -> Session {
        Session::new(SessionSlot::new(), self.clone())
    }

    /// A session that keeps a journal. It can pause and be saved, and gives up its worker while it
    /// is idle and other runs need one.
    ///
    /// # Errors
    ///
    /// In Docker.
    pub fn durable_session(&self) -> Result<Session, Error> {
        Ok(Session::new(run::durable::new_slot(&self.0)?, self.clone()))
    }

    /// Reads a session that [`Session::dump`] saved. Its next run replays it first. The bytes may
    /// come from anyone, as for [`load`](Self::load), and no earlier run's closures are needed.
    ///
    /// # Errors
    ///
    /// If the bytes are damaged or of a later release, if the session had other folders or a longer
    /// journal than this sandbox allows, and in Docker.
    pub fn load_session(&self, saved: &[u8]) -> Result<Session, Error> {
        let slot = run::durable::load_slot(&self.0, saved)?;
        Ok(Session::new(slot, self.clone()))
    }

    /// The allowlist that snippets run under.
    pub fn allowlist(&self) -> &Allowlist {
        &self.0.allowlist
    }

    /// The allowlist's limits, with the builder's on top.
    pub fn limits(&self) -> Limits {
        self.0.limits
    }

    /// Where snippets run.
    pub fn isolation(&self) -> Isolation {
        self.0.isolation
    }

    /// The limits that this sandbox cannot fully enforce.
    ///
    /// In-process and without [`Allocator`](crate::Allocator), that is [`Limit::MaxMemory`]: a
    /// single operation past the limit is still refused, but the total is bounded only coarsely,
    /// and only on Linux. In Docker it is [`Limit::MaxWritten`].
    ///
    /// ```
    /// use snipbox::{Error, Limit, Sandbox};
    ///
    /// // This program has no `snipbox::Allocator`.
    /// assert_eq!(Sandbox::new()?.unenforced_limits(), [Limit::MaxMemory]);
    /// let refused = Sandbox::builder().max_memory(64 << 20).build();
    /// assert!(matches!(refused, Err(Error::MemoryNotCounted)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unenforced_limits(&self) -> &[Limit] {
        &self.0.unenforced
    }

    /// The folder that snippets see at `/sandbox`. Docker isolation always has one, and the
    /// embedded levels if they were [given](SandboxBuilder::workspace) one.
    pub fn workspace(&self) -> Option<&Workspace> {
        self.0.workspace.as_deref()
    }

    pub(crate) fn mount_points(&self) -> impl Iterator<Item = &str> {
        self.0.mount_points.iter().map(String::as_str)
    }

    /// Deletes the temporary workspace, if there is one, and reports a failure. Dropping the last
    /// handle deletes it too, in silence. A folder that the caller supplied is never deleted, and
    /// a forked child leaves the workspace to its parent.
    pub fn cleanup(&self) -> Result<(), Error> {
        Ok(self.workspace().map_or(Ok(()), Workspace::cleanup)?)
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox")
            .field("isolation", &self.0.isolation)
            .field("limits", &self.0.limits)
            .field("functions", &self.0.functions)
            .finish_non_exhaustive()
    }
}

/// Runs `code` under the `minimal` preset, prints its output and returns its
/// [summary](Outcome::summary).
///
/// ```
/// use snipbox::run_restricted_code;
///
/// assert_eq!(run_restricted_code("print('Hello, world!')"), "Code executed successfully");
/// assert_eq!(run_restricted_code("open('/etc/passwd', 'r')"), "Error: name 'open' is not defined");
/// ```
pub fn run_restricted_code(code: &str) -> String {
    static SANDBOX: Lazy<Result<Sandbox, Error>> = Lazy::new(Sandbox::new);
    let snippet = Snippet::new(code).on_output(echo::print);
    match SANDBOX.as_ref().map(|sandbox| sandbox.run(snippet)) {
        Ok(Ok(outcome)) => outcome.summary.into_owned(),
        Ok(Err(error)) => format!("Error: {error}"),
        Err(error) => format!("Error: {error}"),
    }
}
