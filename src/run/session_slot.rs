//! Where a session's worker waits between runs, and a durable session's history.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::idle::{IdleWorkers, WorkerHolder};
use super::saved::{self, History, Saved};
use crate::error::Error;
use crate::forks::ProcessLocal;
use crate::isolation::Worker;
use crate::workspace::OpenFiles;

/// How long a run may take to let go of its session, once nobody waits for its outcome.
const RELEASE_TIME: Duration = Duration::from_secs(30);

/// A worker, with the files of the host that its snippets have left open.
pub struct SessionWorker {
    pub worker: Box<dyn Worker>,
    pub open_files: OpenFiles,
}

impl From<Box<dyn Worker>> for SessionWorker {
    fn from(worker: Box<dyn Worker>) -> Self {
        let open_files = OpenFiles::default();
        Self { worker, open_files }
    }
}

pub struct SessionSlot(Arc<Shared>);

/// Shared with the session's run.
struct Shared {
    state: ProcessLocal<Mutex<State>>,
    released: Condvar,
    /// How many snippets the session was given.
    snippets: AtomicU64,
    is_used: AtomicBool,
    durable: Option<(Mutex<History>, Arc<IdleWorkers>)>,
}

#[derive(Default)]
struct State {
    worker: Option<SessionWorker>,
    is_leased: bool,
    /// Nobody waits for the run that has the lease, and it is being dropped.
    is_abandoned: bool,
    /// A run has started on the session's worker and has not given it back. In a durable session:
    /// the worker has done what the history lacks.
    is_state_at_risk: bool,
    /// The session's variables were lost, and no outcome has said so yet.
    is_lost: bool,
}

/// One run's use of the slot, until it is dropped.
pub struct SessionLease {
    shared: Arc<Shared>,
    /// Which of the session's snippets this is, from 1.
    pub number: u64,
    is_snippet: bool,
}

impl SessionSlot {
    pub fn new() -> Self {
        Self::with(None, 0, false)
    }

    pub fn durable(history: History, idle: Arc<IdleWorkers>) -> Self {
        let (snippets, is_lost) = (history.snippets, history.is_lost);
        Self::with(Some((Mutex::new(history), idle)), snippets, is_lost)
    }

    fn with(
        durable: Option<(Mutex<History>, Arc<IdleWorkers>)>,
        snippets: u64,
        is_lost: bool,
    ) -> Self {
        Self(Arc::new(Shared {
            state: ProcessLocal::new(Mutex::new(State {
                is_lost,
                ..State::default()
            })),
            released: Condvar::new(),
            snippets: snippets.into(),
            is_used: is_lost.into(),
            durable,
        }))
    }

    pub fn is_durable(&self) -> bool {
        self.0.durable.is_some()
    }

    pub fn reset(&mut self) {
        *self = match &self.0.durable {
            Some((_, idle)) => Self::durable(History::default(), idle.clone()),
            None => Self::new(),
        };
    }

    /// After a `fork` the worker stays with the parent. A durable session can rebuild its state.
    fn renew_if_forked(&mut self) {
        if self.0.state.get().is_some() {
            return;
        }
        let snippets = self.0.snippets.load(Ordering::Relaxed);
        let (mut durable, mut is_lost) = (None, self.0.is_used.load(Ordering::Relaxed));
        if let Some((history, idle)) = &self.0.durable {
            let history = history.try_lock().map(|it| it.clone()).ok();
            is_lost = history.as_ref().is_none_or(|it| it.is_lost);
            durable = Some((Mutex::new(history.unwrap_or_default()), idle.clone()));
        }
        *self = Self::with(durable, snippets, is_lost);
    }

