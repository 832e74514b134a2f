//! A thread that owns one engine and runs the commands in its mailbox.

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::boot::{self, BOOT_TIMEOUT, BootError};
use super::mailbox::{Backlog, Command, Mailbox, Phase};
use super::priority::Priority;
use super::stuck::{self, CountGuard, MAX_LATENESS};
use crate::allocator;
use crate::allowlist::Grants;
use crate::cancel::CancelHandle;
use crate::config::Limits;
use crate::error::Error;
use crate::forks::{ForkBlocker, allow_forks};
use crate::interpreter::{Engine, Host, Interrupter, Stack};
use crate::isolation::cpu_clock::{CpuClock, Stopwatch};
use crate::isolation::usage::UsageMeter;
use crate::outcome::Stream;
use crate::request::{CallId, Ending, HostReply, Lifetime, Notice, Question};

/// Long output is queued in pieces of this size, so that a slow reader bounds how much is copied.
const OUTPUT_PIECE: usize = 64 << 10;

pub(super) static NEXT_IS_SINGLE_USE: AtomicBool = AtomicBool::new(false);

/// The caller's handle. Dropping it ends the thread.
pub(super) struct EngineThread {
    pub mailbox: Arc<Mailbox>,
    pub interrupter: Interrupter,
    pub stack: Stack,
    pub meter: Arc<UsageMeter>,
    pub clock: Option<CpuClock>,
    /// Whether it has been told to load `asyncio`, which it then keeps.
    pub has_asyncio: bool,
    priority: Priority,
    fork_blocker: Arc<ForkBlocker>,
}

impl EngineThread {
    /// `None` if `cancel` fired first.
    pub fn spawn(
        grants: &Arc<Grants>,
        limits: Limits,
        cancel: &CancelHandle,
    ) -> Result<Option<Self>, Error> {
        let stack = Stack::new(&limits);
        let (report, booted) = mpsc::channel();
        let grants = grants.clone();
        let spawned = stack.spawn(move || {
            let fork_blocker = ForkBlocker::register_this_thread();
            let is_single_use = NEXT_IS_SINGLE_USE.swap(false, Ordering::Relaxed);
            let boot = match is_single_use {
                true => Engine::boot_for_one_use,
                false => Engine::boot,
            };
            let mut engine = match boot(&grants, limits) {
                Ok(engine) => engine,
                Err(reason) => return drop(report.send(Err(reason))),
            };
            allocator::count_coarsely_if_absent();
            let interrupter = engine.interrupter();
            fork_blocker.set_interrupt(move || interrupter.request_check());
            let host = Rc::new(MailboxHost {
                mailbox: Arc::default(),
                fork_blocker: fork_blocker.clone(),
            });
            let clock = CpuClock::of_this_thread();
            let meter = Arc::new(UsageMeter::new(clock));
            // If the caller has stopped waiting, the handle is dropped, which ends this thread.
            let _ = report.send(Ok(Self {
                mailbox: host.mailbox.clone(),
                interrupter: engine.interrupter(),
                stack,
                meter: meter.clone(),
                clock,
                has_asyncio: false,
                priority: Priority::of_this_thread(),
                fork_blocker,
            }));
            serve(&mut engine, &host, &meter);
            host.mailbox.set_phase(Phase::Dead);
            if is_single_use {
                // The process is about to exit. Freeing the engine would only compete for a core
                // with the thread that prints the outcome.
                allow_forks(|| {
                    loop {
                        std::thread::park()
                    }
                })
            }
        });
        let reason = match spawned.map(|()| boot::wait_for(&booted, BOOT_TIMEOUT, cancel)) {
            Ok(Ok(Ok(thread))) => return Ok(Some(thread)),
            Ok(Err(BootError::Cancelled)) => return Ok(None),
            Ok(Ok(Err(reason))) => reason,
            Ok(Err(BootError::ThreadEnded)) => "its thread ended".to_owned(),
            Ok(Err(BootError::TimedOut)) => {
                let stuck = CountGuard::stuck();
                spawn_monitor(move || drop((booted.recv(), stuck)));
                format!(
                    "it was not ready after {} s, as when a thread that is stuck, or that a fork \
                     left behind, holds a lock of the interpreter's; use process isolation",
                    BOOT_TIMEOUT.as_secs()
                )
            }
            Err(error) => {
                format!(
                    "its thread could not be made ({error}); a lower max_memory needs less stack"
                )
            }
        };
        Err(Error::Interpreter { reason })
    }

