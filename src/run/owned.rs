//! A run as a value that its caller steps and answers.

use std::fmt;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::driven::Driven;
use super::event::{Event, Step};
use super::patience::Patience;
use super::paused::Paused;
use super::prepared::Prepared;
use crate::error::Error;
use crate::request::CallId;
use crate::run::functions::{Answer, Finish, HostError, Moved};
use crate::value::Value;

/// A run that its caller drives: take its events, and answer its calls by id, in any order.
///
/// It begins at the first wait for an event, and its deadline is kept by those waits. So while a
/// call is open, go on waiting. Dropping the run stops the snippet.
///
/// Calls of [declared](crate::SandboxBuilder::declare_function) functions are events. Closures
/// are called as in any run, but on other threads. An [`on_output`](crate::Snippet::on_output)
/// callback is called within the wait.
///
/// ```
/// use snipbox::{Event, Sandbox, Snippet, Value};
///
/// let snippet = Snippet::new("approve(120)").declare_function("approve");
/// let mut run = Sandbox::new()?.start(snippet)?;
/// let outcome = loop {
///     match run.next_event()? {
///         Event::Call(call) => {
///             run.answer(call.id, Ok(Value::Bool(call.args == [120.into()])));
///         }
///         Event::Ended(outcome) => break outcome,
///         _ => {}
///     }
/// };
/// assert_eq!(outcome.value(), &Value::Bool(true));
/// # Ok::<(), snipbox::Error>(())
/// ```
#[must_use = "a run does nothing until it is waited for"]
pub struct Run(Driven);

impl Run {
    /// Output is an event only if the snippet has a callback for it.
    pub(crate) fn new(parts: Prepared<'static>) -> Self {
        Self(Driven::new(parts))
    }

    pub(crate) fn with_output(mut parts: Prepared<'static>) -> Self {
        parts.supervisor.stream_output();
        Self::new(parts)
    }

    /// Blocks until the next event.
    ///
    /// # Errors
    ///
    /// When the sandbox cannot do its job, which ends the run. After that or the last event,
    /// [`Error::RunEnded`].
    pub fn next_event(&mut self) -> Result<Event, Error> {
        loop {
            if let Some(event) = self.step(Patience::Endless)? {
                return Ok(event);
            }
        }
    }

    /// Like [`next_event`](Self::next_event), but gives `None` after `time`, even while a worker
    /// starts or is stopped.
    pub fn next_event_within(&mut self, time: Duration) -> Result<Option<Event>, Error> {
        let until = Instant::now().checked_add(time);
        self.step(until.map_or(Patience::Endless, Patience::Until))
    }

    /// Like [`next_event`](Self::next_event), but holds no thread, and needs no particular runtime.
    ///
    /// The waker is called on one of snipbox's threads, and must not block.
    pub fn poll_event(&mut self, context: &mut Context<'_>) -> Poll<Result<Event, Error>> {
        let event = self.step(Patience::None(context.waker()));
        event.transpose().map_or(Poll::Pending, Poll::Ready)
    }

    /// Blocks until the run ends or [pauses](crate::Snippet::pause_at). The calls of functions that
    /// are only declared raise `RuntimeError`, as they do under `run`.
    pub fn until_pause(mut self) -> Result<Step, Error> {
        loop {
            match self.next_event()? {
                Event::Ended(outcome) => return Ok(Step::Ended(outcome)),
                Event::Paused(paused) => return Ok(Step::Paused(paused)),
                Event::Call(call) => _ = self.answer(call.id, Err(call.unanswered())),
                Event::Output(..) | Event::Withdrawn(_) => {}
            }
        }
    }

    /// Makes a call return a value, or raise. A value that cannot enter the sandbox raises
    /// `TypeError`.
    ///
    /// Returns `false`, and does nothing, if the call was answered or withdrawn already.
    pub fn answer(&mut self, call: CallId, result: Result<Value, HostError>) -> bool {
        self.0
            .parts
            .supervisor
            .answer(call, Answer::new::<Moved>(result))
    }

    /// Like [`answer`](Self::answer), but ends the run with `value`, as [`Finish`] does. The
    /// outcome is still to come.
    pub fn finish(&mut self, call: CallId, value: Value) -> bool {
        self.0
            .parts
            .supervisor
            .answer(call, Answer::new::<Moved>(Ok(Finish(value))))
    }

    fn step(&mut self, patience: Patience) -> Result<Option<Event>, Error> {
        if let Some(progress) = self.0.step(patience)? {
            return Ok(Some(Event::of(progress)));
        }
        Ok(self.0.parts.supervisor.paused_call().map(|call| {
            let ended = Driven::new(Prepared::over(&self.0.parts.sandbox));
            Event::Paused(Paused::new(call, std::mem::replace(&mut self.0, ended)))
        }))
    }
}

impl Paused {
    /// Makes the call return a value, or raise, and gives the run that goes on from there.
    ///
    /// Its events are only what is new, and its outcome is that of the whole run. If a replay does
    /// not come to the same call by the same way, it fails with [`Error::Diverged`].
    pub fn resume(self, result: Result<Value, HostError>) -> Run {
        Run(self.answered(Answer::new::<Moved>(result)))
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").finish_non_exhaustive()
    }
}
