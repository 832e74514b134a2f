//! The line from a running snippet to its caller.

use std::cell::Cell;
use std::rc::Rc;

use crate::interpreter::vm::engine_local::{EngineLocal, engine_local};
use crate::outcome::Stream;
use crate::request::{CallId, Ending, HostReply, Question};

/// The way out of a running snippet. It is called on the engine's thread.
pub(crate) trait Host {
    fn write(&self, stream: Stream, text: &str);

    /// Returns at once, so that several questions can be open.
    fn ask(&self, question: Question) -> CallId;

    /// Waits for one reply, and keeps any others that come first.
    fn reply_to(&self, id: CallId) -> HostReply;

    /// The run cannot be unwound, and ends as given. Once this returns, the thread sleeps for good.
    fn abandon(&self, ending: Ending);
}

/// It exists while a snippet runs.
pub struct Line {
    pub host: Rc<dyn Host>,
    /// Bytes that the run has printed.
    pub printed: Cell<u64>,
}

engine_local!(Line);

pub fn connect(host: Rc<dyn Host>) {
    let printed = Cell::new(0);
    Line { host, printed }.install();
}

pub fn disconnect() {
    Line::uninstall();
}

pub fn report_abandoned(ending: Ending) {
    if let Some(line) = Line::current() {
        line.host.abandon(ending);
    }
}
