//! For a run that can pause: keeping its journal, pausing, and replaying up to the pause.

use super::{ActiveRun, Progress};
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::escape::escape_controls;
use crate::file_ops::{FileOp, FileReply};
use crate::request::{CallId, Ending, EnvironmentQuestion, EnvironmentReply, HostCall};
use crate::run::call::Call;
use crate::run::end_reason::EndReason;
use crate::run::functions::{Answer, HostError};
use crate::run::recording::Recording;
use crate::run::saved::{Entry, Journal, Pause, Saved, fingerprint, is_same_call};

impl ActiveRun {
    pub(super) fn record(&mut self, add: impl FnOnce(&mut Journal)) {
        if let Some(recording) = &mut self.recording {
            add(&mut recording.saved.journal);
        }
    }

    /// Returns whether the call is one for the caller to answer now.
    pub(super) fn record_or_replay_call(&mut self, call: &HostCall) -> Result<bool, EndReason> {
        let Some(recording) = &mut self.recording else {
            return Ok(true);
        };
        if recording.replay.is_none() {
            recording.saved.journal.add_call(call);
            return Ok(!recording.saved.pauses_at(&call.name));
        }
        let next = match recording.next_entry() {
            Some((Entry::Call(saved), next)) if is_same_call(&saved, call) => next,
            _ => return Err(self.diverged(format!("this time it called {}", shown(call)))),
        };
        recording.advance(next);
        Ok(false)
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
        self.recording.iter_mut().for_each(|it| it.advance(next));
        Ok(Some(reply))
    }

    /// The calls at `places`, if all have their answers.
    fn answered(&self, calls: &[u64], places: &[usize]) -> Option<Vec<u64>> {
        let call = |place: &usize| calls.get(*place).filter(|it| !self.is_open(CallId(**it)));
        places.iter().map(|place| call(place).copied()).collect()
    }

    /// Gives a replay the answers that are due, and ends it or pauses the run if it is time.
    pub(super) fn advance_recording(&mut self) -> Option<Progress> {
        let recording = self.recording.as_ref()?;
        if recording.saved.journal.size() as u64 > self.limits.max_memory {
            let subject =
                "all that a run has read and been told is kept for its pauses, and that is";
            return Some(Progress::Ended(EndReason::too_large(subject, &self.limits)));
        } else if recording.replay.is_none() {
            let (id, _, call) = self.pausing_call()?;
            let call = Call::new(id, call.clone());
            self.spent_before = self.spent();
            return Some(Progress::Paused(call));
        }
        let ended = match recording.next_entry() {
            Some((Entry::Answer(number, reply), next)) => {
                self.recording.as_mut()?.advance(next);
                let id = self
                    .open_calls
                    .iter()
                    .find(|call| call.number == number)
                    .map(|call| call.id);
                match id.and_then(|id| self.close_call(id)) {
                    Some(call) => self.worker.reply(call.id, reply),
                    None => {
                        return Some(Progress::Ended(
                            self.diverged("it gave up a call that it did not before".into()),
                        ));
                    }
                }
                Ok(())
            }
            _ if !self.is_blocked() => return None,
            Some(_) => Err(self.diverged("it waits for an answer that it did not before".into())),
            None => self.end_replay(),
        };
        Some(ended.map_or_else(Progress::Ended, |()| Progress::Busy))
    }

    /// The oldest open call, once the snippet waits and only calls that pause it are open.
    fn pausing_call(&self) -> Option<(CallId, u64, &HostCall)> {
        let saved = &self.recording.as_ref()?.saved;
        let oldest = self.open_calls.first()?;
        let mut held = self.open_calls.iter().map(|call| call.held.as_ref());
        let all_pause = held.all(|call| call.is_some_and(|call| saved.pauses_at(&call.name)));
        let call = oldest
            .held
            .as_ref()
            .filter(|_| all_pause && self.is_blocked() && self.reads.is_empty())?;
        Some((oldest.id, oldest.number, call))
    }

    /// Goes on after a pause, in the same worker.
    pub fn resume(
        &mut self,
        call: CallId,
        answer: Result<Answer, HostError>,
        cancel: Option<CancelHandle>,
    ) {
        self.cancel = cancel;
        self.restart_time();
        self.answer(call, answer);
    }

    /// Takes all that a replay of a paused run needs.
    pub fn save(&mut self) -> Option<Saved> {
        let pause = Pause {
            call: self.pausing_call()?.1,
            spent: self.spent_before,
            printed: self.output.printed().map(str::to_owned),
            unread_stdin: self.stdin.unread()?.to_vec(),
            changes: std::mem::take(&mut self.files.changes),
        };
        Some(Saved {
            pause,
            ..self.recording.take()?.saved
        })
    }

    fn end_replay(&mut self) -> Result<(), EndReason> {
        let Some(Recording { saved, .. }) = self.recording.as_deref() else {
            return Ok(());
        };
        let id = match self.pausing_call() {
            _ if self.output.printed() != saved.pause.printed => {
                return Err(self.diverged("it printed something else than before".into()));
            }
            Some((id, number, _)) if number == saved.pause.call => id,
            _ => return Err(self.diverged("it waits for another call than before".into())),
        };
        // The time before the pause counts once: as it was saved, or as the replay took if that is longer.
        self.spent_before = self.spent().max(saved.pause.spent);
        self.files.changes = saved.pause.changes.clone();
        self.restart_time();
        self.files.open.reopen(&self.sandbox.folders);
        self.output.is_streamed = true;
        if let Some(replay) = self.recording.as_mut().and_then(|it| it.replay.take()) {
            self.answer(id, replay.answer);
        }
        Ok(())
    }

    /// A snippet that ends by itself during a replay has gone another way than before.
    pub(super) fn unless_diverged(&self, reason: EndReason) -> EndReason {
        match reason {
            _ if self.recording.as_ref().is_none_or(|it| it.replay.is_none()) => reason,
            EndReason::Ended(Ending::Finished(_)) => {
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
        let call = call.as_ref().map(shown).unwrap_or_default();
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
fn brief(text: &str) -> String {
    const LONGEST: usize = 200;
    let more = if text.len() > LONGEST { "..." } else { "" };
    format!(
        "{}{more}",
        escape_controls(&text[..text.floor_char_boundary(LONGEST)])
    )
}
