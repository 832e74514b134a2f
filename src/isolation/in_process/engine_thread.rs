//! A thread that owns one engine and does what its mailbox says.

use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::mailbox::{Mailbox, Order, Phase};
use super::priority::{self, ThreadId};
use super::stuck;
use crate::allocator;
use crate::allowlist::{Grants, Limits};
use crate::error::Error;
use crate::interpreter::{Engine, Host, Interrupter, Stack};
use crate::outcome::Stream;
use crate::request::{CallId, Ending, HostReply, Lifetime, Question};

/// The caller's handle. Dropping it ends the thread.
pub(super) struct EngineThread {
    pub mailbox: Arc<Mailbox>,
    pub interrupter: Interrupter,
    pub stack: Stack,
    id: ThreadId,
}

impl EngineThread {
    pub fn spawn(grants: &Arc<Grants>, limits: Limits) -> Result<Self, Error> {
        let (mailbox, stack) = (Arc::<Mailbox>::default(), Stack::new(&limits));
        let (report, booted) = mpsc::channel();
        let (grants, engine_side) = (grants.clone(), mailbox.clone());
        let spawned = stack.spawn(move || match Engine::boot(&grants, limits) {
            Ok(mut engine) => {
                let _ = report.send(Ok((engine.interrupter(), priority::current_thread())));
                serve(&mut engine, &engine_side);
                engine_side.set_phase(Phase::Gone);
            }
            Err(reason) => drop(report.send(Err(reason))),
        });
        let booted = spawned
            .map_err(|error| {
                format!(
                    "its thread could not be made ({error}); a lower max_memory needs less stack"
                )
            })
            .and_then(|()| booted.recv().map_err(|_| "its thread ended".to_owned())?);
        let (interrupter, id) = booted.map_err(|reason| Error::Interpreter { reason })?;
        Ok(Self {
            mailbox,
            interrupter,
            stack,
            id,
        })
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

    /// Leaves the thread to its native call, and ends it if that ever returns.
    pub fn give_up(self) {
        stuck::add();
        priority::lower(self.id);
        let minder = std::thread::Builder::new().name("snipbox-minder".to_owned());
        // If no minder can start, the thread stays counted.
        let _ = minder.spawn(move || {
            // Each attempt makes every interpreter in the process look up, so they are rare.
            while !self.stop_within(Duration::ZERO) {
                std::thread::sleep(Duration::from_millis(50));
            }
            stuck::remove();
        });
    }
}

impl Drop for EngineThread {
    fn drop(&mut self) {
        self.mailbox.send(Order::Exit);
    }
}

fn serve(engine: &mut Engine, mailbox: &Arc<Mailbox>) {
    let host: Rc<dyn Host> = Rc::new(MailboxHost(mailbox.clone()));
    loop {
        match mailbox.next_order() {
            Order::Run {
                request,
                grants,
                lifetime,
            } => {
                engine.adopt(&grants, request.limits);
                let ending = engine.run(request, host.clone());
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

struct MailboxHost(Arc<Mailbox>);

impl Host for MailboxHost {
    fn write(&self, stream: Stream, text: &str) {
        self.0.write(stream, text);
    }

    fn ask(&self, question: Question) -> CallId {
        self.0.ask(question)
    }

    fn reply_to(&self, id: CallId) -> HostReply {
        self.0.reply_to(id)
    }

    fn abandon(&self, ending: Ending) {
        stuck::add();
        self.0.end_run(ending, Phase::Gone);
    }
}
