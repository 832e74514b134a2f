//! A run that waits at a call, in its worker or as data.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::active::ActiveRun;
use super::call::Call;
use super::callbacks::Callbacks;
use super::functions::{Answer, Function, Handler, HostError};
use super::plan::{Plan, check_pausable};
use super::sandbox_state::SandboxState;
use super::saved::{Role, Saved, unreadable};
use super::stdin::Stdin;
use crate::cancel::CancelHandle;
use crate::config::{Limits, Scope};
use crate::error::Error;
use crate::forks::OwnerProcess;
use crate::outcome::Stream;
use crate::request::CallId;

/// A run that waits at a call of a function that [pauses](crate::Snippet::pause_at) it, for as long
/// as you like. Its time stands still, and its other calls have their answers.
///
/// It holds its worker until it is dumped, resumed or dropped. Once dumped, it resumes by replay:
/// the snippet runs again from its start, and is told what it was told before. No host call, output
/// or write to a workspace happens twice.
///
/// ```
/// use snipbox::{Sandbox, Snippet, Step, Value};
///
/// let snippet = Snippet::new("'paid' if approve(120) else 'refused'").pause_at("approve");
/// let Step::Paused(mut paused) = Sandbox::new()?.start(snippet)?.until_pause()? else { panic!() };
/// assert_eq!(paused.call().args, [120.into()]);
/// let saved: Vec<u8> = paused.dump();
///
/// // Later, in any process:
/// let run = Sandbox::new()?.load(&saved)?.resume(Ok(Value::Bool(true)));
/// let Step::Ended(outcome) = run.until_pause()? else { panic!() };
/// assert_eq!(outcome.value().as_str(), Some("paid"));
/// # Ok::<(), snipbox::Error>(())
/// ```
#[must_use = "a paused run goes on only when it is resumed"]
pub struct Paused {
    call: Call,
    /// See [`Plan::asked`].
    asked: Option<Box<Limits>>,
    state: State,
    sandbox: Arc<SandboxState>,
    callbacks: Box<Callbacks>,
}

enum State {
    InWorker(Suspended),
    Saved(Box<Saved>),
}

/// A paused run's worker. After a `fork` it is the parent's: the child may save it, but not use or
/// drop it.
struct Suspended {
    /// `None` once it has been resumed.
    active: Option<Box<ActiveRun>>,
    owner: OwnerProcess,
}

impl Drop for Suspended {
    fn drop(&mut self) {
        if !self.owner.is_this_process() {
            std::mem::forget(self.active.take());
        }
    }
}

pub(super) enum Resumption {
    InWorker(Box<ActiveRun>),
    ByReplay(Box<Plan>),
}

impl Paused {
    pub(super) fn new(
        call: Call,
        active: Box<ActiveRun>,
        sandbox: Arc<SandboxState>,
        callbacks: Callbacks,
    ) -> Self {
        let (active, owner) = (Some(active), OwnerProcess::this_process());
        Self {
            call,
            asked: active.as_ref().and_then(|it| it.asked).map(Box::new),
            state: State::InWorker(Suspended { active, owner }),
            sandbox,
            callbacks: Box::new(callbacks),
        }
    }

    pub(crate) fn load(sandbox: &Arc<SandboxState>, bytes: &[u8]) -> Result<Self, Error> {
        check_pausable(sandbox, false, &Stdin::default())?;
        let mut saved = Saved::from_bytes(bytes, sandbox.limits.max_memory)?;
        let request = &mut saved.request;
        let (asked, isolation) = (request.limits, sandbox.isolation);
        asked
            .check(isolation, Scope::Run)
            .map_err(|_| unreadable())?;
        request.limits = sandbox.limits.for_run(&asked, isolation, false)?;
        request.is_executor_off = sandbox.is_executor_off;
        let (had, has) = (&request.environment.folders, sandbox.folders.paths());
        if *had != has {
            let reason = format!(
                "it had the folders {had:?}, and this sandbox has {has:?}; give it the same workspace and mounts"
            );
            return Err(Error::Saved { reason });
        } else if sandbox.folders.has_workspace() && !request.environment.files.is_empty() {
            return Err(unreadable());
        }
        let call = saved.paused_call().ok_or_else(unreadable)?;
        let mut callbacks = Box::<Callbacks>::default();
        callbacks.functions = own_functions(&saved, sandbox)?;
        Ok(Self {
            call: Call::new(CallId(saved.pause.call), call),
            asked: Some(Box::new(asked)),
            state: State::Saved(Box::new(saved)),
            sandbox: sandbox.clone(),
            callbacks,
        })
    }

