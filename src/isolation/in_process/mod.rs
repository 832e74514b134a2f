//! In-process isolation: the embedded interpreter, on a thread of ours.

mod engine_thread;
mod mailbox;
mod pool;
mod stuck;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::{Duration, Instant};

use engine_thread::EngineThread;
use mailbox::{Order, Phase};

use crate::allowlist::{Grants, Limits};
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::isolation::{Backend, Chunk, Event, Worker};
use crate::request::{HostReply, Lifetime, Request};

/// How long a stopped snippet may take to unwind before its thread is given up.
const GRACE: Duration = Duration::from_millis(100);

pub(crate) struct InProcessBackend {
    grants: Arc<Grants>,
    limits: Limits,
}

impl InProcessBackend {
    pub fn new(grants: &Grants, limits: Limits) -> Result<Self, Error> {
        Ok(Self {
            grants: Arc::new(grants.clone()),
            limits,
        })
    }
}

impl Backend for InProcessBackend {
    fn worker(
        &self,
        lifetime: Lifetime,
        _: &CancelHandle,
    ) -> Result<Option<Box<dyn Worker>>, Error> {
        stuck::require_room()?;
        Ok(Some(Box::new(ThreadWorker {
            thread: Some(pool::take(&self.grants, self.limits)?),
            grants: self.grants.clone(),
            limits: self.limits,
            lifetime,
            has_run: false,
        })))
    }
}

struct ThreadWorker {
    /// `None` once it has been given up.
    thread: Option<EngineThread>,
    grants: Arc<Grants>,
    limits: Limits,
    lifetime: Lifetime,
    has_run: bool,
}

impl Worker for ThreadWorker {
    fn start(&mut self, request: Request) {
        self.has_run = true;
        if let Some(thread) = &self.thread {
            let (grants, limits, lifetime) = (self.grants.clone(), self.limits, self.lifetime);
            thread.mailbox.send(Order::Run {
                request,
                grants,
                limits,
                lifetime,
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

    fn reply(&mut self, reply: HostReply) {
        if let Some(thread) = &self.thread {
            thread.mailbox.reply(reply);
        }
    }

    fn stop(&mut self) -> Vec<Chunk> {
        let Some(thread) = &self.thread else {
            return Vec::new();
        };
        let has_stopped = thread.stop_within(GRACE);
        let output = thread.mailbox.take_output();
        if !has_stopped && let Some(thread) = self.thread.take() {
            stuck::give_up(thread);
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
