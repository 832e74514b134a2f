//! The life of a fork: confine itself, say hello, run what it is sent.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustix::process::getpid;

use super::confine::{Confinement, PIPE};
use super::link::{ForkRequest, Inbox, poll_briefly, send, send_event};
use super::sys::exit;
use super::{memory, warm_up};
use crate::allowlist::Grants;
use crate::config::Limit;
use crate::interpreter::{Engine, Host};
use crate::isolation::WorkerEvent;
use crate::isolation::cpu_clock::CpuClock;
use crate::isolation::open_questions::OpenQuestions;
use crate::isolation::process::linux::protocol::Setup;
use crate::isolation::usage::UsageMeter;
use crate::isolation::wire::{Caps, FromWorker, ToWorker};
use crate::outcome::Stream;
use crate::request::{CallId, Ending, HostReply, Notice, Question};

/// Output goes in pieces of this size, so that the caller can stop a flood part way.
const OUTPUT_PIECE: usize = 1 << 15;

pub(super) fn run_fork(
    engine: &mut Engine,
    grants: &Arc<Grants>,
    setup: &Setup,
    confinement: &Confinement,
    request: ForkRequest,
) {
    let pid = getpid();
    if !confinement.apply_to_fork(request.socket, request.pipe) {
        return;
    }
    engine.after_fork();
    warm_up::before_hello(engine, setup, request.cores_are_busy);
    let host = Rc::new(PipeHost::new());
    let hello = FromWorker::Hello(pid.as_raw_pid().to_string()).encode();
    send(PIPE, &hello);
    warm_up::while_idle(engine, setup, request.cores_are_busy);
    // After its last run the fork waits here to be killed. Exiting at once would compete for a core
    // with the caller, which is about to wake.
    loop {
        match host.next_message() {
            ToWorker::Run(request) => {
                // The last run's stop signals were sent before this message, and so have arrived.
                engine.interrupter().resume();
                host.largest_frame
                    .set(Caps::for_worker(&request.limits).frame);
                engine.configure(grants, request.limits);
                let run = || memory::detect_out_of_memory(|| engine.run(request, host.clone()));
                host.send_ending(host.meter.measure(run));
                host.open.borrow_mut().clear();
            }
            ToWorker::Reset { may_poll } if engine.reset() => {
                send(PIPE, &hello);
                if may_poll {
                    poll_briefly();
                }
            }
            // A late reply, which the last run did not wait for.
            ToWorker::Reply(..) => {}
            ToWorker::Reset { .. } | ToWorker::Setup(_) => exit(2),
        }
    }
}

struct PipeHost {
    meter: UsageMeter,
    inbox: RefCell<Inbox>,
    largest_frame: Cell<u64>,
    open: RefCell<OpenQuestions>,
    /// A `Reset` that arrived during a run.
    next: Cell<Option<ToWorker>>,
}

impl PipeHost {
    fn new() -> Self {
        Self {
            meter: UsageMeter::new(Some(CpuClock::of_whichever_thread_reads_it())),
            inbox: RefCell::default(),
            largest_frame: Cell::default(),
            open: RefCell::default(),
            next: Cell::default(),
        }
    }

    /// The frame of `event`, or of the memory limit if the caller would reject one of its size.
    fn capped_frame(&self, event: WorkerEvent) -> Vec<u8> {
        let frame = FromWorker::Event(event).encode();
        if frame.len() as u64 > self.largest_frame.get() {
            return FromWorker::Event(WorkerEvent::Ended(Ending::Limit(Limit::MaxMemory))).encode();
        }
        frame
    }

    /// Sends the usage with it, in one write unless that means copying much.
    fn send_ending(&self, ending: Ending) {
        let used = WorkerEvent::Notice(Notice::Used(self.meter.read()));
        let mut first = FromWorker::Event(used).encode();
        let mut rest = self.capped_frame(WorkerEvent::Ended(ending));
        if rest.len() < OUTPUT_PIECE {
            first.append(&mut rest);
        }
        send(PIPE, &first);
        send(PIPE, &rest);
    }

    fn next_message(&self) -> ToWorker {
        let receive = || self.inbox.borrow_mut().receive();
        self.next.take().or_else(receive).unwrap_or_else(|| exit(0))
    }
}

impl Host for PipeHost {
    /// Buffers nothing, so that neither a kill nor a crash loses output.
    fn write(&self, stream: Stream, bytes: &[u8]) {
        for piece in bytes.chunks(OUTPUT_PIECE) {
            send_event(PIPE, WorkerEvent::Output((stream, piece.to_vec())));
        }
    }

    fn ask(&self, question: Question) -> CallId {
        let id = self.open.borrow_mut().add();
        send(
            PIPE,
            &self.capped_frame(WorkerEvent::Question(id, question)),
        );
        id
    }

    fn reply_to(&self, wanted: CallId) -> HostReply {
        let mut open = self.open.borrow_mut();
        while !open.is_answered(wanted) {
            match self.inbox.borrow_mut().receive() {
                Some(ToWorker::Reply(id, reply)) => open.answer(id, reply),
                reset @ Some(ToWorker::Reset { .. }) => self.next.set(reset),
                None => exit(0),
                Some(ToWorker::Setup(_) | ToWorker::Run(_)) => exit(2),
            }
        }
        open.close(wanted).unwrap_or(HostReply::Finish)
    }

    fn withdraw(&self, id: CallId) {
        self.open.borrow_mut().close(id);
        send_event(PIPE, WorkerEvent::Withdrawn(id));
    }

    fn tell(&self, notice: Notice) {
        send_event(PIPE, WorkerEvent::Notice(notice));
    }

    fn abandon(&self, ending: Ending) {
        self.send_ending(ending);
        exit(0)
    }
}
