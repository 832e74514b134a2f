//! A run as a turn of a durable session: where it can be stopped, and how it ended.
//!
//! A limit can stop a snippet at any instruction, which no replay could find again. So the session
//! drops that worker, and goes on from the last point that one can find: a question, a write to
//! stdout or stderr, or the start of a top-level statement.

use super::{ActiveRun, WorkerState};
use crate::config::Limit;
use crate::file_ops::{Errno, FileOp, FileReply};
use crate::isolation::WorkerEvent;
use crate::request::{
    CallId, Ending, EnvironmentQuestion, EnvironmentReply, HostReply, Notice, Question, StopPoint,
};
use crate::run::end_reason::EndReason;
use crate::run::recording::{Point, TurnRecord};
use crate::run::saved::{Ended, Printed, Turn, TurnEnd};
use crate::run::session_slot::SessionWorker;
use crate::value::Value;

impl ActiveRun {
    /// Sees each event first. Returns whether it has dealt with this one.
    pub(super) fn track_point(&mut self, event: &WorkerEvent) -> bool {
        let Some(recording) = &mut self.recording else {
            return false;
        };
        let (place, is_current) = match event {
            WorkerEvent::Notice(Notice::Statement(line)) => (Some(StopPoint::Line(*line)), false),
            WorkerEvent::Output((_, bytes)) if !bytes.is_empty() => {
                recording.printed += bytes.len() as u64;
                let before_last = (recording.printed - 1).min(self.limits.max_output);
                let is_too_much = recording.printed > self.limits.max_output;
                (Some(StopPoint::Output(before_last)), is_too_much)
            }
            WorkerEvent::Question(id, question) if self.unwind_replay(*id, question) => {
                return true;
            }
            WorkerEvent::Question(_, question) if self.is_point(question) => (None, true),
            _ => return false,
        };
        let (spent, printed) = (self.spent(), self.output.printed().map(str::len));
        if let (Some(recording), None) = (&mut self.recording, &self.early_end) {
            recording.last_point = Some(Point {
                place,
                journal: recording.position(),
                printed,
                spent,
                is_current,
            });
            if let Some(StopPoint::Line(_)) = place {
                recording.last_line = recording.last_point;
            }
        }
        false
    }

    /// Whether the snippet waits for the reply. The clock is left out, so that a loop which spins
    /// on it is not replayed, and so is closing a file, which a collector may do at any moment.
    fn is_point(&self, question: &Question) -> bool {
        use EnvironmentQuestion::{Clock, File};
        match question {
            Question::Call(call) => {
                self.functions.contains(&call.name) && !self.awaitable.contains(&call.name)
            }
            Question::Environment(asked) => !matches!(asked, Clock | File(FileOp::Close(_))),
        }
    }

    /// Replies to a question that is past the journal of a turn that was stopped: the one that it
    /// was stopped at, or one of its clean-up. Returns whether this is such a question.
    fn unwind_replay(&mut self, id: CallId, question: &Question) -> bool {
        let is_point = self.is_point(question);
        let Some(recording) = self.recording.as_mut().filter(|it| it.is_at_end()) else {
            return false;
        };
        let end = recording.expected_end().map(|end| end.how);
        let (Some(Ended::Stopped(place)), Some(replay)) = (end, &mut recording.replay) else {
            return false;
        };
        let reply = if place.is_some() || replay.is_unwinding {
            reply_in_cleanup(question, replay.clock)
        } else {
            replay.is_unwinding = is_point;
            is_point.then_some(HostReply::Finish)
        };
        reply.map(|reply| self.worker.reply(id, reply)).is_some()
    }

