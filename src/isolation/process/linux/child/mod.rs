//! The template: a process that boots the interpreter once, and then only forks.

mod confine;
mod heap_gaps;
mod huge_pages;
mod link;
mod memory;
mod serve;
mod stop_signal;
mod sys;
mod syscalls;
mod warm_up;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Barrier, mpsc};

use rustix::stdio::stdin;

use self::confine::{Confinement, ParentDeath, prepare_template};
use self::link::{ForkRequest, Inbox, report_failure, send};
use self::sys::{Side, exit, fork_sibling};
use super::protocol::{HELLO_SEPARATOR, Setup, VERSION, failed_step};
use crate::interpreter::{Engine, Stack};
use crate::isolation::wire::{FromWorker, PROTOCOL, ToWorker};

pub(super) fn run_template() -> ! {
    let Some(ToWorker::Setup(setup)) = Inbox::default().receive() else {
        exit(2)
    };
    // Say hello first: another version's setup may not parse, and the caller must learn why.
    let hello = format!("{VERSION}{HELLO_SEPARATOR}{PROTOCOL}");
    send(stdin(), &FromWorker::Hello(hello).encode());
    let failure = match serde_json::from_str(&setup) {
        Ok(setup) => serve_requests(setup),
        Err(error) => format!("its setup is from another build of snipbox: {error}"),
    };
    loop {
        report_failure(ForkRequest::receive().pipe, &failure);
    }
}

/// Serves requests for forks. Returns only on failure, with the reason.
fn serve_requests(setup: Setup) -> String {
    let parent_death = match prepare_template(setup.caller_pid) {
        Ok(parent_death) => parent_death,
        Err(reason) => return reason,
    };
    // A fork inherits only the engine's thread, so this thread must hold no lock by then.
    let spawned = Arc::new(Barrier::new(2));
    let (report, failure) = mpsc::channel();
    let engine_side = spawned.clone();
    let started = Stack::new(&setup.limits).spawn(move || {
        engine_side.wait();
        let _ = report.send(boot_and_fork(&setup, parent_death));
    });
    if let Err(error) = started {
        return failed_step("start the interpreter's thread", error);
    }
    spawned.wait();
    let panicked = |_| "the interpreter panicked while it booted".to_owned();
    failure.recv().unwrap_or_else(panicked)
}

fn boot_and_fork(setup: &Setup, parent_death: ParentDeath) -> String {
    let mut engine = match Engine::boot(&setup.grants, setup.limits) {
        Ok(engine) => engine,
        Err(reason) => return format!("cannot boot the interpreter: {reason}"),
    };
    if setup.warm {
        engine.preload();
        huge_pages::move_code_to_huge_pages();
    }
    let grants = Arc::new(setup.grants.clone());
    warm_up::in_template(&mut engine, &grants, setup);
    stop_signal::install_handler(engine.interrupter());
    let confine = |it: Confinement| it.apply_to_template().map(|()| it);
    let confinement = match Confinement::new(setup, parent_death).and_then(confine) {
        Ok(confinement) => confinement,
        Err(reason) => return reason,
    };
    if setup.warm {
        heap_gaps::fill();
    }
    loop {
        let request = ForkRequest::receive();
        match fork_sibling() {
            Ok(Side::Template) => {}
            Ok(Side::Fork) => {
                // Unwinding further would run the template's own code in the fork.
                let work = || serve::run_fork(&mut engine, &grants, setup, &confinement, request);
                let _ = catch_unwind(AssertUnwindSafe(work));
                exit(1)
            }
            Err(error) => report_failure(request.pipe, &failed_step("fork (clone)", error)),
        }
    }
}
