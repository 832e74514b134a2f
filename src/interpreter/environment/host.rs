//! The connection from a running snippet to its caller, the host.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use rustpython_vm::{PyResult, VirtualMachine};

use crate::allocator::uncounted;
use crate::allowlist::Denial;
use crate::interpreter::limits::stop::{self, Callbacks, Halt};
use crate::interpreter::vm::engine_local::{EngineLocal, engine_local};
use crate::outcome::Stream;
use crate::request::{
    CallId, Ending, Environment, EnvironmentQuestion, EnvironmentReply, HostReply, MAX_DENIALS,
    Notice, OutputRule, Question, StopPoint,
};

/// What a running snippet can ask of its caller. It is called on the engine's thread.
pub(crate) trait Host {
    fn write(&self, stream: Stream, bytes: &[u8]);

    /// Returns at once, so that several questions can be open.
    fn ask(&self, question: Question) -> CallId;

    /// Waits for one reply, and keeps any others that come first.
    fn reply_to(&self, id: CallId) -> HostReply;

    /// Cancels a question, whose reply is then never waited for.
    fn withdraw(&self, id: CallId);

    fn tell(&self, notice: Notice);

    /// The run cannot be unwound, and ends as given. Once this returns, the thread sleeps forever.
    fn abandon(&self, ending: Ending);
}

/// The input and output that the allowlist grants. The library's native file functions exist under
/// every allowlist, so they check this.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rights {
    pub files: bool,
    pub stdin: bool,
}

/// The host and the settings of the current run. It exists only while a snippet runs.
pub struct HostConnection {
    pub host: Rc<dyn Host>,
    pub rights: Rights,
    /// The paths at which the caller serves host folders.
    pub folders: Vec<String>,
    pub is_recorded: bool,
    pub is_repeated: bool,
    pub has_opaque_arguments: bool,
    pub output: OutputRule,
    /// Bytes that the run has printed, by [`OutputRule::count_of`].
    pub printed: [Cell<u64>; 2],
    pub has_stop_points: bool,
    pub stop_at: Option<StopPoint>,
    /// The first line of each piece of the snippet that has yet to start, if it has stop points.
    pub lines_ahead: RefCell<VecDeque<u32>>,
    denied: RefCell<Vec<Denial>>,
}

engine_local!(HostConnection);

impl HostConnection {
    pub(super) fn new(host: Rc<dyn Host>, environment: &Environment, rights: Rights) -> Self {
        Self {
            host,
            rights,
            folders: environment.folders.clone(),
            is_recorded: environment.is_recorded,
            is_repeated: environment.is_repeated,
            has_opaque_arguments: environment.has_opaque_arguments,
            output: environment.output,
            printed: Default::default(),
            has_stop_points: environment.is_recorded && environment.is_in_session,
            stop_at: environment.stop_at,
            lines_ahead: RefCell::default(),
            denied: RefCell::default(),
        }
    }

    /// Waits for a reply, and raises if the reply ends the run.
    pub fn reply_to(&self, id: CallId, vm: &VirtualMachine) -> PyResult<HostReply> {
        match vm.allow_threads(|| uncounted(|| self.host.reply_to(id))) {
            // A caller that stops the run also sends `Finish`, so check for that first.
            HostReply::Finish => {
                stop::check(vm).and_then(|()| Err(stop::raise(Halt::Finished, vm)))
            }
            reply => Ok(reply),
        }
    }
}

/// Asks the caller a question, and waits. `pick` extracts the answer, or gives `None` for a reply
/// of the wrong kind.
pub fn ask<T>(
    question: impl FnOnce() -> EnvironmentQuestion,
    pick: impl FnOnce(EnvironmentReply) -> Option<T>,
    vm: &VirtualMachine,
) -> PyResult<T> {
    stop::check(vm)?;
    let connection = HostConnection::of(vm)?;
    let id = uncounted(|| connection.host.ask(Question::Environment(question())));
    let picked = match connection.reply_to(id, vm)? {
        HostReply::Environment(reply) => pick(reply),
        _ => None,
    };
    picked.ok_or_else(|| vm.new_runtime_error("the caller answered another question"))
}

/// Lets a replay see whether a module of the caller's libraries still has this text.
pub fn report_library(source: &str) {
    if let Some(connection) = HostConnection::current().filter(|it| it.is_recorded) {
        let checksum = crc32fast::hash(source.as_bytes());
        uncounted(|| connection.host.tell(Notice::Library(checksum)));
    }
}

/// Tells the caller of a denial, unless this run has reported it already.
pub fn report_denial(denial: Denial) {
    let Some(connection) = HostConnection::current() else {
        return;
    };
    let mut denied = connection.denied.borrow_mut();
    if denied.len() < MAX_DENIALS && !denied.contains(&denial) {
        uncounted(|| connection.host.tell(Notice::Denied(denial.clone())));
        denied.push(denial);
    }
}

pub fn report_exit(code: i32) {
    if let Some(connection) = HostConnection::current() {
        uncounted(|| connection.host.tell(Notice::Exited(code)));
    }
}

pub const STOP_CALLBACKS: Callbacks = Callbacks {
    report_unwinding,
    report_abandoned,
};

fn report_unwinding() {
    if let Some(connection) = HostConnection::current() {
        uncounted(|| connection.host.tell(Notice::Unwinding));
    }
}

fn report_abandoned(ending: Ending) {
    if let Some(connection) = HostConnection::current() {
        connection.host.abandon(ending);
    }
}
