//! The shared session, and the named ones, which are counted and expire.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use snipbox::{Outcome, Sandbox, Session, Snippet, Status};

use crate::cli::failure::Failure;
use crate::cli::inputs::Inputs;

const CANCELLED: &str =
    "A cancelled call lost the session's state, so this code ran in a fresh session.";
const EXPIRED: &str =
    "The session was idle for too long and lost its state, so this code ran in a fresh session.";

/// How many ended sessions can still be told why they ended.
const LOSSES_KEPT: usize = 1024;

/// The lock is fair, so a session's calls run in the order that they came in.
pub type Queue = Arc<tokio::sync::Mutex<Slot>>;

/// A place for one session.
#[derive(Default)]
pub struct Slot {
    live: Option<Live>,
    /// Why the last session here ended, until a reply has said so.
    loss: Option<&'static str>,
}

struct Live {
    session: Session,
    runs: usize,
    idle_since: Instant,
}

impl Slot {
    /// Starts a session with the inputs, unless there is one.
    pub async fn open(&mut self, sandbox: &Sandbox, inputs: &Inputs) -> Result<(), Failure> {
        if self.live.is_some() {
            return Ok(());
        }
        let mut session = sandbox.session();
        let outcome = session.run_async(inputs.give_to(Snippet::new(""))).await?;
        if outcome.status() != Status::Ok {
            let cause = outcome.summary().trim_start_matches("Error: ");
            return Err(Failure::unavailable(format_args!(
                "the session did not start: {cause}"
            )));
        }
        self.live = Some(Live {
            session,
            runs: 0,
            idle_since: Instant::now(),
        });
        Ok(())
    }

    /// Runs `code` in the session that [`open`](Self::open) started. Also returns why an earlier
    /// one ended. Dropping the future stops the snippet, and ends the session.
    pub async fn run(&mut self, code: String) -> Result<(Outcome, Option<&'static str>), Failure> {
        let mut live = self.live.take().ok_or_else(Failure::bug)?;
        let loss = self.loss.replace(CANCELLED);
        live.runs += 1;
        let snippet = Snippet::new(code).filename(format!("<snippet-{}>", live.runs));
        let outcome = live.session.run_async(snippet).await;
        self.loss = None;
        let outcome = outcome?;
        live.idle_since = Instant::now();
        self.live = Some(live).filter(|_| !outcome.state_lost());
        Ok((outcome, loss))
    }

    pub fn reset(&mut self) {
        *self = Self::default();
    }
}

pub struct Sessions {
    shared: Queue,
    named: Mutex<Named>,
    pub max_named: usize,
    pub max_idle: Duration,
}

#[derive(Default)]
struct Named {
    queues: HashMap<String, Queue>,
    losses: VecDeque<(String, &'static str)>,
}

impl Sessions {
    pub fn new(max_named: usize, max_idle: Duration) -> Self {
        Self {
            shared: Queue::default(),
            named: Mutex::default(),
            max_named,
            max_idle,
        }
    }

    /// The queue of a session, which is made if need be. `None` if there is no room for it.
    pub fn find_or_add(&self, name: Option<&str>) -> Option<Queue> {
        let Some(name) = name else {
            return Some(Arc::clone(&self.shared));
        };
        let mut named = self.swept();
        if !named.queues.contains_key(name) {
            if named.queues.len() >= self.max_named {
                return None;
            }
            let slot = Slot {
                live: None,
                loss: named.take_loss(name),
            };
            named.queues.insert(name.to_owned(), Arc::new(slot.into()));
        }
        named.queues.get(name).cloned()
    }

    /// Forgets a session's state once its earlier calls have run.
    pub async fn reset(&self, name: Option<&str>) {
        let queue = name.map_or(Some(Arc::clone(&self.shared)), |name| {
            let mut named = self.swept();
            named.take_loss(name);
            named.queues.get(name).cloned()
        });
        if let Some(queue) = queue {
            queue.lock().await.reset();
        }
    }

    /// Frees the workers of idle sessions even while no call comes.
    pub async fn expire_for_ever(&self) -> ! {
        let period = (self.max_idle / 4).clamp(Duration::from_millis(50), Duration::from_secs(30));
        loop {
            tokio::time::sleep(period).await;
            drop(self.swept());
        }
    }

    /// The named sessions, without those that have ended or were idle for too long.
    fn swept(&self) -> MutexGuard<'_, Named> {
        let mut named = self.named.lock().unwrap_or_else(PoisonError::into_inner);
        let Named { queues, losses } = &mut *named;
        queues.retain(|name, queue| {
            // A call that runs or waits holds the queue too.
            let Some(slot) = Arc::get_mut(queue).map(tokio::sync::Mutex::get_mut) else {
                return true;
            };
            let loss = match &slot.live {
                Some(live) if live.idle_since.elapsed() < self.max_idle => return true,
                Some(_) => Some(EXPIRED),
                None => slot.loss,
            };
            losses.extend(loss.map(|loss| (name.clone(), loss)));
            false
        });
        losses.drain(..losses.len().saturating_sub(LOSSES_KEPT));
        named
    }
}

impl Named {
    fn take_loss(&mut self, name: &str) -> Option<&'static str> {
        let index = self.losses.iter().position(|(lost, _)| lost == name)?;
        self.losses.remove(index).map(|(_, loss)| loss)
    }
}