    /// The state, unless a run is using it.
    fn free_state(&self) -> Result<MutexGuard<'_, State>, Error> {
        let state = self.0.state().ok_or(Error::Forked)?;
        let waited =
            (self.0.released).wait_timeout_while(state, RELEASE_TIME, |it| it.is_abandoned);
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        match state.is_leased {
            true => Err(Error::SessionBusy),
            false => Ok(state),
        }
    }

    /// A run that is no snippet, but moves a file, takes no number and reports no loss.
    pub fn lease(&mut self, is_snippet: bool) -> Result<SessionLease, Error> {
        self.renew_if_forked();
        self.free_state()?.is_leased = true;
        self.0.is_used.store(true, Ordering::Relaxed);
        let before = self
            .0
            .snippets
            .fetch_add(is_snippet.into(), Ordering::Relaxed);
        Ok(SessionLease {
            shared: self.0.clone(),
            number: before.saturating_add(1),
            is_snippet,
        })
    }

    /// For the run that a loaded session was paused in, which has been counted.
    pub fn lease_to_paused(self) -> SessionLease {
        self.0.state().iter_mut().for_each(|it| it.is_leased = true);
        SessionLease {
            number: self.0.snippets.load(Ordering::Relaxed),
            shared: self.0,
            is_snippet: true,
        }
    }

    pub fn dump(&mut self) -> Result<Vec<u8>, Error> {
        self.renew_if_forked();
        let _state = self.free_state()?;
        self.0.dump(None).ok_or(Error::Unsupported {
            what: "dump",
            reason: "this session keeps no journal; start a durable one",
        })
    }

    /// Whether its next use would first wait for a dropped run to stop.
    pub fn is_stopping(&self) -> bool {
        self.0.state().is_some_and(|state| state.is_abandoned)
    }

    /// Says that the session's run is being dropped on another thread. Its next use waits for that.
    #[cfg(feature = "tokio")]
    pub fn abandon_run(&mut self) {
        if let Some(mut state) = self.0.state() {
            state.is_abandoned = state.is_leased;
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    /// `None` in a forked child.
    fn state(&self) -> Option<MutexGuard<'_, State>> {
        self.state.get().map(lock)
    }

    fn history(&self) -> Option<MutexGuard<'_, History>> {
        self.durable.as_ref().map(|(history, _)| lock(history))
    }

    fn dump(&self, paused: Option<&Saved>) -> Option<Vec<u8>> {
        let mut history = self.history()?;
        history.snippets = self.snippets.load(Ordering::Relaxed);
        Some(saved::to_bytes(Some(&history), paused))
    }
}

impl WorkerHolder for Shared {
    fn release_worker(&self) -> bool {
        let state = self.state().filter(|state| !state.is_leased);
        let can_reopen = |it: &mut SessionWorker| it.open_files.can_reopen();
        let worker = state.and_then(|mut state| state.worker.take_if(can_reopen));
        worker.is_some()
    }
}

impl SessionLease {
    /// Another handle to the session.
    pub fn slot(&self) -> SessionSlot {
        SessionSlot(self.shared.clone())
    }

    /// `None` unless the session is durable.
    pub fn history(&self) -> Option<MutexGuard<'_, History>> {
        self.shared.history()
    }

    pub fn dump(&self, paused: &Saved) -> Option<Vec<u8>> {
        self.shared.dump(Some(paused))
    }

    pub fn is_in_this_process(&self) -> bool {
        self.shared.state.get().is_some()
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> Option<T> {
        self.shared.state().map(|mut state| change(&mut state))
    }

    /// The worker of the session's earlier runs, if there is one.
    pub fn take_worker(&self) -> Option<SessionWorker> {
        self.update(|state| {
            state.is_state_at_risk = state.worker.is_some();
            state.worker.take()
        })?
    }

    /// Says that the run is being dropped on another thread.
    pub fn abandon(&self) {
        self.update(|state| state.is_abandoned = true);
    }

    /// From here on the variables are lost, unless the worker is given back.
    pub fn begin(&self) {
        self.update(|state| state.is_state_at_risk = true);
    }

    /// Says that a durable session's history has all that its worker has done.
    pub fn mark_journalled(&self) {
        if self.shared.durable.is_some() {
            self.update(|state| state.is_state_at_risk = false);
        }
    }

    /// A durable session drops a worker that is ahead of its history.
    pub fn give_back(&self, worker: SessionWorker) {
        let is_durable = self.shared.durable.is_some();
        let refused = self.update(|state| match state.is_state_at_risk && is_durable {
            true => Some(worker),
            false => {
                state.is_state_at_risk = false;
                state.worker.replace(worker)
            }
        });
        drop(refused);
    }

    pub fn forget_history(&self) {
        if let Some(mut history) = self.history() {
            *history = History::default();
            history.is_lost = true;
        }
        self.update(|state| state.is_lost = true);
    }

    /// Whether the variables were lost since the session's last outcome.
    pub fn end(self) -> bool {
        if !self.is_snippet {
            return false;
        }
        self.note_loss();
        self.history().iter_mut().for_each(|it| it.is_lost = false);
        self.update(|state| std::mem::take(&mut state.is_lost)) == Some(true)
    }

    fn note_loss(&self) {
        self.update(|state| {
            let is_at_risk = std::mem::take(&mut state.is_state_at_risk);
            state.is_lost |= is_at_risk && self.shared.durable.is_none();
        });
    }
}

impl Drop for SessionLease {
    fn drop(&mut self) {
        self.note_loss();
        let has_worker = self.update(|state| {
            (state.is_leased, state.is_abandoned) = (false, false);
            self.shared.released.notify_all();
            state.worker.is_some()
        });
        if let (Some(true), Some((_, idle))) = (has_worker, &self.shared.durable) {
            idle.add(&self.shared);
        }
    }
}
