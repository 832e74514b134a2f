//! The template: a process that boots the interpreter once, and then only forks.

#![allow(unsafe_code)]

mod confine;
mod heap_gaps;
mod huge_code;
mod interruption;
mod link;
mod memory;
mod rehearsal;
mod serve;
mod syscalls;

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Barrier, mpsc};

use rustix::io::retry_on_intr;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::stdio::stdin;

use self::confine::{Confinement, Killer, prepare_template};
use self::link::{Inbox, send};
use super::{SPEAKS, Setup, VERSION, failed_step};
use crate::interpreter::{Engine, Stack};
use crate::isolation::Event;
use crate::isolation::wire::{Down, PROTOCOL, Up};
use crate::request::Ending;

/// The descriptors that the caller sends for one fork.
struct Order {
    socket: OwnedFd,
    pipe: OwnedFd,
}

/// Whether the caller's runs leave a core free for work that may turn out to be needless.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cores {
    Spare,
    Crowded,
}

pub(super) fn run_template() -> ! {
    let Some(Down::Setup(setup)) = Inbox::new().receive() else {
        exit(2)
    };
    // Before the setup is parsed, since that of another version may not parse.
    let hello = format!("{VERSION}{SPEAKS}{PROTOCOL}");
    send(stdin(), &Up::Hello(hello).encode());
    let failure = match serde_json::from_str(&setup) {
        Ok(setup) => serve_orders(setup),
        Err(error) => format!("its setup is from another build of snipbox: {error}"),
    };
    loop {
        refuse(next_order().0.pipe, &failure);
    }
}

/// Returns only if it cannot serve them, with the reason.
fn serve_orders(setup: Setup) -> String {
    let killer = match prepare_template(setup.caller_pid) {
        Ok(killer) => killer,
        Err(reason) => return reason,
    };
    // A fork has only the thread that made it, so the other must hold no lock by then.
    let spawned = Arc::new(Barrier::new(2));
    let (report, failure) = mpsc::channel();
    let engine_side = spawned.clone();
    let started = Stack::new(&setup.limits).spawn(move || {
        engine_side.wait();
        let _ = report.send(boot_and_fork(&setup, killer));
    });
    if let Err(error) = started {
        return failed_step("start the interpreter's thread", error);
    }
    spawned.wait();
    let panicked = |_| "the interpreter panicked while it booted".to_owned();
    failure.recv().unwrap_or_else(panicked)
}

fn boot_and_fork(setup: &Setup, killer: Killer) -> String {
    let mut engine = match Engine::boot(&setup.grants, setup.limits) {
        Ok(engine) => engine,
        Err(reason) => return format!("cannot boot the interpreter: {reason}"),
    };
    if setup.warm {
        engine.preload();
        huge_code::move_code_to_huge_pages();
    }
    let grants = Arc::new(setup.grants.clone());
    rehearsal::in_template(&mut engine, &grants, setup);
    interruption::listen(engine.interrupter());
    let confine = |it: Confinement| it.apply_to_template().map(|()| it);
    let confinement = match Confinement::new(setup, killer).and_then(confine) {
        Ok(confinement) => confinement,
        Err(reason) => return reason,
    };
    if setup.warm {
        heap_gaps::fill();
    }
    loop {
        let (order, cores) = next_order();
        match fork_sibling() {
            Ok(Side::Template) => {}
            Ok(Side::Fork) => {
                // Unwinding further would run the template's own code in the fork.
                let work =
                    || serve::run_fork(&mut engine, &grants, setup, &confinement, order, cores);
                let _ = catch_unwind(AssertUnwindSafe(work));
                exit(1)
            }
            Err(error) => refuse(order.pipe, &failed_step("fork (clone)", error)),
        }
    }
}

/// Waits for an order, and exits if the caller has gone.
fn next_order() -> (Order, Cores) {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    let mut data = [IoSliceMut::new(&mut byte)];
    let _ = retry_on_intr(|| recvmsg(stdin(), &mut data, &mut rights, RecvFlags::empty()));
    if let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = rights.drain().next()
        && let (Some(socket), Some(pipe)) = (descriptors.next(), descriptors.next())
    {
        let cores = if byte == [0] {
            Cores::Spare
        } else {
            Cores::Crowded
        };
        return (Order { socket, pipe }, cores);
    }
    exit(0)
}

/// Tells the caller why an order comes to nothing.
fn refuse(pipe: impl AsFd, reason: &str) {
    let ending = Ending::Crashed(reason.to_owned());
    send(pipe.as_fd(), &Up::Event(Event::Ended(ending)).encode());
}

enum Side {
    Template,
    Fork,
}

/// Forks, with the caller as the new process's parent.
fn fork_sibling() -> io::Result<Side> {
    let flags = libc::c_long::from(libc::CLONE_PARENT | libc::SIGCHLD);
    // SAFETY: with no stack and no sharing flags this is `fork`, less libc's fork handlers. Those
    // mend locks that other threads hold, and the only other thread is asleep in `join`.
    match unsafe { libc::syscall(libc::SYS_clone, flags, 0_usize, 0_usize, 0_usize, 0_usize) } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(Side::Fork),
        _ => Ok(Side::Template),
    }
}

/// Exits without the exit handlers of the program that we are part of.
fn exit(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}
