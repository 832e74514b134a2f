//! In-process isolation: the embedded interpreter, on a thread of this process.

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
use mailbox::{Command, Phase};

use crate::allowlist::Grants;
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::forks::ForkBlocker;
use crate::interpreter::Engine;
use crate::isolation::usage::UsageMeter;
use crate::isolation::{
    Backend, Grace, SHORT_WAIT, Unreported, Worker, WorkerEvent, WorkerRequest,
};
use crate::request::{CallId, HostReply, Lifetime, Request, Usage};

/// How long a thread that is stopped by force may take, if it has not had its [`Grace`].
const ABORT_TIME: Duration = Duration::from_millis(100);

/// Speeds up a program that makes one in-process run and then exits. The part of the boot that
/// needs no allowlist starts now on another thread, and the first engine is neither reset nor
/// freed.
#[doc(hidden)]
pub fn expect_one_run() {
    engine_thread::NEXT_IS_SINGLE_USE.store(true, Ordering::Relaxed);
    // If the thread cannot start, the first engine does this work itself.
    let _ = std::thread::Builder::new().spawn(|| {
        let _blocker = ForkBlocker::register_this_thread();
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
            meter: thread.meter.clone(),
            thread: Some(thread),
            grants: self.grants.clone(),
            lifetime: wanted.lifetime,
            has_run: false,
            is_interrupted: false,
            time_to_finish: Duration::ZERO,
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
        let thread = pool::take_warm(&wanted.limits, SHORT_WAIT)?;
        Some(self.worker_on(thread, wanted))
    }
}

struct ThreadWorker {
    /// `None` once it has been detached, because it did not stop in time.
    thread: Option<EngineThread>,
    grants: Arc<Grants>,
    lifetime: Lifetime,
    has_run: bool,
    is_interrupted: bool,
    /// The processor time that a native call may still use after its run is stopped.
    time_to_finish: Duration,
    meter: Arc<UsageMeter>,
}

/// Many new engines that all import it at once would use up their runs' time.
fn may_use_asyncio(request: &Request) -> bool {
    let environment = &request.environment;
    ["await", "asyncio"]
        .iter()
        .any(|word| request.code.contains(word))
        || environment.is_in_session && !environment.awaitable.is_empty()
}

impl Worker for ThreadWorker {
    fn start(&mut self, request: Request) {
        let is_fresh = !std::mem::replace(&mut self.has_run, true);
        self.is_interrupted = false;
        self.time_to_finish = stuck::time_to_finish(request.limits.max_memory);
        if let Some(thread) = &mut self.thread {
            let loads_asyncio = is_fresh
                && !thread.has_asyncio
                && may_use_asyncio(&request)
                && self.grants.can_import("asyncio");
            thread.has_asyncio |= loads_asyncio;
            thread.interrupter.resume();
            self.meter.clear();
            thread.mailbox.send(Command::Run {
                request,
                grants: self.grants.clone(),
                lifetime: self.lifetime,
                loads_asyncio,
            });
        }
    }

    fn is_warming_up(&self) -> bool {
        (self.thread.as_ref()).is_some_and(|it| it.mailbox.is_warming_up())
    }

    fn next_event(&mut self, until: Instant) -> Option<WorkerEvent> {
        let thread = self.thread.as_ref()?;
        let event = thread.mailbox.next_event(until);
        if event.is_none() {
            thread.interrupter.request_check();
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

    fn grace(&mut self) -> Option<Grace> {
        Some(Grace::begin(self.thread.as_ref()?.clock, self.lifetime))
    }

    fn interrupt(&mut self) {
        self.is_interrupted = true;
        self.thread.iter().for_each(|it| it.interrupter.stop());
    }

    fn stop(&mut self) -> Unreported {
        let Some(thread) = &self.thread else {
            return Unreported::default();
        };
        let has_stopped = thread.stop_within(match self.is_interrupted {
            true => Duration::ZERO,
            false => ABORT_TIME,
        });
        let unreported = thread.mailbox.unreported();
        if !has_stopped && let Some(thread) = self.thread.take() {
            thread.detach(self.time_to_finish);
        }
        unreported
    }

    fn cpu_time(&mut self) -> Option<Duration> {
        Some(self.meter.read().cpu_time)
    }

    fn usage(&mut self, _: Option<Usage>) -> Usage {
        self.meter.read()
    }
}

impl Drop for ThreadWorker {
    fn drop(&mut self) {
        let phase = self.thread.as_ref().map(|thread| thread.mailbox.phase());
        if phase == Some(Phase::Running) {
            self.stop();
        }
        let Some(thread) = self.thread.take() else {
            return;
        };
        if self.has_run && self.lifetime == Lifetime::Session {
            thread.mailbox.send(Command::Reset);
        }
        pool::give_back(thread);
    }
}
