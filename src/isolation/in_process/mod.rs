//! In-process isolation: the embedded interpreter, on a thread of ours.

mod boot;
mod engine_thread;
mod mailbox;
mod pool;
mod priority;
mod stuck;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Waker;
use std::time::{Duration, Instant};

use engine_thread::EngineThread;
use mailbox::{Order, Phase};

use crate::allowlist::Grants;
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::forks::Presence;
use crate::interpreter::Engine;
use crate::isolation::cpu_clock::Stopwatch;
use crate::isolation::{Backend, Event, GRACE, MOMENT, Unreported, Worker, WorkerRequest};
use crate::request::{CallId, HostReply, Lifetime, Request};

/// For a program that will soon make one in-process run, and then exit. The part of the start that
/// needs no allowlist begins on another thread, and the first engine is neither reset nor freed.
#[doc(hidden)]
pub fn expect_one_run() {
    engine_thread::NEXT_IS_FOR_ONE_USE.store(true, Ordering::Relaxed);
    // Without the thread, the first engine does the same.
    let _ = std::thread::Builder::new().spawn(|| {
        let _busy = Presence::of_this_thread();
        Engine::make_shared_types();
    });
}

pub(crate) struct InProcessBackend {
    grants: Arc<Grants>,
}

impl InProcessBackend {
    pub fn new(grants: &Grants) -> Self {
        let grants = Arc::new(grants.clone());
        Self { grants }
    }

    fn worker_on(&self, thread: EngineThread, wanted: &WorkerRequest) -> Box<dyn Worker> {
        Box::new(ThreadWorker {
            thread: Some(thread),
            grants: self.grants.clone(),
            lifetime: wanted.lifetime,
            has_run: false,
            time_to_finish: Duration::ZERO,
            stopwatch: None,
        })
    }
}

impl Backend for InProcessBackend {
    fn worker(
        &self,
        wanted: &WorkerRequest,
        cancel: &CancelHandle,
    ) -> Result<Option<Box<dyn Worker>>, Error> {
        if !stuck::wait_for_room(cancel)? {
            return Ok(None);
        }
        let thread = pool::take(&self.grants, wanted.limits, cancel)?;
        Ok(thread.map(|thread| self.worker_on(thread, wanted)))
    }

    fn warm_worker(&self, wanted: &WorkerRequest) -> Option<Box<dyn Worker>> {
        stuck::has_room().ok()?.then_some(())?;
        let thread = pool::take_warm(&wanted.limits, MOMENT)?;
        Some(self.worker_on(thread, wanted))
    }
}

struct ThreadWorker {
    /// `None` once it has been given up.
    thread: Option<EngineThread>,
    grants: Arc<Grants>,
    lifetime: Lifetime,
    has_run: bool,
    /// What a native call may take once its run is stopped.
    time_to_finish: Duration,
    stopwatch: Option<Stopwatch>,
}

impl Worker for ThreadWorker {
    fn start(&mut self, request: Request) {
        self.has_run = true;
        self.time_to_finish = stuck::time_to_finish(request.limits.max_memory);
        if let Some(thread) = &self.thread {
            let clock = request.limits.cpu_time.and(thread.clock);
            self.stopwatch = clock.and_then(Stopwatch::start);
            thread.mailbox.send(Order::Run {
                request,
                grants: self.grants.clone(),
                lifetime: self.lifetime,
                stopwatch: self.stopwatch,
            });
        }
    }

    fn next_event(&mut self, until: Instant) -> Option<Event> {
        let thread = self.thread.as_ref()?;
        let event = thread.mailbox.next_event(until);
        if event.is_none() {
            thread.interrupter.poke();
        }
        event
    }

    fn wake_on_event(&mut self, waker: &Waker) {
        if let Some(thread) = &self.thread {
            thread.mailbox.wake_on_event(waker);
        }
    }

    fn reply(&mut self, id: CallId, reply: HostReply) {
        if let Some(thread) = &self.thread {
            thread.mailbox.reply(id, reply);
        }
    }

    fn stop(&mut self) -> Unreported {
        let Some(thread) = &self.thread else {
            return Unreported::default();
        };
        let has_stopped = thread.stop_within(GRACE);
        let words = thread.mailbox.unreported();
        if !has_stopped && let Some(thread) = self.thread.take() {
            thread.give_up(self.time_to_finish);
        }
        words
    }

    fn cpu_time(&mut self) -> Option<Duration> {
        // In this order, a reading from after the run's end never stands.
        let so_far = self.stopwatch?.read();
        self.thread.as_ref()?.mailbox.cpu_time().or(so_far)
    }
}

impl Drop for ThreadWorker {
    fn drop(&mut self) {
        if self
            .thread
            .as_ref()
            .is_some_and(|thread| thread.mailbox.phase() == Phase::Running)
        {
            self.stop();
        }
        let Some(thread) = self.thread.take() else {
            return;
        };
        if self.has_run && self.lifetime == Lifetime::Session {
            thread.mailbox.send(Order::Reset);
        }
        pool::give_back(thread);
    }
}
