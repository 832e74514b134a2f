//! The shared session, and the named ones, which are counted and expire.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use snipbox::{Outcome, Sandbox, Session, Snippet, Status};

use crate::cli::failure::Failure;
use crate::cli::inputs::Inputs;

const CANCELLED: &str = "A cancelled call lost the session's state and any files in its memory, so this code ran in a fresh session.";
const EXPIRED: &str =
    "The session was idle for too long and lost its state, so this code ran in a fresh session.";

/// How many ended sessions can still be told why they ended.
const MAX_LOSSES_KEPT: usize = 1024;

/// The lock is fair, so a session's calls run in the order that they came in.
pub type SharedSlot = Arc<tokio::sync::Mutex<SessionSlot>>;

/// Holds one session name's state, across the sessions that end and restart under it.
#[derive(Default)]
pub struct SessionSlot {
    active: Option<ActiveSession>,
    /// Why the last session here ended, until a reply has said so.
    loss: Option<&'static str>,
}

struct ActiveSession {
    session: Session,
    runs: usize,
    idle_since: Instant,
    /// Its last call was dropped, so no outcome has said whether it kept its state.
    was_cancelled: bool,
}

impl SessionSlot {
    /// Starts a session with the inputs, unless there is one.
    pub async fn open(&mut self, sandbox: &Sandbox, inputs: &Inputs) -> Result<(), Failure> {
        if let Some(active) = self.active.as_mut().filter(|it| it.was_cancelled) {
            let probe = Snippet::new("").filename("<inputs>");
            match active.session.run_async(probe).await?.state_lost() {
                true => (self.active, self.loss) = (None, Some(CANCELLED)),
                false => active.was_cancelled = false,
            }
        }
        if self.active.is_some() {
            return Ok(());
        }
        let mut session = sandbox.session();
        // Unnamed, it would take `<snippet-1>` from the model's first call.
        let snippet = Snippet::new("").filename("<inputs>");
        let outcome = session.run_async(inputs.give_to(snippet)).await?;
        if outcome.status() != Status::Ok {
            let cause = outcome.summary().trim_start_matches("Error: ");
            return Err(Failure::unavailable(format_args!(
                "the session did not start: {cause}"
            )));
        }
        self.active = Some(ActiveSession {
            session,
            runs: 0,
            was_cancelled: false,
            idle_since: Instant::now(),
        });
        Ok(())
    }

    /// Runs `code` in the session that [`open`](Self::open) started. Also returns why an earlier
    /// one ended. Dropping the future stops the snippet.
    pub async fn run(&mut self, code: String) -> Result<(Outcome, Option<&'static str>), Failure> {
        let active = self.active.as_mut().ok_or_else(Failure::bug)?;
        active.runs += 1;
        (active.was_cancelled, active.idle_since) = (true, Instant::now());
        let snippet = Snippet::new(code).filename(format!("<snippet-{}>", active.runs));
        let outcome = active.session.run_async(snippet).await?;
        (active.was_cancelled, active.idle_since) = (false, Instant::now());
        self.active.take_if(|_| outcome.state_lost());
        Ok((outcome, self.loss.take()))
    }

    pub fn reset(&mut self) {
        *self = Self::default();
    }
}

pub struct Sessions {
    shared: SharedSlot,
    named: Mutex<Named>,
    pub max_named: usize,
    pub max_idle: Duration,
}

#[derive(Default)]
struct Named {
    slots: HashMap<String, SharedSlot>,
    losses: VecDeque<(String, &'static str)>,
}

impl Sessions {
    pub fn new(max_named: usize, max_idle: Duration) -> Self {
        Self {
            shared: SharedSlot::default(),
            named: Mutex::default(),
            max_named,
            max_idle,
        }
    }

    /// A session's slot, which is made if need be. `None` at `max_named`.
    pub fn find_or_add(&self, name: Option<&str>) -> Option<SharedSlot> {
        let Some(name) = name else {
            return Some(Arc::clone(&self.shared));
        };
        let mut named = self.lock_and_expire();
        if !named.slots.contains_key(name) {
            if named.slots.len() >= self.max_named {
                return None;
            }
            let slot = SessionSlot {
                active: None,
                loss: named.take_loss(name),
            };
            named.slots.insert(name.to_owned(), Arc::new(slot.into()));
        }
        named.slots.get(name).cloned()
    }

    /// Forgets a session's state once its earlier calls have run.
    pub async fn reset(&self, name: Option<&str>) {
        let slot = name.map_or(Some(Arc::clone(&self.shared)), |name| {
            let mut named = self.lock_and_expire();
            named.take_loss(name);
            named.slots.get(name).cloned()
        });
        if let Some(slot) = slot {
            slot.lock().await.reset();
        }
    }

    /// Frees the workers of idle sessions even while no call comes.
    pub async fn expire_periodically(&self) -> ! {
        let period = (self.max_idle / 4).clamp(Duration::from_millis(50), Duration::from_secs(30));
        loop {
            tokio::time::sleep(period).await;
            drop(self.lock_and_expire());
        }
    }

    /// The named sessions, without those that have ended or were idle for too long.
    fn lock_and_expire(&self) -> MutexGuard<'_, Named> {
        let mut named = self.named.lock().unwrap_or_else(PoisonError::into_inner);
        let Named { slots, losses } = &mut *named;
        slots.retain(|name, slot| {
            // A call that runs or waits holds the `Arc` too.
            let Some(slot) = Arc::get_mut(slot).map(tokio::sync::Mutex::get_mut) else {
                return true;
            };
            let loss = match &slot.active {
                Some(active) if active.idle_since.elapsed() < self.max_idle => return true,
                Some(_) => Some(EXPIRED),
                None => slot.loss,
            };
            losses.extend(loss.map(|loss| (name.clone(), loss)));
            false
        });
        losses.drain(..losses.len().saturating_sub(MAX_LOSSES_KEPT));
        named
    }
}

impl Named {
    fn take_loss(&mut self, name: &str) -> Option<&'static str> {
        let index = self.losses.iter().position(|(lost, _)| lost == name)?;
        self.losses.remove(index).map(|(_, loss)| loss)
    }
}
