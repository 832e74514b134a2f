//! Dropping a run stops its snippet, and gives a session its worker back.

use std::mem;
use std::task::Poll;

use super::end_reason::EndReason;
use super::session_slot::SessionLease;
use super::wait::Wait;
use super::{Run, Stage, threads};

impl Drop for Run {
    fn drop(&mut self) {
        let mut stage = mem::replace(&mut self.stage, Stage::Over);
        if !self.owner.is_this_process() {
            return mem::forget((stage, self.session.take()));
        }
        self.journal_dropped(&mut stage);
        // A caller who polls must not be blocked.
        if self.timer.is_some() && matches!(stage, Stage::Active(_) | Stage::Finishing(_)) {
            let (session, sandbox) = (self.session.take(), self.sandbox.clone());
            session.iter().for_each(SessionLease::abandon);
            threads::spawn_detached(move || {
                stop(stage, session.as_ref());
                // The worker goes before its backend and workspace.
                drop((session, sandbox));
            });
        } else {
            stop(stage, self.session.as_ref());
        }
    }
}

fn stop(stage: Stage, session: Option<&SessionLease>) {
    let finished = match (stage, session) {
        (Stage::Active(mut active), None) => return drop(active.stop()),
        (Stage::Active(active), Some(_)) => Some(active.finish(EndReason::Cancelled)),
        (Stage::Finishing(mut finishing), Some(_)) => loop {
            if let Poll::Ready(finished) = Wait::Block.poll(&mut finishing) {
                break finished;
            }
        },
        _ => None,
    };
    if let (Some(session), Some(worker)) = (session, finished.and_then(|it| it.worker)) {
        session.give_back(worker);
    }
}
