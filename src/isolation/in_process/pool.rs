//! The warm engines of this process. Any sandbox can use any of them, so a new sandbox is cheap.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::engine_thread::EngineThread;
use super::mailbox::Phase;
use crate::allowlist::Grants;
use crate::cancel::CancelHandle;
use crate::config::Limits;
use crate::error::Error;
use crate::forks::PerProcess;
use crate::interpreter::Stack;

const MAX_IDLE: usize = 32;
/// Waiting for an engine to undo its last run is nearly always quicker than booting one.
const RESET_WAIT: Duration = Duration::from_secs(1);

static IDLE: PerProcess<Mutex<Vec<EngineThread>>> = PerProcess::new();

fn idle() -> MutexGuard<'static, Vec<EngineThread>> {
    IDLE.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// `None` if `cancel` fired first.
pub(super) fn take(
    grants: &Arc<Grants>,
    limits: Limits,
    cancel: &CancelHandle,
) -> Result<Option<EngineThread>, Error> {
    while let Some(thread) = take_fitting(Stack::new(&limits)) {
        if thread.mailbox.wait_while(Phase::Resetting, RESET_WAIT) == Phase::Idle {
            return Ok(Some(thread));
        } else if cancel.is_cancelled() {
            return Ok(None);
        }
    }
    // Any engine that is left has too small a stack. The new one takes its place.
    drop(idle().pop());
    EngineThread::spawn(grants, limits, cancel)
}

/// An engine that is ready within `timeout`. Never boots one.
pub(super) fn take_warm(limits: &Limits, timeout: Duration) -> Option<EngineThread> {
    let thread = take_fitting(Stack::new(limits))?;
    match thread.mailbox.wait_while(Phase::Resetting, timeout) {
        Phase::Idle => return Some(thread),
        Phase::Resetting => give_back(thread),
        Phase::Running | Phase::Dead => {}
    }
    None
}

/// Prefers an engine that has finished its reset, and then the last used, whose caches are warmest.
fn take_fitting(stack: Stack) -> Option<EngineThread> {
    let mut idle = idle();
    let fits = |thread: &EngineThread| thread.stack.covers(stack);
    let is_ready =
        |thread: &EngineThread| fits(thread) && thread.mailbox.phase() != Phase::Resetting;
    let ready = idle.iter().rposition(is_ready);
    let index = ready.or_else(|| idle.iter().rposition(fits))?;
    Some(idle.remove(index))
}

pub(super) fn give_back(thread: EngineThread) {
    let mut idle = idle();
    if idle.len() == MAX_IDLE {
        idle.remove(0);
    }
    idle.push(thread);
}
