//! Stops a snippet that still runs: first by asking, so that its session and its files last, and
//! then by force.

use std::time::{Duration, Instant};

use super::{ActiveRun, WorkerState};
use crate::file_ops::Errno;
use crate::isolation::{Chunk, WorkerEvent};
use crate::request::{CallId, EnvironmentQuestion, EnvironmentReply, HostReply, Question};

/// A worker can miss an interrupt, so it gets one this often.
const REPEAT: Duration = Duration::from_millis(2);

impl ActiveRun {
    /// Asks the worker to end its run, and serves it until it has or its grace is over.
    pub(super) fn unwind(&mut self, keeps_output: bool) {
        if self.state != WorkerState::Running {
            return;
        }
        let Some(grace) = self.worker.grace() else {
            return;
        };
        // The interrupt goes first, so that the snippet does not take this reply for a `Finish`.
        self.worker.interrupt();
        if let Some(id) = self.last_question.take() {
            self.worker.reply(id, HostReply::Finish);
        }
        let mut next_interrupt = Instant::now() + REPEAT;
        while self.state == WorkerState::Running
            && !grace.is_over(self.notices.is_unwinding)
            && self.worker.unsent() <= self.limits.max_memory
        {
            match self.worker.next_event(next_interrupt) {
                Some(WorkerEvent::Question(id, question)) => self.answer_while_ending(id, question),
                Some(WorkerEvent::Output(_)) if !keeps_output => {}
                Some(event) => _ = self.handle(event),
                None => {}
            }
            if self.state == WorkerState::Running && Instant::now() >= next_interrupt {
                self.worker.interrupt();
                next_interrupt = Instant::now() + REPEAT;
            }
        }
    }

    /// A snippet that is being ended may only flush its files.
    fn answer_while_ending(&mut self, id: CallId, question: Question) {
        match question {
            Question::Environment(question) if is_flushing(&question) => {
                if self.ask_environment(id, question).is_err() {
                    let refusal = EnvironmentReply::File(Err(Errno::NoSpace));
                    self.worker.reply(id, HostReply::Environment(refusal));
                }
            }
            _ => self.worker.reply(id, HostReply::Finish),
        }
    }

    /// Stops the snippet by force if it still runs, and gives the output that the worker had not
    /// yet sent.
    pub fn stop(&mut self) -> Vec<Chunk> {
        if self.state != WorkerState::Running {
            return Vec::new();
        }
        let unreported = self.worker.stop();
        for notice in unreported.notices {
            self.notices.add(notice, self.limits.max_memory);
        }
        unreported.output
    }
}

pub(super) fn is_flushing(question: &EnvironmentQuestion) -> bool {
    matches!(
        question,
        EnvironmentQuestion::File(_) | EnvironmentQuestion::Clock
    )
}
