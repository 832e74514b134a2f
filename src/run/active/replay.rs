//! Keeping a run's journal, and replaying it.

use std::time::Duration;

use super::{ActiveRun, Progress};
use crate::error::Error;
use crate::escape::escape_controls;
use crate::file_ops::{FileOp, FileReply};
use crate::request::{CallId, Ending, EnvironmentQuestion, EnvironmentReply, HostCall};
use crate::run::end_reason::EndReason;
use crate::run::functions::Answer;
use crate::run::saved::{Entry, Journal, fingerprint, is_same_call};
use crate::value::Value;

impl ActiveRun {
    /// Adds something that the snippet is told, and so may go on from.
    pub(super) fn record(&mut self, add: impl FnOnce(&mut Journal)) {
        if let Some(recording) = self.recording.as_mut().filter(|it| it.replay.is_none()) {
            add(&mut recording.saved.journal);
            (recording.last_point.iter_mut()).for_each(|point| point.is_current = false);
        }
    }

    /// The number that the journal has for the run's next call.
    pub(super) fn next_call_number(&self) -> u64 {
        self.recording
            .as_ref()
            .map_or(0, |it| it.calls.len() as u64)
    }

    /// What the snippet's steady clock reads.
    pub(super) fn steady_time(&self) -> Duration {
        let start = self.recording.as_ref().map(|it| it.saved.clock_start);
        self.spent().saturating_add(start.unwrap_or_default())
    }

    /// Returns whether the call is one for the caller to answer now.
    pub(super) fn record_or_replay_call(&mut self, call: &HostCall) -> Result<bool, EndReason> {
        let Some(recording) = &mut self.recording else {
            return Ok(true);
        };
        let position = recording.position();
        if recording.replay.is_none() {
            recording.calls.push(position);
            recording.saved.journal.add_call(call);
            return Ok(!recording.saved.start.pauses_at(&call.name));
        }
        let next = match recording.next_entry() {
            Some((Entry::Call(saved), next)) if is_same_call(&saved, call) => next,
            _ => return Err(self.diverged(format!("this time it called {}", shown(call)))),
        };
        recording.calls.push(position);
        recording.advance(next);
        Ok(false)
    }

    /// With another text, a library module could leave other variables and show no sign of it.
    pub(super) fn record_or_replay_library(&mut self, checksum: u32) -> Result<(), EndReason> {
        self.record(|journal| journal.add_library(checksum));
        let Some(recording) = self.recording.as_mut().filter(|it| it.replay.is_some()) else {
            return Ok(());
        };
        match recording.next_entry() {
            Some((Entry::Library(saved), next)) if saved == checksum => recording.advance(next),
            _ => return Err(self.diverged("a library module that it imports has changed".into())),
        }
        Ok(())
    }

    /// In a replay, the reply that the question had before. The wait at the pause has none.
    pub(super) fn replay_question(
        &mut self,
        question: &EnvironmentQuestion,
    ) -> Result<Option<EnvironmentReply>, EndReason> {
        use EnvironmentQuestion::{Clock, File, Stdin, Wait};
        let Some(recording) = self.recording.as_ref().filter(|it| it.replay.is_some()) else {
            return Ok(None);
        };
        let (reply, next) = match (question, recording.next_entry()) {
            (File(FileOp::Close(_)), _) | (Wait { .. }, None) => return Ok(None),
            (Clock, Some((Entry::Clock { wall, steady }, next))) => {
                (EnvironmentReply::Clock { wall, steady }, next)
            }
            (Stdin(length), Some((Entry::Stdin(bytes), next))) if bytes.len() <= *length => {
                (EnvironmentReply::Stdin(bytes.to_vec()), next)
            }
            (Wait { calls, .. }, Some((Entry::Woken(places), next)))
                if let Some(ready) = self.answered(calls, &places) =>
            {
                (EnvironmentReply::Ready(ready), next)
            }
            (File(operation), Some((Entry::File(saved, result), next)))
                if saved == fingerprint(operation)
                    && !is_overlong(operation, result.as_ref().ok()) =>
            {
                result
                    .iter()
                    .for_each(|reply| self.files.open.track(operation, reply));
                (EnvironmentReply::File(result), next)
            }
            _ => {
                let action = match question {
                    Clock => "read the clock",
                    Stdin(_) => "read stdin",
                    Wait { .. } => "waited",
                    File(_) => "used a file",
                };
                return Err(self.diverged(format!("it {action} in a way that it did not before")));
            }
        };
        if let Some(replay) = self.recording.as_mut().and_then(|it| it.replay.as_mut()) {
            replay.position = next;
            if let EnvironmentReply::Clock { wall, steady } = reply {
                replay.clock = (wall, steady);
            }
        }
        Ok(Some(reply))
    }

