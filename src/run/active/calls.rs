//! A snippet's open host calls, and their answers.

use std::time::{Duration, Instant};

use super::{ActiveRun, broke_protocol};
use crate::config::Limit;
use crate::request::{CallId, HostCall, HostReply};
use crate::run::call::Call;
use crate::run::end_reason::EndReason;
use crate::run::functions::{Answer, HostError};
use crate::value::Value;

/// How many calls may wait for their answers at once.
pub const MAX_OPEN_CALLS: usize = 256;

/// How long a snippet may take to unwind once a host function has ended it.
const UNWIND_TIME: Duration = Duration::from_secs(1);

pub struct OpenCall {
    pub id: CallId,
    /// Which of the journal's calls it is, from 0. Unlike `id`, that is the same in a replay.
    pub number: u64,
    function: String,
    cost: u64,
    pub is_awaitable: bool,
    /// Set if the call is held back from the caller: it pauses the run, or is being replayed.
    pub held: Option<HostCall>,
}

impl ActiveRun {
    pub(super) fn open_call(&mut self, id: CallId, call: HostCall) -> Result<(), EndReason> {
        if self.is_open(id) {
            return Err(broke_protocol("gave two calls one number"));
        } else if self.open_calls.len() == MAX_OPEN_CALLS {
            let message =
                format!("{MAX_OPEN_CALLS} host calls are open already; make fewer at once");
            self.worker.reply(id, HostError::from(message).into_reply());
            return Ok(());
        } else if self.limits.max_host_calls == Some(self.calls_made) {
            return Err(EndReason::limit(Limit::MaxHostCalls));
        } else if !self.functions.contains(&call.name) {
            self.calls_made += 1;
            let reason = "belonged to an earlier run and cannot be called now";
            let error = HostError::from(format!("{}() {reason}", call.name));
            self.worker.reply(id, error.into_reply());
            return Ok(());
        }
        let cost = call.cost();
        if self
            .open_calls
            .iter()
            .fold(cost, |sum, open| sum + open.cost)
            > self.limits.max_memory
        {
            return Err(EndReason::limit(Limit::MaxMemory));
        }
        let mut open = OpenCall {
            id,
            number: self.next_call_number(),
            function: call.name.clone(),
            cost,
            is_awaitable: self.awaitable.contains(&call.name),
            held: None,
        };
        match self.record_or_replay_call(&call)? {
            true => self.new_calls.push(Call::new(id, call)),
            false => open.held = Some(call),
        }
        self.calls_made += 1;
        self.open_calls.push(open);
        Ok(())
    }

    pub(super) fn is_open(&self, id: CallId) -> bool {
        self.open_calls.iter().any(|open| open.id == id)
    }

    /// Returns whether the call was open.
    pub fn answer(&mut self, id: CallId, answer: Result<Answer, HostError>) -> bool {
        let Some(call) = self.close_call(id) else {
            return false;
        };
        let reply = match answer {
            Ok(Answer::Finish(value)) => {
                let name = call.function;
                self.early_end = Some(EndReason::FinishedBy { name, value });
                self.deadline = self.deadline.min(Instant::now() + UNWIND_TIME);
                let calls = self.open_calls.iter().map(|call| call.id);
                let waits = self.waits.drain(..).map(|wait| wait.id);
                let reads = self.reads.drain(..).map(|(id, _)| id);
                for other in calls.chain(waits).chain(reads) {
                    self.worker.reply(other, HostReply::Finish);
                }
                self.withdraw_all();
                HostReply::Finish
            }
            // Without a reply the snippet stays where it is, and the next step ends it.
            _ if self.is_cancelled() || Instant::now() >= self.deadline => return true,
            Ok(Answer::Return(value)) if Value::cost_of([&value]) > self.limits.max_memory => {
                self.early_end = Some(EndReason::limit(Limit::MaxMemory));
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

    pub(super) fn withdraw(&mut self, id: CallId) {
        self.waits.retain(|wait| wait.id != id);
        if self.close_call(id).is_some_and(|call| call.held.is_none()) {
            self.withdrawn.push(id);
        }
    }

    pub(super) fn withdraw_all(&mut self) {
        let announced = self.open_calls.drain(..).filter(|call| call.held.is_none());
        self.withdrawn.extend(announced.map(|call| call.id));
    }

    pub(super) fn close_call(&mut self, id: CallId) -> Option<OpenCall> {
        let index = self.open_calls.iter().position(|open| open.id == id)?;
        Some(self.open_calls.remove(index))
    }
}