    /// Takes the journal of a session's run. Without a `reason`, the run is being dropped.
    pub fn take_turn(&mut self, reason: Option<&EndReason>) -> Option<TurnRecord> {
        let recording = self.recording.take_if(|_| self.is_in_session)?;
        if recording.replay.is_some() {
            // Its files were written before the pause, and a clean-up must not write them again.
            self.state = WorkerState::Unusable;
            return Some(TurnRecord::abandoned(recording.saved));
        }
        let is_done = matches!(
            reason,
            Some(EndReason::Ended(Ending::Finished(Value::None)))
        );
        if recording.saved.start.request.transfer.is_some() && !is_done {
            // A file that did not fit might in a replay.
            return Some(TurnRecord::default());
        }
        let point = match reason {
            // A later point would leave the session with no memory, if a replay got that far.
            Some(EndReason::Ended(Ending::Limit(Limit::MaxMemory))) => recording.last_line,
            _ => recording.last_point,
        };
        let (saved, spent) = (recording.saved, self.spent());
        let (printed, cpu_time) = (self.output.printed(), self.worker.cpu_time());
        let cpu_time = cpu_time.unwrap_or(spent);
        let end = match reason.filter(|_| self.state == WorkerState::Idle) {
            Some(EndReason::Ended(ending)) => {
                Ended::with(ending).map(|how| (how, Printed::of(printed)))
            }
            // How much it printed after its last point depends on when the answer came.
            Some(EndReason::FinishedBy { .. }) => {
                let lengths = point.map_or([0; 2], |it| it.printed);
                Some((Ended::Finished, Printed::up_to(lengths, printed)))
            }
            _ => None,
        };
        Some(match end {
            Some((how, printed)) => TurnRecord {
                turn: Some(Turn {
                    saved,
                    end: TurnEnd { how, printed },
                    cpu_time,
                    spent,
                }),
                stopped_at: None,
            },
            None => TurnRecord::stopped(saved, point, printed, (spent, cpu_time)),
        })
    }

    pub fn filename(&self) -> &str {
        let request = self.recording.as_ref().map(|it| &it.saved.start.request);
        request.map_or("", |it| &it.filename)
    }

    pub fn can_reopen_files(&self) -> bool {
        self.files.open.can_reopen()
    }

    /// For the next turn of a replay.
    pub fn into_worker(self) -> SessionWorker {
        SessionWorker {
            worker: self.worker,
            open_files: self.files.open,
        }
    }

    /// How the replay of a turn differs from it, if it does.
    pub fn difference_from_turn(&self, reason: &EndReason) -> Option<&'static str> {
        let recording = self.recording.as_ref()?;
        let (end, replay) = (recording.expected_end()?, recording.replay.as_ref()?);
        let printed = self.output.printed();
        let ends_alike = match (end.how, reason) {
            (Ended::With(_), EndReason::Ended(ending)) => Ended::with(ending) == Some(end.how),
            (Ended::Finished, EndReason::FinishedBy { .. }) => true,
            (Ended::Stopped(place), EndReason::Ended(_)) => place.is_some() || replay.is_unwinding,
            _ => false,
        };
        let prints_alike = match end.how {
            Ended::With(_) => end.printed == Printed::of(printed),
            Ended::Finished | Ended::Stopped(_) => end.printed.is_start_of(printed),
        };
        if self.state != WorkerState::Idle || !ends_alike || !recording.is_at_end() {
            Some("it ended in another way than before")
        } else {
            (!prints_alike).then_some("it printed something else than before")
        }
    }
}

/// The worker that was stopped has flushed its own files, so nothing is written again.
fn reply_in_cleanup(question: &Question, (wall, steady): (i64, i64)) -> Option<HostReply> {
    use EnvironmentQuestion::{Clock, File};
    Some(HostReply::Environment(match question {
        Question::Environment(File(FileOp::Close(_))) => return None,
        Question::Environment(File(FileOp::Write { offset, bytes, .. })) => {
            let end = offset.unwrap_or(0).saturating_add(bytes.len() as u64);
            EnvironmentReply::File(Ok(FileReply::Written(end)))
        }
        Question::Environment(File(_)) => EnvironmentReply::File(Err(Errno::Io)),
        Question::Environment(Clock) => EnvironmentReply::Clock { wall, steady },
        _ => return Some(HostReply::Finish),
    }))
}
