//! The calls of awaitable closures, which go on side by side on other threads.

use std::collections::VecDeque;
use std::task::{Context, Poll, Waker};

use futures::FutureExt;

use super::progress::Call;
use super::supervisor::Supervisor;
use crate::request::{CallId, HostCall};
use crate::run::functions::{Answer, Closure, Contexts, HostError};
use crate::run::threads::{BLOCKING, Errand, FUNCTIONS};

/// The snippet's side keeps to this too, but cannot know of withdrawn calls that still block.
const MAX_IN_FLIGHT: usize = 64;

pub type Working = Errand<Result<Answer, HostError>>;

#[derive(Default)]
pub struct Overlapping {
    in_flight: Vec<Flight>,
    queued: VecDeque<(Closure<'static>, Call)>,
}

struct Flight {
    id: CallId,
    work: Working,
    is_async: bool,
    is_withdrawn: bool,
}

impl Overlapping {
    pub fn add(&mut self, closure: &Closure<'static>, call: Call) {
        self.queued.push_back((closure.clone(), call));
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty() && self.queued.is_empty()
    }

    /// The run goes on only once the future of a withdrawn call has been dropped.
    pub fn holds_run(&self) -> bool {
        self.in_flight
            .iter()
            .any(|it| it.is_withdrawn && it.is_async)
    }

    /// Answers the calls that are done, and starts those that have room.
    pub fn poll(&mut self, run: &mut Supervisor, contexts: &Contexts, waker: &Waker) {
        loop {
            self.in_flight.retain_mut(|flight| {
                match poll_answer(&mut flight.work, &mut Context::from_waker(waker)) {
                    Poll::Ready(answer) => {
                        run.answer(flight.id, answer);
                        false
                    }
                    Poll::Pending => true,
                }
            });
            let starting = self.queued.len().min(MAX_IN_FLIGHT - self.in_flight.len());
            if starting == 0 {
                return;
            }
            let start = |(closure, call): (Closure<'static>, Call)| Flight {
                id: call.id,
                is_async: closure.is_async,
                is_withdrawn: false,
                work: call_elsewhere(closure, call.without_id(), contexts.clone()),
            };
            self.in_flight
                .extend(self.queued.drain(..starting).map(start));
        }
    }

    /// Returns whether the call was one of these.
    pub fn withdraw(&mut self, id: CallId) -> bool {
        if let Some(index) = self.queued.iter().position(|(_, call)| call.id == id) {
            return self.queued.remove(index).is_some();
        }
        let Some(flight) = self.in_flight.iter_mut().find(|it| it.id == id) else {
            return false;
        };
        flight.work.abort();
        flight.is_withdrawn = true;
        true
    }
}

pub fn call_elsewhere(closure: Closure<'static>, call: HostCall, contexts: Contexts) -> Working {
    let threads = if closure.is_async {
        &FUNCTIONS
    } else {
        &BLOCKING
    };
    threads.spawn(async move || closure.call(call, &contexts).await)
}

pub fn poll_answer(work: &mut Working, context: &mut Context) -> Poll<Result<Answer, HostError>> {
    let no_thread = || Err("the host has no thread for this call".into());
    work.poll_unpin(context)
        .map(|answer| answer.unwrap_or_else(no_thread))
}
