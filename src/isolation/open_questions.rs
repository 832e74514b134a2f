//! The questions that an interpreter has asked, and the replies that it has yet to take.

use crate::request::{CallId, HostReply};

#[derive(Default)]
pub(super) struct OpenQuestions(Vec<(CallId, Option<HostReply>)>);

impl OpenQuestions {
    pub fn add(&mut self, id: CallId) {
        self.0.push((id, None));
    }

    /// A reply that crossed its question's withdrawal is dropped: no limit would count it.
    pub fn answer(&mut self, id: CallId, reply: HostReply) {
        if let Some(index) = self.position(id) {
            self.0[index].1 = Some(reply);
        }
    }

    pub fn is_answered(&self, id: CallId) -> bool {
        self.position(id)
            .is_some_and(|index| self.0[index].1.is_some())
    }

    /// Forgets a question, and gives its reply if that has come.
    pub fn close(&mut self, id: CallId) -> Option<HostReply> {
        let index = self.position(id)?;
        self.0.swap_remove(index).1
    }

    fn position(&self, id: CallId) -> Option<usize> {
        self.0.iter().position(|(open, _)| *open == id)
    }
}
