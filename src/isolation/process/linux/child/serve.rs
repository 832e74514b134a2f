//! The life of a fork: confine itself, say hello, run what it is sent.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustix::process::getpid;

use super::confine::{Confinement, PIPE};
use super::link::{Inbox, poll_for_mail, send};
use super::{Cores, Order, exit, interruption, memory, rehearsal};
use crate::allowlist::Grants;
use crate::interpreter::{Engine, Host};
use crate::isolation::Event;
use crate::isolation::open_questions::OpenQuestions;
use crate::isolation::process::linux::Setup;
use crate::isolation::wire::{Caps, Down, Up};
use crate::outcome::{Limit, Stream};
use crate::request::{CallId, Ending, HostReply, Notice, Question};

/// Output goes in pieces of this size, so that the caller can stop a flood part way.
const OUTPUT_PIECE: usize = 1 << 15;

pub(super) fn run_fork(
    engine: &mut Engine,
    grants: &Arc<Grants>,
    setup: &Setup,
    confinement: &Confinement,
    order: Order,
    cores: Cores,
) {
    let pid = getpid();
    if !confinement.apply_to_fork(order) {
        return;
    }
    engine.after_fork();
    rehearsal::before_hello(engine, setup, cores);
    let caller = Rc::new(Caller::new());
    let hello = Up::Hello(pid.as_raw_pid().to_string()).encode();
    send(PIPE, &hello);
    rehearsal::while_idle(engine, setup, cores);
    // After its last run it waits here to be killed. Exiting at once would take the core that the
    // caller is about to wake on.
    loop {
        match caller.next_order() {
            Down::Run(request) => {
                caller
                    .largest_frame
                    .set(Caps::for_worker(&request.limits).frame);
                engine.adopt(grants, request.limits);
                let ending = memory::blame_refusals(|| engine.run(request, caller.clone()));
                caller.tell(Event::Ended(ending));
                caller.open.take();
            }
            Down::Reset { may_poll } if engine.reset() => {
                send(PIPE, &hello);
                if may_poll {
                    poll_for_mail();
                }
            }
            // The last run did not wait for it.
            Down::Reply(..) => {}
            Down::Reset { .. } | Down::Setup(_) => exit(2),
        }
    }
}

struct Caller {
    inbox: RefCell<Inbox>,
    largest_frame: Cell<u64>,
    asked: Cell<u64>,
    open: RefCell<OpenQuestions>,
    /// An order to reset that came during a run.
    next: Cell<Option<Down>>,
}

impl Caller {
    fn new() -> Self {
        Self {
            inbox: RefCell::new(Inbox::new()),
            largest_frame: Cell::new(0),
            asked: Cell::new(0),
            open: RefCell::default(),
            next: Cell::new(None),
        }
    }

    fn tell(&self, event: Event) {
        let mut frame = Up::Event(event).encode();
        if frame.len() as u64 > self.largest_frame.get() {
            frame = Up::Event(Event::Ended(Ending::Limit(Limit::MaxMemory))).encode();
        }
        send(PIPE, &frame);
    }

    fn next_order(&self) -> Down {
        let receive = || self.inbox.borrow_mut().receive();
        self.next.take().or_else(receive).unwrap_or_else(|| exit(0))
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
        self.open.borrow_mut().add(id);
        self.tell(Event::Asked(id, question));
        id
    }

    fn reply_to(&self, wanted: CallId) -> HostReply {
        let mut open = self.open.borrow_mut();
        while !open.is_answered(wanted) {
            match self.inbox.borrow_mut().receive() {
                Some(Down::Reply(id, reply)) => open.answer(id, reply),
                order @ Some(Down::Reset { .. }) => self.next.set(order),
                None if interruption::has_come() => break,
                None => exit(0),
                Some(Down::Setup(_) | Down::Run(_)) => exit(2),
            }
        }
        open.close(wanted).unwrap_or(HostReply::Finish)
    }

    fn withdraw(&self, id: CallId) {
        self.open.borrow_mut().close(id);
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
