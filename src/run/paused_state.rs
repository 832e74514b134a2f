//! Where a paused run waits: in its worker, or as data.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::active::ActiveRun;
use super::durable;
use super::end_reason::EndReason;
use super::idle::WorkerHolder;
use super::recording::TurnRecord;
use super::sandbox_state::SandboxState;
use super::saved::{self, Saved};
use super::session_slot::SessionLease;
use crate::forks::OwnerProcess;

pub enum Place {
    InWorker(Box<ActiveRun>),
    Saved(Box<Saved>),
}

/// Dropping it ends a session's run at its call, and frees the session.
pub struct PausedState {
    shared: Arc<Shared>,
    pub session: Option<SessionLease>,
    pub sandbox: Arc<SandboxState>,
}

/// Shared with the runs that wait for a worker.
struct Shared {
    /// `None` once it has been resumed.
    place: Mutex<Option<Place>>,
    /// After a `fork` the worker is the parent's: the child may save the run, but not use or drop it.
    owner: OwnerProcess,
}

impl PausedState {
    pub fn new(place: Place, session: Option<SessionLease>, sandbox: Arc<SandboxState>) -> Self {
        let may_release = matches!(place, Place::InWorker(_)) && session.is_some();
        let shared = Arc::new(Shared {
            place: Mutex::new(Some(place)),
            owner: OwnerProcess::this_process(),
        });
        if may_release {
            sandbox.pool.idle.add(&shared);
        }
        Self {
            shared,
            session,
            sandbox,
        }
    }

    /// Gives up the worker.
    pub fn dump(&self) -> Vec<u8> {
        self.shared.save();
        let Some(Place::Saved(saved)) = &*self.shared.lock() else {
            return Vec::new();
        };
        let with_session = self.session.as_ref().and_then(|it| it.dump(saved));
        with_session.unwrap_or_else(|| saved::to_bytes(None, Some(saved)))
    }

    pub fn take(&self) -> Option<Place> {
        if !self.shared.owner.is_this_process() {
            self.shared.save();
        }
        self.shared.lock().take()
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Option<Place>> {
        self.place.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns whether there was a worker to give up.
    fn save(&self) -> bool {
        let mut place = self.lock();
        let Some(Place::InWorker(active)) = &mut *place else {
            return false;
        };
        let Some(saved) = active.save() else {
            return false;
        };
        let in_worker = place.replace(Place::Saved(Box::new(saved)));
        drop(place);
        if !self.owner.is_this_process() {
            std::mem::forget(in_worker);
        }
        true
    }
}

impl WorkerHolder for Shared {
    fn release_worker(&self) -> bool {
        let can_reopen =
            matches!(&*self.lock(), Some(Place::InWorker(it)) if it.can_reopen_files());
        can_reopen && self.save()
    }
}

impl Drop for PausedState {
    fn drop(&mut self) {
        let place = self.take();
        let Some(session) = self.session.as_ref().filter(|it| it.is_in_this_process()) else {
            return;
        };
        let record = match place {
            Some(Place::InWorker(mut active)) => {
                let record = active.take_turn(None);
                // It still flushes its files.
                active.finish(EndReason::Cancelled);
                record
            }
            Some(Place::Saved(saved)) => Some(TurnRecord::abandoned(*saved)),
            None => None,
        };
        durable::add_dropped_turn(session, record, &self.sandbox.limits);
    }
}
