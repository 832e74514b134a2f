//! The questions that an interpreter has asked, and the replies that it has yet to take.

use crate::request::{CallId, HostReply};

#[derive(Default)]
pub(super) struct OpenQuestions {
    last_id: u64,
    open: Vec<(CallId, Option<HostReply>)>,
}

impl OpenQuestions {
    pub fn add(&mut self) -> CallId {
        self.last_id += 1;
        self.open.push((CallId(self.last_id), None));
        CallId(self.last_id)
    }

    /// Ids are not reused afterwards, so a late reply cannot answer a later run's question.
    pub fn clear(&mut self) {
        self.open = Vec::new();
    }

    /// Drops a reply to a withdrawn question, since no limit would count its memory.
    pub fn answer(&mut self, id: CallId, reply: HostReply) {
        if let Some(index) = self.position(id) {
            self.open[index].1 = Some(reply);
        }
    }

    pub fn is_answered(&self, id: CallId) -> bool {
        self.position(id)
            .is_some_and(|index| self.open[index].1.is_some())
    }

    /// Forgets a question, and returns its reply if that has arrived.
    pub fn close(&mut self, id: CallId) -> Option<HostReply> {
        let index = self.position(id)?;
        self.open.swap_remove(index).1
    }

    fn position(&self, id: CallId) -> Option<usize> {
        self.open.iter().position(|(open, _)| *open == id)
    }
}