    /// The call that waits for its answer.
    pub fn call(&self) -> &Call {
        &self.call
    }

    /// What the snippet has printed to `sys.stdout` so far.
    pub fn stdout(&self) -> &str {
        self.printed()[0]
    }

    /// What the snippet has printed to `sys.stderr` so far.
    pub fn stderr(&self) -> &str {
        self.printed()[1]
    }

    fn printed(&self) -> [&str; 2] {
        match &self.state {
            State::Saved(saved) => saved.pause.printed.each_ref().map(String::as_str),
            State::InWorker(worker) => worker
                .active
                .as_ref()
                .map_or([""; 2], |it| it.output.printed()),
        }
    }

    /// The run as bytes for [`Sandbox::load`](crate::Sandbox::load), in this release or any later
    /// one. It gives up its worker, and can still be resumed.
    ///
    /// The bytes hold the code and all that it was given, in the clear. They are checked for damage
    /// but not signed, so whoever can rewrite them can change what the snippet believes.
    pub fn dump(&mut self) -> Vec<u8> {
        self.release_worker();
        match &self.state {
            State::Saved(saved) => saved.to_bytes(),
            State::InWorker(_) => Vec::new(),
        }
    }

    fn release_worker(&mut self) {
        if let State::InWorker(worker) = &mut self.state
            && let Some(saved) = worker.active.as_mut().and_then(|active| active.save())
        {
            self.state = State::Saved(Box::new(saved));
        }
    }

    /// The parts of the run that goes on from the call.
    pub(super) fn answer(
        mut self,
        answer: Result<Answer, HostError>,
    ) -> (Arc<SandboxState>, Callbacks, Option<Resumption>) {
        if matches!(&self.state, State::InWorker(worker) if !worker.owner.is_this_process()) {
            self.release_worker();
        }
        let resumption = match self.state {
            State::Saved(saved) => {
                let plan = Plan::replay(*saved, self.asked.map(|it| *it), answer);
                Some(Resumption::ByReplay(Box::new(plan)))
            }
            State::InWorker(mut worker) => worker.active.take().map(|mut active| {
                active.resume(self.call.id, answer, self.callbacks.cancel.clone());
                Resumption::InWorker(active)
            }),
        };
        (self.sandbox, *self.callbacks, resumption)
    }

    /// Like [`Snippet::context`](crate::Snippet::context). Contexts are not saved.
    pub fn context(mut self, value: impl Any + Send + Sync) -> Self {
        self.callbacks.contexts.push(Arc::new(value));
        self
    }

    /// Like [`Snippet::on_output`](crate::Snippet::on_output), for what is printed from here on.
    pub fn on_output(mut self, callback: impl FnMut(Stream, &str) + Send + 'static) -> Self {
        self.callbacks.on_output = Some(Box::new(callback));
        self
    }

    /// Like [`Snippet::cancel_handle`](crate::Snippet::cancel_handle), in place of any that the run
    /// had.
    pub fn cancel_handle(mut self, handle: CancelHandle) -> Self {
        self.callbacks.cancel = Some(handle);
        self
    }
}

/// The functions that need no closure. Each of the others must be the sandbox's.
fn own_functions(saved: &Saved, sandbox: &SandboxState) -> Result<Vec<Function<'static>>, Error> {
    let mut own = Vec::new();
    for (name, role) in saved.functions() {
        let handler = match role {
            Role::Pausing => Handler::Pausing,
            _ if sandbox.functions.iter().any(|it| it.name == *name) => continue,
            Role::Declared => Handler::Declared,
            Role::Closure => {
                let reason = format!(
                    "it had the host function {name}(); give this sandbox one of that name"
                );
                return Err(Error::Saved { reason });
            }
        };
        own.push(Function::new(name.clone(), handler));
    }
    Ok(own)
}

impl fmt::Debug for Paused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Paused")
            .field("call", &self.call)
            .finish_non_exhaustive()
    }
}
