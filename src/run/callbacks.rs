//! The caller's part in a run: its closures, its output callback and its cancel handle.
//!
//! The closures are called on other threads, so that the run keeps its deadline meanwhile.

use std::collections::VecDeque;
use std::task::{Context, Poll};

use futures::FutureExt;

use super::call::Call;
use super::functions::{Answer, Closure, Contexts, Function, HostError};
use super::sandbox_state::SandboxState;
use super::snippet::{OnOutput, Snippet};
use super::threads::{self, JoinHandle};
use super::wait::Wait;
use crate::cancel::CancelHandle;
use crate::outcome::Stream;
use crate::request::CallId;

/// How many awaitable calls of one run are at work at once. The worker keeps to this too, but cannot know of withdrawn calls that still
/// block a thread.
const MAX_IN_FLIGHT: usize = 64;

#[derive(Default)]
pub struct Callbacks {
    /// The run's own, which hide the sandbox's.
    pub functions: Vec<Function<'static>>,
    pub contexts: Contexts,
    pub on_output: Option<OnOutput<'static>>,
    pub cancel: Option<CancelHandle>,
    in_flight: Vec<InFlight>,
    /// Awaitable calls past `MAX_IN_FLIGHT`.
    queued: VecDeque<(Closure<'static>, Call)>,
}

struct InFlight {
    id: CallId,
    answer: JoinHandle<Result<Answer, HostError>>,
    is_async: bool,
    is_awaitable: bool,
    is_withdrawn: bool,
}

impl From<Snippet<'static>> for Callbacks {
    fn from(snippet: Snippet<'static>) -> Self {
        Self {
            functions: snippet.functions,
            contexts: snippet.contexts,
            on_output: snippet.on_output,
            cancel: snippet.cancel,
            ..Self::default()
        }
    }
}

impl Callbacks {
    pub fn is_cancelled(&self) -> bool {
        self.cancel.as_ref().is_some_and(CancelHandle::is_cancelled)
    }

    pub fn print(&mut self, stream: Stream, text: &str) {
        if let Some(on_output) = &mut self.on_output {
            on_output(stream, text);
        }
    }

    /// Starts the closure that answers `call`, or gives the call back if it has none.
    pub fn start(&mut self, call: Call, sandbox: &SandboxState) -> Option<Call> {
        let mut functions = self.functions.iter().chain(&sandbox.functions);
        let function = functions.find(|function| function.name == call.name);
        let Some((closure, is_awaitable)) =
            function.and_then(|it| Some((it.closure()?.clone(), it.is_awaitable)))
        else {
            return Some(call);
        };
        match is_awaitable {
            true => self.queued.push_back((closure, call)),
            false => self.spawn(closure, call, false),
        }
        None
    }

    fn spawn(&mut self, closure: Closure<'static>, call: Call, is_awaitable: bool) {
        let (id, is_async, contexts) = (call.id, closure.is_async, self.contexts.clone());
        let work = async move || closure.call(call.without_id(), &contexts).await;
        self.in_flight.push(InFlight {
            id,
            answer: match is_async {
                true => threads::spawn_local(work),
                false => threads::spawn_blocking_future(work),
            },
            is_async,
            is_awaitable,
            is_withdrawn: false,
        });
    }

    /// Gives up a closure's call. Returns `false` if the call is not one of those.
    pub fn withdraw(&mut self, id: CallId) -> bool {
        if let Some(index) = self.queued.iter().position(|(_, call)| call.id == id) {
            return self.queued.remove(index).is_some();
        }
        let Some(call) = self
            .in_flight
            .iter_mut()
            .find(|call| call.id == id && !call.is_withdrawn)
        else {
            return false;
        };
        call.answer.abort();
        call.is_withdrawn = true;
        true
    }

    /// Starts the queued calls that have room, and gives an answer that is ready.
    pub fn next_answer(&mut self, wait: Wait) -> Option<(CallId, Result<Answer, HostError>)> {
        if self.is_idle() {
            return None;
        }
        let awaitable = self.in_flight.iter().filter(|call| call.is_awaitable);
        for _ in awaitable.count()..MAX_IN_FLIGHT {
            let Some((closure, call)) = self.queued.pop_front() else {
                break;
            };
            self.spawn(closure, call, true);
        }
        let waker = wait.waker();
        for (index, call) in self.in_flight.iter_mut().enumerate() {
            if let Poll::Ready(answer) = call.answer.poll_unpin(&mut Context::from_waker(&waker)) {
                let call = self.in_flight.remove(index);
                // After a replay, a withdrawn call's id may be another call's.
                if call.is_withdrawn {
                    return self.next_answer(wait);
                }
                let no_thread = || Err("the host has no thread for this call".into());
                return Some((call.id, answer.unwrap_or_else(no_thread)));
            }
        }
        None
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty() && self.queued.is_empty()
    }

    /// Whether the run must stand still. So plain closures are called one at a time and none outlives
    /// the outcome, and a withdrawn call's future is dropped before the run goes on.
    pub fn must_wait_for_closure(&self) -> bool {
        self.in_flight.iter().any(|call| match call.is_async {
            true => call.is_withdrawn,
            false => !call.is_awaitable,
        })
    }
}
