//! The life of a fork: confine itself, say hello, run what it is sent.

use std::cell::RefCell;
use std::rc::Rc;

use rustix::process::getpid;

use super::confine::{Confinement, PIPE};
use super::link::{Inbox, send};
use super::{Order, exit, memory, refuse, rehearsal};
use crate::interpreter::{Engine, Host};
use crate::isolation::Event;
use crate::isolation::process::linux::Setup;
use crate::isolation::wire::{Caps, Down, Up};
use crate::outcome::{Limit, Stream};
use crate::request::{Ending, HostCall, HostReply};

/// Output goes in pieces of this size, so that the caller can stop a flood part way.
const OUTPUT_PIECE: usize = 1 << 15;

pub(super) fn run_fork(
    engine: &mut Engine,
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
    let caller = Rc::new(Caller(RefCell::new(Inbox::new())));
    let largest_frame = Caps::for_worker(&setup.limits).frame;
    send(PIPE, &Up::Hello(pid.as_raw_pid().to_string()).encode());
    rehearsal::while_idle(engine, setup);
    // After its last run it waits here to be killed. Exiting at once would take the core that the
    // caller is about to wake on.
    while let Down::Run(request) = caller.receive() {
        let ending = memory::blame_refusals(|| engine.run(request, caller.clone()));
        let mut frame = Up::Event(Event::Ended(ending)).encode();
        if frame.len() as u64 > largest_frame {
            frame = Up::Event(Event::Ended(Ending::Limit(Limit::MaxMemory))).encode();
        }
        send(PIPE, &frame);
    }
}

struct Caller(RefCell<Inbox>);

impl Caller {
    fn receive(&self) -> Down {
        self.0.borrow_mut().receive().unwrap_or_else(|| exit(0))
    }
}

impl Host for Caller {
    /// Buffers nothing, so that neither a kill nor a crash loses output.
    fn write(&self, stream: Stream, text: &str) {
        for piece in text.as_bytes().chunks(OUTPUT_PIECE) {
            let output = Event::Output((stream, piece.to_vec()));
            send(PIPE, &Up::Event(output).encode());
        }
    }

    fn call(&self, call: HostCall) -> HostReply {
        send(PIPE, &Up::Event(Event::Call(call)).encode());
        match self.receive() {
            Down::Reply(reply) => reply,
            Down::Setup(_) | Down::Run(_) => exit(2),
        }
    }

    fn abandon(&self, ending: Ending) {
        send(PIPE, &Up::Event(Event::Ended(ending)).encode());
        exit(0)
    }
}
