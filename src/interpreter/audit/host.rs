//! The host of a watched program. It keeps nothing, has no input, and makes every sleep instant.

use std::cell::{Cell, RefCell};

use crate::interpreter::world::host::Host;
use crate::outcome::Stream;
use crate::request::{CallId, Ending, HostReply, MachineQuestion, MachineReply, Notice, Question};

/// In 2001, since a zip file takes no date before 1980.
const START: i64 = 1_000_000_000_000_000_000;

#[derive(Default)]
pub struct EmptyHost {
    /// The reply to the last question.
    reply: RefCell<Option<MachineReply>>,
    nanoseconds: Cell<i64>,
}

impl Host for EmptyHost {
    fn write(&self, _: Stream, _: &[u8]) {}

    fn ask(&self, question: Question) -> CallId {
        let Question::Machine(question) = question else {
            return CallId(0);
        };
        self.reply.replace(match question {
            MachineQuestion::Stdin(_) => Some(MachineReply::Stdin(Vec::new())),
            MachineQuestion::Clock => {
                self.nanoseconds.update(|now| now + 1_000_000);
                let steady = self.nanoseconds.get();
                let wall = START + steady;
                Some(MachineReply::Clock { wall, steady })
            }
            MachineQuestion::Wait { at_most, .. } => {
                at_most.map(|_| MachineReply::Ready(Vec::new()))
            }
            MachineQuestion::File(_) => None,
        });
        CallId(0)
    }

    fn reply_to(&self, _: CallId) -> HostReply {
        let reply = self.reply.take();
        reply.map_or(HostReply::Finish, HostReply::Machine)
    }

    fn withdraw(&self, _: CallId) {}

    fn tell(&self, _: Notice) {}

    fn abandon(&self, _: Ending) {}
}
