//! A thread that owns one engine and does what its mailbox says.

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::boot::{self, BOOT_TIME, Unbooted};
use super::mailbox::{Backlog, Mailbox, Order, Phase};
use super::priority::{self, ThreadId};
use super::stuck::{self, Counted, MAX_LATENESS};
use crate::allocator;
use crate::allowlist::{Grants, Limits};
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::forks::{Presence, at_rest};
use crate::interpreter::{Engine, Host, Interrupter, Stack};
use crate::isolation::cpu_clock::{CpuClock, Stopwatch};
use crate::outcome::Stream;
use crate::request::{CallId, Ending, HostReply, Lifetime, Notice, Question};

/// A long text is queued in pieces, so that no more of it is copied than its reader keeps up with.
const OUTPUT_PIECE: usize = 64 << 10;

pub(super) static NEXT_IS_FOR_ONE_USE: AtomicBool = AtomicBool::new(false);

/// The caller's handle. Dropping it ends the thread.
pub(super) struct EngineThread {
    pub mailbox: Arc<Mailbox>,
    pub interrupter: Interrupter,
    pub stack: Stack,
    pub clock: Option<CpuClock>,
    id: ThreadId,
    presence: Arc<Presence>,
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
            let presence = Presence::of_this_thread();
            let is_for_one_use = NEXT_IS_FOR_ONE_USE.swap(false, Ordering::Relaxed);
            let boot = match is_for_one_use {
                true => Engine::boot_for_one_use,
                false => Engine::boot,
            };
            let mut engine = match boot(&grants, limits) {
                Ok(engine) => engine,
                Err(reason) => return drop(report.send(Err(reason))),
            };
            allocator::count_coarsely_if_absent();
            let nudged = engine.interrupter();
            presence.set_nudge(move || nudged.poke());
            let host = Rc::new(MailboxHost {
                mailbox: Arc::default(),
                presence: presence.clone(),
            });
            // If nobody waits any more, the handle is dropped and so ends this thread.
            let _ = report.send(Ok(Self {
                mailbox: host.mailbox.clone(),
                interrupter: engine.interrupter(),
                stack,
                clock: CpuClock::of_this_thread(),
                id: priority::current_thread(),
                presence,
            }));
            serve(&mut engine, &host);
            host.mailbox.set_phase(Phase::Gone);
            if is_for_one_use {
                // The process is about to exit, and freeing the engine could take the core on which
                // it prints the outcome.
                at_rest(|| {
                    loop {
                        std::thread::park()
                    }
                })
            }
        });
        let reason = match spawned.map(|()| boot::wait_for(&booted, BOOT_TIME, cancel)) {
            Ok(Ok(Ok(thread))) => return Ok(Some(thread)),
            Ok(Err(Unbooted::Cancelled)) => return Ok(None),
            Ok(Ok(Err(reason))) => reason,
            Ok(Err(Unbooted::Ended)) => "its thread ended".to_owned(),
            Ok(Err(Unbooted::Late)) => {
                let stuck = Counted::stuck();
                mind(move || drop((booted.recv(), stuck)));
                format!(
                    "it was not ready after {} s, as when a thread that is stuck, or that a fork \
                     left behind, holds a lock of the interpreter's; use process isolation",
                    BOOT_TIME.as_secs()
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

    /// Stops the current run, and says whether it ended in time.
    pub fn stop_within(&self, time: Duration) -> bool {
        const RESEND: Duration = Duration::from_millis(1);
        let deadline = Instant::now() + time;
        loop {
            self.interrupter.stop();
            self.mailbox.hang_up();
            if self
                .mailbox
                .phase_after(Phase::Running, Instant::now() + RESEND)
                != Phase::Running
            {
                self.interrupter.resume();
                return true;
            } else if Instant::now() >= deadline {
                return false;
            }
        }
    }

    /// Leaves the thread to its native call, and ends it if that ever returns. It is late until it
    /// has had `time_to_finish` of the processor.
    pub fn give_up(self, time_to_finish: Duration) {
        self.presence.excuse();
        let (since, stopwatch) = (Instant::now(), self.clock.and_then(Stopwatch::start));
        let is_overdue = move || {
            let used = stopwatch.and_then(Stopwatch::read);
            used.is_some_and(|used| used > time_to_finish) || since.elapsed() > MAX_LATENESS
        };
        let late = Counted::late();
        mind(move || {
            if !self.stop_unless(is_overdue) {
                priority::lower(self.id);
                let _stuck = Counted::stuck();
                drop(late);
                self.stop_unless(|| false);
            }
        });
    }

    /// Says whether the run ended before `is_over`.
    fn stop_unless(&self, is_over: impl Fn() -> bool) -> bool {
        while !self.stop_within(Duration::ZERO) {
            if is_over() {
                return false;
            }
            // Each attempt makes every interpreter in the process look up, so they are rare.
            std::thread::sleep(Duration::from_millis(50));
        }
        true
    }
}

/// Waits for a thread on another. If there can be no other, it is stuck for good.
fn mind(wait: impl FnOnce() + Send + 'static) {
    let minder = std::thread::Builder::new().name("snipbox-minder".to_owned());
    if minder.spawn(wait).is_err() {
        stuck::add_for_good();
    }
}

impl Drop for EngineThread {
    fn drop(&mut self) {
        self.mailbox.send(Order::Exit);
    }
}

fn serve(engine: &mut Engine, host: &Rc<MailboxHost>) {
    let mailbox = &host.mailbox;
    loop {
        match at_rest(|| mailbox.next_order()) {
            Order::Run {
                request,
                grants,
                lifetime,
                stopwatch,
            } => {
                engine.adopt(&grants, request.limits);
                let ending = engine.run(request, host.clone());
                stopwatch.inspect(|stopwatch| mailbox.set_cpu_time(stopwatch.read()));
                let next = if lifetime == Lifetime::Session {
                    Phase::Idle
                } else {
                    Phase::Resetting
                };
                allocator::uncounted(|| mailbox.end_run(ending, next));
                if next == Phase::Idle {
                    continue;
                }
            }
            Order::Reset => {}
            Order::Exit => return,
        }
        if !engine.reset() {
            return;
        }
        mailbox.set_phase(Phase::Idle);
    }
}

struct MailboxHost {
    mailbox: Arc<Mailbox>,
    presence: Arc<Presence>,
}

impl Host for MailboxHost {
    fn write(&self, stream: Stream, bytes: &[u8]) {
        for piece in bytes.chunks(OUTPUT_PIECE) {
            if self.mailbox.write(stream, piece) == Backlog::Full {
                at_rest(|| self.mailbox.await_reader());
            }
        }
    }

    fn ask(&self, question: Question) -> CallId {
        self.mailbox.ask(question)
    }

    fn reply_to(&self, id: CallId) -> HostReply {
        at_rest(|| self.mailbox.reply_to(id))
    }

    fn withdraw(&self, id: CallId) {
        self.mailbox.withdraw(id);
    }

    fn tell(&self, notice: Notice) {
        self.mailbox.tell(notice);
    }

    fn abandon(&self, ending: Ending) {
        stuck::add_for_good();
        self.presence.excuse();
        self.mailbox.end_run(ending, Phase::Gone);
    }
}
