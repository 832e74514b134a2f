//! Answers the calls of a run's closures, and passes every other event on.

use std::task::{Context, Poll};

use futures::FutureExt;

use super::event::Event;
use super::patience::Patience;
use super::supervisor::Supervisor;
use crate::error::Error;
use crate::request::{CallId, HostCall};
use crate::sandbox::host::{Answer, Answering, Closure, Function, HostError};
use crate::sandbox::threads::Errand;

/// A closure at work, on this thread or on another.
pub trait Work: Sized {
    fn poll(&mut self, context: &mut Context) -> Poll<Result<Answer, HostError>>;

    /// Gives the work up, and returns it if that has to be waited for.
    fn abort(self) -> Option<Self>;
}

impl Work for Answering<'_> {
    fn poll(&mut self, context: &mut Context) -> Poll<Result<Answer, HostError>> {
        self.poll_unpin(context)
    }

    fn abort(self) -> Option<Self> {
        None
    }
}

impl Work for Errand<Result<Answer, HostError>> {
    fn poll(&mut self, context: &mut Context) -> Poll<Result<Answer, HostError>> {
        let no_thread = || Err("the host has no thread for this call".into());
        self.poll_unpin(context)
            .map(|answer| answer.unwrap_or_else(no_thread))
    }

    fn abort(self) -> Option<Self> {
        Errand::abort(&self);
        Some(self)
    }
}

pub struct Calls<W>(Vec<Underway<W>>);

struct Underway<W> {
    id: CallId,
    work: W,
    /// Nothing else happens until it is over. So closures that are not async are called one at a
    /// time, and none is still at work when the outcome is out.
    holds_run: bool,
}

impl<W: Work> Calls<W> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// The next event that is not for a closure. Of two `functions` of one name, the first counts.
    pub fn step<'f, 'c: 'f>(
        &mut self,
        run: &mut Supervisor,
        patience: Patience,
        functions: [&'f [Function<'c>]; 2],
        start: impl Fn(&'f Closure<'c>, HostCall) -> W,
    ) -> Result<Option<Event>, Error> {
        loop {
            match self.next_event(run, patience)? {
                Some(Event::Call(call)) => {
                    let id = call.id;
                    let mut known = functions.into_iter().flatten();
                    match known.find(|it| it.name == call.name).map(|it| &it.closure) {
                        Some(None) => return Ok(Some(Event::Call(call))),
                        Some(Some(closure)) => self.0.push(Underway {
                            id,
                            work: start(closure, call.without_id()),
                            holds_run: !closure.is_async,
                        }),
                        None => {
                            let reason = "belonged to an earlier run and cannot be called now";
                            run.answer(id, Err(format!("{}() {reason}", call.name).into()));
                        }
                    }
                }
                Some(Event::Withdrawn(id)) if self.abort(id) => {}
                event => return Ok(event),
            }
            // A snippet can keep this loop going for as long as it runs.
            if patience.is_spent() {
                patience.waker().wake();
                return Ok(None);
            }
        }
    }

    fn next_event(
        &mut self,
        run: &mut Supervisor,
        patience: Patience,
    ) -> Result<Option<Event>, Error> {
        while !self.0.is_empty() {
            let waker = patience.waker();
            self.0.retain_mut(
                |call| match call.work.poll(&mut Context::from_waker(&waker)) {
                    Poll::Ready(answer) => {
                        run.answer(call.id, answer);
                        false
                    }
                    Poll::Pending => true,
                },
            );
            if self.0.is_empty() {
                break;
            }
            if !self.0.iter().any(|call| call.holds_run)
                && let Some(event) = run.step(Patience::None(&waker))?
            {
                return Ok(Some(event));
            }
            if patience.is_spent() {
                return Ok(None);
            }
            patience.park();
        }
        run.step(patience)
    }

    /// Returns whether the call was a closure's.
    fn abort(&mut self, id: CallId) -> bool {
        let Some(index) = self.0.iter().position(|call| call.id == id) else {
            return false;
        };
        let work = self.0.remove(index).work.abort();
        self.0.extend(work.map(|work| Underway {
            id,
            work,
            holds_run: true,
        }));
        true
    }
}
