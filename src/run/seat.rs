//! Where a session's worker waits between runs.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::Error;
use crate::forks::Local;
use crate::isolation::Worker;
use crate::workspace::OpenFiles;

/// A worker, with the files of the host that its snippets have left open.
pub struct Occupant {
    pub worker: Box<dyn Worker>,
    pub open_files: OpenFiles,
}

impl From<Box<dyn Worker>> for Occupant {
    fn from(worker: Box<dyn Worker>) -> Self {
        let open_files = OpenFiles::default();
        Self { worker, open_files }
    }
}

pub struct Seat {
    /// Shared with the session's run.
    state: Local<Arc<Mutex<State>>>,
    /// How many snippets the session was given.
    runs: u64,
}

#[derive(Default)]
struct State {
    worker: Option<Occupant>,
    is_taken: bool,
    /// A run has had the variables and not given them back.
    is_lent: bool,
    loss: Loss,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Loss {
    #[default]
    None,
    Untold,
    /// The last outcome says so.
    Told,
}

/// One run's use of the seat, until it is dropped.
pub struct Turn {
    state: Arc<Mutex<State>>,
    /// Which of the session's snippets this is, from 1.
    pub number: u64,
}

impl Seat {
    pub fn new() -> Self {
        Self {
            state: Local::new(Arc::default()),
            runs: 0,
        }
    }

    pub fn take_turn(&mut self) -> Result<Turn, Error> {
        let Some(shared) = self.state.get() else {
            // The worker stays with the parent of this fork.
            self.start_anew(None, self.runs > 0);
            return self.take_turn();
        };
        let mut state = lock(shared);
        if std::mem::replace(&mut state.is_taken, true) {
            return Err(Error::SessionBusy);
        }
        if state.loss == Loss::Told {
            state.loss = Loss::None;
        }
        self.runs += 1;
        Ok(Turn {
            state: shared.clone(),
            number: self.runs,
        })
    }

    /// Leaves the last run, whose outcome nobody will see, with a seat that is no longer the
    /// session's. The variables are lost unless they are in the seat now.
    #[cfg(feature = "tokio")]
    pub fn disown_run(&mut self) {
        if let Some(old) = self
            .state
            .get()
            .map(|state| std::mem::take(&mut *lock(state)))
        {
            self.start_anew(old.worker, old.is_lent || old.loss != Loss::None);
        }
    }

    fn start_anew(&mut self, worker: Option<Occupant>, is_lost: bool) {
        let loss = if is_lost { Loss::Untold } else { Loss::None };
        self.state = Local::new(Arc::new(Mutex::new(State {
            worker,
            loss,
            ..State::default()
        })));
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Turn {
    /// The worker of the session's earlier runs, if there is one.
    pub fn worker(&self) -> Option<Occupant> {
        let mut state = lock(&self.state);
        state.is_lent = state.worker.is_some();
        state.worker.take()
    }

    /// From here on the variables are lost, unless the worker is given back.
    pub fn begin(&self) {
        lock(&self.state).is_lent = true;
    }

    pub fn give_back(&self, worker: Occupant) {
        let mut state = lock(&self.state);
        (state.worker, state.is_lent) = (Some(worker), false);
    }

    /// Whether the variables were lost since the session's last outcome.
    pub fn end(self) -> bool {
        let mut state = lock(&self.state);
        if std::mem::take(&mut state.is_lent) || state.loss == Loss::Untold {
            state.loss = Loss::Told;
        }
        state.loss == Loss::Told
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut state = lock(&self.state);
        state.is_taken = false;
        if std::mem::take(&mut state.is_lent) {
            state.loss = Loss::Untold;
        }
    }
}
