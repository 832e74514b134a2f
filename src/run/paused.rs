//! A run that waits at a call.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::active::ActiveRun;
use super::call::Call;
use super::callbacks::Callbacks;
use super::durable::{adopt, check_replayable, slot_with};
use super::functions::{Answer, Function, Handler, HostError, Moved};
use super::paused_state::{PausedState, Place};
use super::plan::Plan;
use super::recording::Resume;
use super::sandbox_state::SandboxState;
use super::saved::{self, Role, Saved, Start, unreadable};
use super::session_slot::{SessionLease, SessionSlot};
use super::{Run, Stage};
use crate::cancel::CancelHandle;
use crate::config::Limits;
use crate::error::Error;
use crate::outcome::Stream;
use crate::request::CallId;
use crate::value::Value;

/// A run that waits at a call of a function that [pauses](crate::Snippet::pause_at) it, for as long
/// as you like. Its time stands still, and its other calls have their answers.
///
/// It holds its worker until it is dumped, resumed or dropped. Once dumped, it resumes by replay:
/// the snippet runs again from its start, and is told what it was told before. No host call, output
/// or write to a workspace happens twice.
///
/// A durable session's also gives up its worker when other runs need one. Dropping it stops the
/// snippet at the call, and the session goes on from there.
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
    /// Never empty.
    waiting: Vec<(Call, Value)>,
    /// Stdout and stderr.
    printed: [String; 2],
    /// See [`Plan::asked`].
    asked: Option<Box<Limits>>,
    state: PausedState,
    callbacks: Box<Callbacks>,
}

impl Paused {
    pub(super) fn new(waiting: Vec<(Call, Value)>, active: Box<ActiveRun>, run: &mut Run) -> Self {
        Self {
            waiting,
            printed: active.output.printed().map(str::to_owned),
            asked: active.asked.map(Box::new),
            state: PausedState::new(
                Place::InWorker(active),
                run.session.take(),
                run.sandbox.clone(),
            ),
            callbacks: Box::new(std::mem::take(&mut run.callbacks)),
        }
    }

    pub(super) fn from_saved(
        saved: Saved,
        asked: Option<Limits>,
        session: Option<SessionLease>,
        sandbox: &Arc<SandboxState>,
        callbacks: Callbacks,
    ) -> Result<Self, Error> {
        let calls = saved.waiting_calls().ok_or_else(unreadable)?;
        let waiting = saved.pause.waiting.iter().zip(calls);
        let waiting =
            waiting.map(|((id, note), call)| (Call::new(CallId(*id), call), note.clone()));
        Ok(Self {
            waiting: waiting.collect(),
            printed: saved.pause.printed.clone(),
            asked: asked.map(Box::new),
            state: PausedState::new(Place::Saved(Box::new(saved)), session, sandbox.clone()),
            callbacks: Box::new(callbacks),
        })
    }

    pub(crate) fn load(sandbox: &Arc<SandboxState>, bytes: &[u8]) -> Result<Self, Error> {
        check_replayable(sandbox, "pausing")?;
        let (history, Some(mut saved)) = saved::from_bytes(bytes, sandbox.limits.max_memory)?
        else {
            let reason = "it is a session that is not paused; give it to `load_session`".into();
            return Err(Error::Saved { reason });
        };
        let asked = adopt(&mut saved.start.request, sandbox, history.is_some())?;
        let mut callbacks = Callbacks::default();
        callbacks.functions = own_functions(&saved.start, sandbox)?;
        let session = history.map(|it| slot_with(it, sandbox)).transpose()?;
        let session = session.map(SessionSlot::lease_to_paused);
        Self::from_saved(saved, Some(asked), session, sandbox, callbacks)
    }

    /// The call that waits for its answer.
    pub fn call(&self) -> &Call {
        &self.waiting[0].0
    }

    /// What was given to [`Run::pause`] with that call, or else `None`.
    pub fn note(&self) -> &Value {
        &self.waiting[0].1
    }

    /// Each call that waits, with its note: this one, and then the gathered ones that are to pause
    /// the run after it.
    pub fn waiting(&self) -> &[(Call, Value)] {
        &self.waiting
    }

    /// What the snippet has printed to `sys.stdout` so far.
    pub fn stdout(&self) -> &str {
        &self.printed[0]
    }

    /// What the snippet has printed to `sys.stderr` so far.
    pub fn stderr(&self) -> &str {
        &self.printed[1]
    }

    pub(crate) fn session_slot(&self) -> Option<(SessionSlot, Arc<SandboxState>)> {
        let session = self.state.session.as_ref()?;
        Some((session.slot(), self.state.sandbox.clone()))
    }

    /// The run, and its session if it has one, as bytes for [`Sandbox::load`](crate::Sandbox::load),
    /// in this release or any later one. It gives up its worker, and can still be resumed.
    ///
    /// The bytes hold the code and all that it was given, in the clear. They are checked for damage
    /// but not signed, so whoever can rewrite them can change what the snippet believes.
    pub fn dump(&mut self) -> Vec<u8> {
        self.state.dump()
    }

    /// Makes the call return a value, or raise, and gives the run that goes on from there.
    ///
    /// Its events are only what is new, and its outcome is that of the whole run. If a replay does
    /// not come to the same call by the same way, it fails with [`Error::Diverged`], or in a session
    /// with [`Error::StateLost`].
    pub fn resume(self, result: Result<Value, HostError>) -> Run {
        self.go_on(Resume::Answer(Answer::new::<Moved>(result)))
    }

    /// Like [`resume`](Self::resume), but the run makes the call again, with the saved arguments.
    /// That is its first call, and comes only once any replay has succeeded.
    pub fn retry(self) -> Run {
        self.go_on(Resume::Retry)
    }

    fn go_on(mut self, how: Resume) -> Run {
        let (session, sandbox) = (self.state.session.take(), &self.state.sandbox);
        let stage = match self.state.take() {
            _ if session.as_ref().is_some_and(|it| !it.is_in_this_process()) => {
                Stage::Ended(Err(Error::Forked))
            }
            Some(Place::Saved(saved)) => {
                let history = session.as_ref().and_then(|it| Some(it.history()?.size()));
                let asked = self.asked.map(|it| *it);
                Stage::New(Plan::replay_to_pause(*saved, asked, how, history, sandbox))
            }
            Some(Place::InWorker(mut active)) => {
                active.resume(how, self.callbacks.cancel.clone());
                Stage::Active(active)
            }
            None => Stage::Over,
        };
        Run::from_stage(stage, session, sandbox, *self.callbacks)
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
fn own_functions(start: &Start, sandbox: &SandboxState) -> Result<Vec<Function<'static>>, Error> {
    let mut own = Vec::new();
    for (name, role) in start.functions() {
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
            .field("call", self.call())
            .finish_non_exhaustive()
    }
}