    /// The calls at `places`, if all have their answers.
    fn answered(&self, calls: &[u64], places: &[usize]) -> Option<Vec<u64>> {
        let call = |place: &usize| calls.get(*place).filter(|it| !self.is_open(CallId(**it)));
        places.iter().map(|place| call(place).copied()).collect()
    }

    pub fn is_journal_full(&self) -> bool {
        let recording = self.recording.as_ref();
        recording.is_some_and(|it| it.saved.journal.size() as u64 > it.room)
    }

    /// Gives a replay the answers that are due, and ends it or pauses the run if it is time.
    pub(super) fn advance_recording(&mut self) -> Option<Progress> {
        let recording = self.recording.as_ref()?;
        if self.is_journal_full() {
            let subject =
                "all that a run has read and been told is kept for its pauses, and that is";
            return Some(Progress::Ended(EndReason::too_large(subject, &self.limits)));
        } else if recording.replay.is_none() {
            return self.pause_if_due();
        }
        let ended = match recording.next_entry() {
            Some((Entry::Answer(number, reply), next)) => {
                self.replayed_call(number, next).map(|id| {
                    self.close_call(id);
                    self.worker.reply(id, reply);
                })
            }
            Some((Entry::Finish(number), next)) => self.replayed_call(number, next).map(|id| {
                // It unwound in time once, and a slower machine must not change that.
                let deadline = self.deadline;
                self.answer(id, Ok(Answer::Finish(Value::None)));
                self.deadline = deadline;
            }),
            _ if !self.is_blocked() => return None,
            None if recording.is_at_end() && recording.expected_end().is_none() => {
                self.reach_pause()
            }
            _ => Err(self.diverged("it waits for an answer that it did not before".into())),
        };
        Some(ended.map_or_else(Progress::Ended, |()| Progress::Busy))
    }

    /// The open call that the journal's next entry answers. The entry after that is at `next`.
    fn replayed_call(&mut self, number: u64, next: usize) -> Result<CallId, EndReason> {
        self.recording.iter_mut().for_each(|it| it.advance(next));
        let call = self.open_calls.iter().find(|call| call.number == number);
        let gave_up = || self.diverged("it gave up a call that it did not before".into());
        call.map(|call| call.id).ok_or_else(gave_up)
    }

    /// A snippet that ends by itself on its way to a pause has gone another way than before.
    pub(super) fn unless_diverged(&self, reason: EndReason) -> EndReason {
        match reason {
            _ if !self.is_on_way_to_pause() => reason,
            EndReason::Ended(Ending::Finished(_)) | EndReason::FinishedBy { .. } => {
                self.diverged("this time it ended first".into())
            }
            EndReason::Ended(Ending::Raised { exception, .. }) => self.diverged(format!(
                "this time it ended on {}",
                brief(&exception.to_string())
            )),
            reason => reason,
        }
    }

    pub(super) fn diverged(&self, reason: String) -> EndReason {
        let call = self.recording.as_ref().and_then(|it| it.call_ahead());
        let call = call.as_ref().map_or("its end".into(), shown);
        EndReason::failed(Error::Diverged { call, reason })
    }
}

fn is_overlong(operation: &FileOp, reply: Option<&FileReply>) -> bool {
    matches!((operation, reply), (FileOp::Read { length, .. }, Some(FileReply::Bytes(bytes))) if bytes.len() > *length)
}

/// The call as Python would write it.
fn shown(call: &HostCall) -> String {
    const WORTH_PRINTING: u64 = 1 << 16;
    if call.cost() > WORTH_PRINTING {
        return format!("{}(...)", brief(&call.name));
    }
    let args = call.args.iter().map(ToString::to_string);
    let kwargs = call
        .kwargs
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    brief(&format!(
        "{}({})",
        call.name,
        Vec::from_iter(args.chain(kwargs)).join(", ")
    ))
}

/// A snippet's text, fit for a message.
pub fn brief(text: &str) -> String {
    const LONGEST: usize = 200;
    let more = if text.len() > LONGEST { "..." } else { "" };
    format!(
        "{}{more}",
        escape_controls(&text[..text.floor_char_boundary(LONGEST)])
    )
}