    /// Stops the current run by force, and says whether it ended in time.
    pub fn stop_within(&self, time: Duration) -> bool {
        const RESEND: Duration = Duration::from_millis(1);
        let deadline = Instant::now() + time;
        loop {
            self.interrupter.abort();
            self.mailbox.cancel_waits();
            if self.mailbox.wait_while(Phase::Running, RESEND) != Phase::Running {
                return true;
            } else if Instant::now() >= deadline {
                return false;
            }
        }
    }

    /// Stops waiting for a thread that is in a native call, and ends it if the call ever returns.
    /// It counts as late until it has used `time_to_finish` of processor time, and then as stuck.
    pub fn detach(self, time_to_finish: Duration) {
        self.fork_blocker.exempt();
        let (since, stopwatch) = (Instant::now(), self.clock.and_then(Stopwatch::start));
        let is_overdue = move || {
            let used = stopwatch.and_then(Stopwatch::read);
            used.is_some_and(|used| used > time_to_finish) || since.elapsed() > MAX_LATENESS
        };
        let late = CountGuard::late();
        spawn_monitor(move || {
            if !self.stop_unless(is_overdue) {
                self.priority.lower();
                let _stuck = CountGuard::stuck();
                drop(late);
                self.stop_unless(|| false);
            }
        });
    }

    /// Keeps trying to stop the run. Returns `false` if `is_over` comes true first.
    fn stop_unless(&self, is_over: impl Fn() -> bool) -> bool {
        while !self.stop_within(Duration::ZERO) {
            if is_over() {
                return false;
            }
            // Each attempt briefly interrupts every interpreter in the process, so keep them rare.
            std::thread::sleep(Duration::from_millis(50));
        }
        true
    }
}

/// Runs `wait` on a new thread. If none can start, the awaited thread counts as stuck forever.
fn spawn_monitor(wait: impl FnOnce() + Send + 'static) {
    let monitor = std::thread::Builder::new().name("snipbox-monitor".to_owned());
    if monitor.spawn(wait).is_err() {
        stuck::add_permanently();
    }
}

impl Drop for EngineThread {
    fn drop(&mut self) {
        self.mailbox.send(Command::Exit);
    }
}

fn serve(engine: &mut Engine, host: &Rc<MailboxHost>, meter: &UsageMeter) {
    let mailbox = &host.mailbox;
    loop {
        match allow_forks(|| mailbox.next_command()) {
            Command::Run {
                request,
                grants,
                lifetime,
                loads_asyncio,
            } => {
                engine.configure(&grants, request.limits);
                if loads_asyncio {
                    engine.load_asyncio();
                    mailbox.end_warm_up();
                }
                let ending = meter.measure(|| engine.run(request, host.clone()));
                let next = match lifetime {
                    Lifetime::Session => Phase::Idle,
                    Lifetime::OneRun => Phase::Resetting,
                };
                allocator::uncounted(|| mailbox.end_run(ending, next));
                if next == Phase::Idle {
                    continue;
                }
            }
            Command::Reset => {}
            Command::Exit => return,
        }
        if !engine.reset() {
            return;
        }
        mailbox.set_phase(Phase::Idle);
    }
}

struct MailboxHost {
    mailbox: Arc<Mailbox>,
    fork_blocker: Arc<ForkBlocker>,
}

impl Host for MailboxHost {
    fn write(&self, stream: Stream, bytes: &[u8]) {
        for piece in bytes.chunks(OUTPUT_PIECE) {
            if self.mailbox.write(stream, piece) == Backlog::Full {
                allow_forks(|| self.mailbox.wait_for_reader());
            }
        }
    }

    fn ask(&self, question: Question) -> CallId {
        self.mailbox.ask(question)
    }

    fn reply_to(&self, id: CallId) -> HostReply {
        allow_forks(|| self.mailbox.reply_to(id))
    }

    fn withdraw(&self, id: CallId) {
        self.mailbox.withdraw(id);
    }

    fn tell(&self, notice: Notice) {
        self.mailbox.tell(notice);
    }

    fn abandon(&self, ending: Ending) {
        stuck::add_permanently();
        self.fork_blocker.exempt();
        self.mailbox.end_run(ending, Phase::Dead);
    }
}
