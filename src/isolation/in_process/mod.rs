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
use std::task::Waker;
use std::time::{Duration, Instant};

use engine_thread::EngineThread;
use mailbox::{Order, Phase};

use crate::allowlist::Grants;
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::isolation::{Backend, Chunk, Demand, Event, MOMENT, Worker};
use crate::request::{CallId, HostReply, Lifetime, Request};

/// How long a stopped snippet may take to unwind before its thread is given up.
const GRACE: Duration = Duration::from_millis(100);

pub(crate) struct InProcessBackend {
    grants: Arc<Grants>,
}

impl InProcessBackend {
    pub fn new(grants: &Grants) -> Self {
        let grants = Arc::new(grants.clone());
        Self { grants }
    }

    fn worker_on(&self, thread: EngineThread, demand: &Demand) -> Box<dyn Worker> {
        Box::new(ThreadWorker {
            thread: Some(thread),
            grants: self.grants.clone(),
            lifetime: demand.lifetime,
            has_run: false,
        })
    }
}

impl Backend for InProcessBackend {
    fn worker(
        &self,
        demand: &Demand,
        cancel: &CancelHandle,
    ) -> Result<Option<Box<dyn Worker>>, Error> {
        stuck::require_room()?;
        let thread = pool::take(&self.grants, demand.limits, cancel)?;
        Ok(thread.map(|thread| self.worker_on(thread, demand)))
    }

    fn warm_worker(&self, demand: &Demand) -> Option<Box<dyn Worker>> {
        stuck::require_room().ok()?;
        let thread = pool::take_warm(&demand.limits, MOMENT)?;
        Some(self.worker_on(thread, demand))
    }
}

struct ThreadWorker {
    /// `None` once it has been given up.
    thread: Option<EngineThread>,
    grants: Arc<Grants>,
    lifetime: Lifetime,
    has_run: bool,
}

impl Worker for ThreadWorker {
    fn start(&mut self, request: Request) {
        self.has_run = true;
        if let Some(thread) = &self.thread {
            thread.mailbox.send(Order::Run {
                request,
                grants: self.grants.clone(),
                lifetime: self.lifetime,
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

    fn stop(&mut self) -> Vec<Chunk> {
        let Some(thread) = &self.thread else {
            return Vec::new();
        };
        let has_stopped = thread.stop_within(GRACE);
        let output = thread.mailbox.take_output();
        if !has_stopped && let Some(thread) = self.thread.take() {
            thread.give_up();
        }
        output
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
