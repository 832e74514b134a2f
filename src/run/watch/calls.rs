//! A snippet's open host calls, and their answers.

use std::time::{Duration, Instant};

use super::{Watch, broke_protocol};
use crate::cancel::CancelHandle;
use crate::outcome::Limit;
use crate::request::{CallId, HostCall, HostReply};
use crate::run::capture::Capture;
use crate::run::functions::{Answer, HostError};
use crate::run::progress::{Call, Progress};
use crate::run::verdict::Verdict;
use crate::value::Value;

/// How many calls may wait for their answers at once.
pub const MAX_OPEN_CALLS: usize = 256;

/// How long a snippet may take to unwind once a host function has ended it.
const UNWIND_TIME: Duration = Duration::from_secs(1);

pub struct OpenCall {
    pub id: CallId,
    /// Which of the run's calls it is, from 0. Unlike `id`, that is the same in a replay.
    pub number: u64,
    function: String,
    cost: u64,
    pub is_awaited: bool,
    /// Set if the call is no event: it pauses the run, or was made before a pause.
    pub kept: Option<HostCall>,
}

impl Watch {
    pub(super) fn open_call(
        &mut self,
        id: CallId,
        call: HostCall,
        capture: &mut Capture,
    ) -> Result<(), Verdict> {
        if self.is_open(id) {
            return Err(broke_protocol("gave two calls one number"));
        } else if self.open_calls.len() == MAX_OPEN_CALLS {
            let message =
                format!("{MAX_OPEN_CALLS} host calls are open already; make fewer at once");
            self.worker.reply(id, HostError::from(message).into_reply());
            return Ok(());
        } else if self.limits.max_host_calls == Some(self.calls_made) {
            return Err(Verdict::limit(Limit::MaxHostCalls));
        }
        let cost = call.cost();
        if self
            .open_calls
            .iter()
            .fold(cost, |sum, open| sum + open.cost)
            > self.limits.max_memory
        {
            return Err(Verdict::limit(Limit::MaxMemory));
        }
        let mut open = OpenCall {
            id,
            number: self.calls_made,
            function: call.name.clone(),
            cost,
            is_awaited: self.awaitable.contains(&call.name),
            kept: None,
        };
        match self.record_call(&call)? {
            true => capture
                .events
                .push_back(Progress::Call(Call::new(id, call))),
            false => open.kept = Some(call),
        }
        self.calls_made += 1;
        self.open_calls.push(open);
        Ok(())
    }

    pub(super) fn is_open(&self, id: CallId) -> bool {
        self.open_calls.iter().any(|open| open.id == id)
    }

    /// Returns whether the call was open.
    pub fn answer(
        &mut self,
        id: CallId,
        answer: Result<Answer, HostError>,
        cancel: &CancelHandle,
        capture: &mut Capture,
    ) -> bool {
        let Some(call) = self.close_call(id) else {
            return false;
        };
        let reply = match answer {
            Ok(Answer::Finish(value)) => {
                let name = call.function;
                self.finish = Some(Verdict::FinishedBy { name, value });
                self.deadline = self.deadline.min(Instant::now() + UNWIND_TIME);
                let calls = self.open_calls.iter().map(|call| call.id);
                let waits = self.waits.drain(..).map(|wait| wait.id);
                let reads = self.reads.drain(..).map(|(id, _)| id);
                for other in calls.chain(waits).chain(reads) {
                    self.worker.reply(other, HostReply::Finish);
                }
                self.withdraw_all(capture);
                HostReply::Finish
            }
            // Without a reply the snippet stays where it is, and the next look ends it.
            _ if cancel.is_cancelled() || Instant::now() >= self.deadline => return true,
            Ok(Answer::Return(value)) if Value::cost_of([&value]) > self.limits.max_memory => {
                self.finish = Some(Verdict::limit(Limit::MaxMemory));
                self.deadline = Instant::now();
                return true;
            }
            Ok(Answer::Return(value)) => HostReply::Return(value),
            Err(error) => error.into_reply(),
        };
        self.record(|journal| journal.add_answer(call.number, &reply));
        self.worker.reply(id, reply);
        self.end_waits_for(id);
        true
    }

    pub(super) fn withdraw(&mut self, id: CallId, capture: &mut Capture) {
        self.waits.retain(|wait| wait.id != id);
        if self.close_call(id).is_some_and(|call| call.kept.is_none()) {
            capture.events.push_back(Progress::Withdrawn(id));
        }
    }

    pub(super) fn withdraw_all(&mut self, capture: &mut Capture) {
        let announced = self.open_calls.drain(..).filter(|call| call.kept.is_none());
        capture
            .events
            .extend(announced.map(|call| Progress::Withdrawn(call.id)));
    }

    pub(super) fn close_call(&mut self, id: CallId) -> Option<OpenCall> {
        let index = self.open_calls.iter().position(|open| open.id == id)?;
        Some(self.open_calls.remove(index))
    }
}
