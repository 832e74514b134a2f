//! Where a session's worker waits between runs.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::Error;
use crate::isolation::Worker;

/// Shared by a session and its run.
#[derive(Clone, Default)]
pub struct Seat(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    worker: Option<Box<dyn Worker>>,
    /// How many snippets the session was given.
    runs: u64,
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
    seat: Seat,
    /// Which of the session's snippets this is, from 1.
    pub number: u64,
}

impl Seat {
    pub fn take_turn(&self) -> Result<Turn, Error> {
        let mut state = self.state();
        if std::mem::replace(&mut state.is_taken, true) {
            return Err(Error::SessionBusy);
        }
        if state.loss == Loss::Told {
            state.loss = Loss::None;
        }
        state.runs += 1;
        Ok(Turn {
            seat: self.clone(),
            number: state.runs,
        })
    }

    /// Leaves the last run, whose outcome nobody will see, with a seat that is no longer the
    /// session's. The variables are lost unless they are in the seat now.
    #[cfg(feature = "tokio")]
    pub fn disown_run(&mut self) {
        let old = std::mem::take(&mut *self.state());
        let is_lost = old.is_lent || old.loss != Loss::None;
        *self = Self(Arc::new(Mutex::new(State {
            worker: old.worker,
            runs: old.runs,
            loss: if is_lost { Loss::Untold } else { Loss::None },
            ..State::default()
        })));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Turn {
    /// The worker of the session's earlier runs, if there is one.
    pub fn worker(&self) -> Option<Box<dyn Worker>> {
        let mut state = self.seat.state();
        state.is_lent = state.worker.is_some();
        state.worker.take()
    }

    /// From here on the variables are lost, unless the worker is given back.
    pub fn begin(&self) {
        self.seat.state().is_lent = true;
    }

    pub fn give_back(&self, worker: Box<dyn Worker>) {
        let mut state = self.seat.state();
        (state.worker, state.is_lent) = (Some(worker), false);
    }

    /// Whether the variables were lost since the session's last outcome.
    pub fn end(self) -> bool {
        let mut state = self.seat.state();
        if std::mem::take(&mut state.is_lent) || state.loss == Loss::Untold {
            state.loss = Loss::Told;
        }
        state.loss == Loss::Told
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut state = self.seat.state();
        state.is_taken = false;
        if std::mem::take(&mut state.is_lent) {
            state.loss = Loss::Untold;
        }
    }
}
