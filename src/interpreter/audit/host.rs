//! The host of a watched program. It keeps nothing, has no input, and makes every sleep instant.

use std::cell::{Cell, RefCell};

use crate::interpreter::environment::host::Host;
use crate::outcome::Stream;
use crate::request::{
    CallId, Ending, EnvironmentQuestion, EnvironmentReply, HostReply, Notice, Question,
};

/// A time in 2001, in nanoseconds, since a zip file takes no date before 1980.
const START: i64 = 1_000_000_000_000_000_000;

#[derive(Default)]
pub struct EmptyHost {
    /// The reply to the last question.
    reply: RefCell<Option<EnvironmentReply>>,
    nanoseconds: Cell<i64>,
}

impl Host for EmptyHost {
    fn write(&self, _: Stream, _: &[u8]) {}

    fn ask(&self, question: Question) -> CallId {
        let Question::Environment(question) = question else {
            return CallId(0);
        };
        self.reply.replace(match question {
            EnvironmentQuestion::Stdin(_) => Some(EnvironmentReply::Stdin(Vec::new())),
            EnvironmentQuestion::Clock => {
                self.nanoseconds.update(|now| now + 1_000_000);
                let steady = self.nanoseconds.get();
                let wall = START + steady;
                Some(EnvironmentReply::Clock { wall, steady })
            }
            EnvironmentQuestion::Wait { at_most, .. } => {
                at_most.map(|_| EnvironmentReply::Ready(Vec::new()))
            }
            EnvironmentQuestion::File(_) => None,
        });
        CallId(0)
    }

    fn reply_to(&self, _: CallId) -> HostReply {
        let reply = self.reply.take();
        reply.map_or(HostReply::Finish, HostReply::Environment)
    }

    fn withdraw(&self, _: CallId) {}

    fn tell(&self, _: Notice) {}

    fn abandon(&self, _: Ending) {}
}
