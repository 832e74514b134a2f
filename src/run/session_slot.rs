//! Where a session's worker waits between runs.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::Error;
use crate::forks::ProcessLocal;
use crate::isolation::Worker;
use crate::workspace::OpenFiles;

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

pub struct SessionSlot {
    /// Shared with the session's run.
    state: ProcessLocal<Arc<Mutex<State>>>,
    /// How many snippets the session was given.
    runs: u64,
    is_used: bool,
}

#[derive(Default)]
struct State {
    worker: Option<SessionWorker>,
    is_leased: bool,
    /// A run has started on the session's worker and has not given it back.
    is_state_at_risk: bool,
    loss: Loss,
}

/// Whether the session's variables were lost.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Loss {
    #[default]
    None,
    Unreported,
    /// The last outcome says so.
    Reported,
}

/// One run's use of the slot, until it is dropped.
pub struct SessionLease {
    state: Arc<Mutex<State>>,
    /// Which of the session's snippets this is, from 1.
    pub number: u64,
    is_snippet: bool,
}

impl SessionSlot {
    pub fn new() -> Self {
        Self {
            state: ProcessLocal::new(Arc::default()),
            runs: 0,
            is_used: false,
        }
    }

    /// A run that is no snippet, but moves a file, takes no number and reports no loss.
    pub fn lease(&mut self, is_snippet: bool) -> Result<SessionLease, Error> {
        let Some(shared) = self.state.get() else {
            // The worker stays with the parent of this fork.
            self.replace_state(None, self.is_used);
            return self.lease(is_snippet);
        };
        let mut state = lock(shared);
        if std::mem::replace(&mut state.is_leased, true) {
            return Err(Error::SessionBusy);
        }
        if state.loss == Loss::Reported {
            state.loss = Loss::None;
        }
        self.runs += u64::from(is_snippet);
        self.is_used = true;
        Ok(SessionLease {
            state: shared.clone(),
            number: self.runs,
            is_snippet,
        })
    }

    /// Frees the session from a run whose outcome nobody will see, without waiting for that run to
    /// stop. The variables are lost unless the worker is in the slot now.
    #[cfg(feature = "tokio")]
    pub fn abandon_run(&mut self) {
        if let Some(old) = self
            .state
            .get()
            .map(|state| std::mem::take(&mut *lock(state)))
        {
            self.replace_state(old.worker, old.is_state_at_risk || old.loss != Loss::None);
        }
    }

    fn replace_state(&mut self, worker: Option<SessionWorker>, is_lost: bool) {
        let loss = if is_lost {
            Loss::Unreported
        } else {
            Loss::None
        };
        self.state = ProcessLocal::new(Arc::new(Mutex::new(State {
            worker,
            loss,
            ..State::default()
        })));
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SessionLease {
    /// The worker of the session's earlier runs, if there is one.
    pub fn take_worker(&self) -> Option<SessionWorker> {
        let mut state = lock(&self.state);
        state.is_state_at_risk = state.worker.is_some();
        state.worker.take()
    }

    /// From here on the variables are lost, unless the worker is given back.
    pub fn begin(&self) {
        lock(&self.state).is_state_at_risk = true;
    }

    pub fn give_back(&self, worker: SessionWorker) {
        let mut state = lock(&self.state);
        (state.worker, state.is_state_at_risk) = (Some(worker), false);
    }

    /// Whether the variables were lost since the session's last outcome.
    pub fn end(self) -> bool {
        if !self.is_snippet {
            return false;
        }
        let mut state = lock(&self.state);
        if std::mem::take(&mut state.is_state_at_risk) || state.loss == Loss::Unreported {
            state.loss = Loss::Reported;
        }
        state.loss == Loss::Reported
    }
}

impl Drop for SessionLease {
    fn drop(&mut self) {
        let mut state = lock(&self.state);
        state.is_leased = false;
        if std::mem::take(&mut state.is_state_at_risk) {
            state.loss = Loss::Unreported;
        }
    }
}
