//! A snippet's waits, and its questions for stdin, files and the time.

use std::task::{Poll, Waker};
use std::time::{Duration, Instant, SystemTime};

use super::calls::MAX_OPEN_CALLS;
use super::{ActiveRun, broke_protocol};
use crate::config::{Limit, since_1970};
use crate::error::Error;
use crate::file_ops::{FileOp, MAX_TRANSFER};
use crate::request::{CallId, EnvironmentQuestion, EnvironmentReply, HostReply};
use crate::run::end_reason::EndReason;
use crate::run::wait::Wait;
use crate::workspace::{MAX_MADE, Refusal};

pub struct PendingWait {
    pub id: CallId,
    calls: Vec<u64>,
    /// In the run's own time, which stands still during a pause.
    end: Option<Duration>,
}

impl ActiveRun {
    pub(super) fn ask_environment(
        &mut self,
        id: CallId,
        question: EnvironmentQuestion,
    ) -> Result<(), EndReason> {
        if self.waits.len() + self.reads.len() >= MAX_OPEN_CALLS {
            return Err(broke_protocol("waits for too many things at once"));
        } else if let Some(reply) = self.replay_question(&question)? {
            self.reply(id, reply);
            return Ok(());
        }
        match question {
            EnvironmentQuestion::Stdin(length) => {
                self.reads.push_back((id, length.min(MAX_TRANSFER)))
            }
            EnvironmentQuestion::Wait { calls, .. } if calls.len() > MAX_OPEN_CALLS => {
                return Err(broke_protocol("waits for more calls than it can make"));
            }
            EnvironmentQuestion::Wait { calls, at_most } => {
                let end = at_most.and_then(|time| self.spent().checked_add(time));
                let wait = PendingWait { id, calls, end };
                match wait.calls.iter().all(|call| self.is_open(CallId(*call))) {
                    true => self.waits.push(wait),
                    false => self.end_wait(wait),
                }
            }
            EnvironmentQuestion::File(operation) => self.serve_file(id, &operation)?,
            EnvironmentQuestion::Clock => {
                let wall = since_1970(SystemTime::now()).unwrap_or_default();
                let steady = self.steady_time().as_nanos().try_into().unwrap_or(i64::MAX);
                self.record(|journal| journal.add_clock(wall, steady));
                self.reply(id, EnvironmentReply::Clock { wall, steady });
            }
        }
        Ok(())
    }

    fn reply(&mut self, id: CallId, reply: EnvironmentReply) {
        self.worker.reply(id, HostReply::Environment(reply));
    }

    fn serve_file(&mut self, id: CallId, operation: &FileOp) -> Result<(), EndReason> {
        let served = self
            .files
            .serve(operation, &self.sandbox.folders, self.deadline);
        let result = served.map_err(|refusal| match refusal {
            Refusal::TooManyBytes => EndReason::limit(Limit::MaxWritten),
            Refusal::TooManyFiles => EndReason::Exceeded(
                Limit::MaxWritten,
                format!("the snippet made more than the {MAX_MADE} files and folders that max_written allows"),
            ),
            Refusal::TooManyChanges => EndReason::too_many_changed_files(&self.limits),
            Refusal::FolderTooLarge => {
                EndReason::too_large("the list of a folder that the snippet read is", &self.limits)
            }
            Refusal::OutOfTime => EndReason::limit(Limit::Timeout),
            Refusal::Lost(path) => self.diverged(format!("the file {path:?}, which it had open, is gone or cannot be opened")),
        })?;
        // A collector may close a file at another moment in a replay.
        if !matches!(operation, FileOp::Close(_)) {
            self.record(|journal| journal.add_file(operation, &result));
        }
        self.reply(id, EnvironmentReply::File(result));
        Ok(())
    }

    /// Answers the questions for stdin that it can. If one is left, gives the waker that will say
    /// when there is more.
    pub(super) fn serve_stdin(&mut self, wait: Wait) -> Result<Option<Waker>, EndReason> {
        while let Some(&(id, length)) = self.reads.front() {
            let waker = wait.waker();
            let Poll::Ready(read) = self.stdin.poll_read(length, &waker) else {
                return Ok(Some(waker));
            };
            let bytes = read.map_err(|error| EndReason::failed(Error::Stdin(error)))?;
            self.reads.pop_front();
            self.record(|journal| journal.add_stdin(&bytes));
            self.reply(id, EnvironmentReply::Stdin(bytes));
        }
        Ok(None)
    }

    /// When the first wait's time is up, if that is before the deadline.
    pub(super) fn end_of_wait(&self) -> Option<Instant> {
        let end = self.waits.iter().filter_map(|wait| wait.end).min()?;
        (end < self.limits.timeout).then(|| self.started + end.saturating_sub(self.spent_before))
    }

    /// Ends the waits whose time is up.
    pub(super) fn end_waits(&mut self) {
        if !self.waits.is_empty() {
            let spent = self.spent();
            self.end_waits_that(|wait| wait.end.is_some_and(|end| end <= spent));
        }
    }

    pub(super) fn end_waits_for(&mut self, call: CallId) {
        self.end_waits_that(|wait| wait.calls.contains(&call.0));
    }

    fn end_waits_that(&mut self, are_over: impl Fn(&PendingWait) -> bool) {
        while let Some(index) = self.waits.iter().position(&are_over) {
            let wait = self.waits.remove(index);
            self.end_wait(wait);
        }
    }

    fn end_wait(&mut self, PendingWait { id, calls, .. }: PendingWait) {
        let answered = (0..calls.len()).filter(|place| !self.is_open(CallId(calls[*place])));
        let places = Vec::from_iter(answered);
        self.record(|journal| journal.add_waking(&places));
        let ready = places.into_iter().map(|place| calls[place]).collect();
        self.reply(id, EnvironmentReply::Ready(ready));
    }
}
