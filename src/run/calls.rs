//! Answers the calls of a run's closures, and passes every other event on.

use std::task::{Context, Poll};

use futures::FutureExt;

use super::overlapping::{Overlapping, Working, poll_answer};
use super::patience::Patience;
use super::progress::Progress;
use super::supervisor::Supervisor;
use crate::error::Error;
use crate::request::{CallId, HostCall};
use crate::run::functions::{Answer, Answerer, Answering, Closure, Contexts, Function, HostError};
use crate::run::threads::Errand;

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

impl Work for Working {
    fn poll(&mut self, context: &mut Context) -> Poll<Result<Answer, HostError>> {
        poll_answer(self, context)
    }

    fn abort(self) -> Option<Self> {
        Errand::abort(&self);
        Some(self)
    }
}

pub struct Calls<W> {
    underway: Vec<Underway<W>>,
    overlapping: Overlapping,
}

struct Underway<W> {
    id: CallId,
    work: W,
    /// Nothing else happens until it is over. So closures that are not async are called one at a
    /// time, and none is still at work when the outcome is out.
    holds_run: bool,
}

impl<W: Work> Calls<W> {
    pub fn new() -> Self {
        Self {
            underway: Vec::new(),
            overlapping: Overlapping::default(),
        }
    }

    /// The next event that is not for a closure. Of two `functions` of one name, the first counts.
    pub fn step<'f, 'c: 'f>(
        &mut self,
        run: &mut Supervisor,
        patience: Patience,
        functions: [&'f [Function<'c>]; 2],
        contexts: &Contexts,
        start: impl Fn(&'f Closure<'c>, HostCall) -> W,
    ) -> Result<Option<Progress>, Error> {
        loop {
            match self.next_event(run, patience, contexts)? {
                Some(Progress::Call(call)) => {
                    let id = call.id;
                    let mut known = functions.into_iter().flatten();
                    match known.find(|it| it.name == call.name).map(|it| &it.answerer) {
                        Some(Answerer::Driver | Answerer::Resumer) => {
                            return Ok(Some(Progress::Call(call)));
                        }
                        Some(Answerer::Overlapping(closure)) => self.overlapping.add(closure, call),
                        Some(Answerer::Closure(closure)) => self.underway.push(Underway {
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
                Some(Progress::Withdrawn(id))
                    if self.abort(id) || self.overlapping.withdraw(id) => {}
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
        contexts: &Contexts,
    ) -> Result<Option<Progress>, Error> {
        while !self.is_idle() {
            let waker = patience.waker();
            self.overlapping.poll(run, contexts, &waker);
            self.underway.retain_mut(|call| {
                match call.work.poll(&mut Context::from_waker(&waker)) {
                    Poll::Ready(answer) => {
                        run.answer(call.id, answer);
                        false
                    }
                    Poll::Pending => true,
                }
            });
            if self.is_idle() {
                break;
            }
            if !self.underway.iter().any(|call| call.holds_run) && !self.overlapping.holds_run() {
                let event = run.step(Patience::None(&waker))?;
                if event.is_some() || run.is_paused() {
                    return Ok(event);
                }
            }
            if patience.is_spent() {
                return Ok(None);
            }
            patience.park();
        }
        run.step(patience)
    }

    fn is_idle(&self) -> bool {
        self.underway.is_empty() && self.overlapping.is_idle()
    }

    /// Returns whether the call was a closure's.
    fn abort(&mut self, id: CallId) -> bool {
        let Some(index) = self.underway.iter().position(|call| call.id == id) else {
            return false;
        };
        let work = self.underway.remove(index).work.abort();
        self.underway.extend(work.map(|work| Underway {
            id,
            work,
            holds_run: true,
        }));
        true
    }
}
