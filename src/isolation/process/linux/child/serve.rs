//! The life of a fork: confine itself, say hello, run what it is sent.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustix::process::getpid;

use super::confine::{Confinement, PIPE};
use super::link::{Inbox, send};
use super::{Order, exit, memory, refuse, rehearsal};
use crate::allowlist::Grants;
use crate::interpreter::{Engine, Host};
use crate::isolation::Event;
use crate::isolation::process::linux::Setup;
use crate::isolation::wire::{Caps, Down, Up};
use crate::outcome::{Limit, Stream};
use crate::request::{CallId, Ending, HostReply, Notice, Question, Request};

/// Output goes in pieces of this size, so that the caller can stop a flood part way.
const OUTPUT_PIECE: usize = 1 << 15;

pub(super) fn run_fork(
    engine: &mut Engine,
    grants: &Arc<Grants>,
    setup: &Setup,
    confinement: &Confinement,
    order: Order,
) {
    let pid = getpid();
    if let Err(reason) = confinement.apply_to_fork(order) {
        return refuse(PIPE, &reason);
    }
    engine.after_fork();
    rehearsal::before_hello(engine, setup);
    let caller = Rc::new(Caller::new());
    send(PIPE, &Up::Hello(pid.as_raw_pid().to_string()).encode());
    rehearsal::while_idle(engine, setup);
    // After its last run it waits here to be killed. Exiting at once would take the core that the
    // caller is about to wake on.
    loop {
        let request = caller.next_request();
        caller
            .largest_frame
            .set(Caps::for_worker(&request.limits).frame);
        engine.adopt(grants, request.limits);
        let ending = memory::blame_refusals(|| engine.run(request, caller.clone()));
        caller.tell(Event::Ended(ending));
    }
}

struct Caller {
    inbox: RefCell<Inbox>,
    largest_frame: Cell<u64>,
    asked: Cell<u64>,
    /// Replies that came while another was waited for.
    early: RefCell<Vec<(CallId, HostReply)>>,
}

impl Caller {
    fn new() -> Self {
        Self {
            inbox: RefCell::new(Inbox::new()),
            largest_frame: Cell::new(0),
            asked: Cell::new(0),
            early: RefCell::default(),
        }
    }

    fn tell(&self, event: Event) {
        let mut frame = Up::Event(event).encode();
        if frame.len() as u64 > self.largest_frame.get() {
            frame = Up::Event(Event::Ended(Ending::Limit(Limit::MaxMemory))).encode();
        }
        send(PIPE, &frame);
    }

    fn receive(&self) -> Down {
        self.inbox.borrow_mut().receive().unwrap_or_else(|| exit(0))
    }

    fn next_request(&self) -> Request {
        self.early.take();
        loop {
            match self.receive() {
                Down::Run(request) => return request,
                // The last run did not wait for it.
                Down::Reply(..) => {}
                Down::Setup(_) => exit(2),
            }
        }
    }
}

impl Host for Caller {
    /// Buffers nothing, so that neither a kill nor a crash loses output.
    fn write(&self, stream: Stream, bytes: &[u8]) {
        for piece in bytes.chunks(OUTPUT_PIECE) {
            let output = Event::Output((stream, piece.to_vec()));
            send(PIPE, &Up::Event(output).encode());
        }
    }

    fn ask(&self, question: Question) -> CallId {
        self.asked.update(|asked| asked + 1);
        let id = CallId(self.asked.get());
        self.tell(Event::Asked(id, question));
        id
    }

    fn reply_to(&self, wanted: CallId) -> HostReply {
        let mut early = self.early.borrow_mut();
        if let Some(index) = early.iter().position(|(id, _)| *id == wanted) {
            return early.remove(index).1;
        }
        loop {
            match self.receive() {
                Down::Reply(id, reply) if id == wanted => return reply,
                Down::Reply(id, reply) => early.push((id, reply)),
                Down::Setup(_) | Down::Run(_) => exit(2),
            }
        }
    }

    fn withdraw(&self, id: CallId) {
        self.early.borrow_mut().retain(|(other, _)| *other != id);
        send(PIPE, &Up::Event(Event::Withdrawn(id)).encode());
    }

    fn tell(&self, notice: Notice) {
        send(PIPE, &Up::Event(Event::Told(notice)).encode());
    }

    fn abandon(&self, ending: Ending) {
        send(PIPE, &Up::Event(Event::Ended(ending)).encode());
        exit(0)
    }
}
