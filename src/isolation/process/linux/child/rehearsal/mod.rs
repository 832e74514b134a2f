//! Throwaway runs, which leave no variable behind.
//!
//! In the template they do what only a first run needs. In a waiting fork they take the page faults
//! that the real run would: most of a short run's time.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::{Cores, exit, link};
use crate::allocator;
use crate::allowlist::{Grants, Limits};
use crate::interpreter::{Engine, Host};
use crate::isolation::process::linux::{LEAST_MEMORY, Setup};
use crate::outcome::Stream;
use crate::request::{CallId, Ending, HostReply, Notice, Question, Request};

/// A fork that has waited this long is not needed in a hurry.
const IDLE: Duration = Duration::from_millis(2);
const IDLE_IN_A_CROWD: Duration = Duration::from_millis(100);

const PRINTING: &str = include_str!("printing.py");

/// The modules that snippets import most.
const IMPORTING: [(&str, &str); 3] = [
    ("json", include_str!("with_json.py")),
    ("collections", include_str!("with_collections.py")),
    ("re", include_str!("with_re.py")),
];

pub(super) fn in_template(engine: &mut Engine, grants: &Arc<Grants>, setup: &Setup) {
    // A tiny limit is for snippets to meet, not for the template to die of.
    let limits = setup.limits;
    let max_memory = limits.max_memory.max(LEAST_MEMORY);
    engine.adopt(
        grants,
        Limits {
            max_memory,
            ..limits
        },
    );
    run(engine, PRINTING);
    if setup.warm {
        // Often enough for the interpreter to specialise the library's bytecode.
        for _ in 0..3 {
            importing(setup).for_each(|code| run(engine, code));
        }
    }
    engine.reset();
    engine.adopt(grants, limits);
}

pub(super) fn before_hello(engine: &mut Engine, setup: &Setup, cores: Cores) {
    if suits_forks(setup) && cores == Cores::Spare {
        run(engine, PRINTING);
        engine.reset();
    }
}

/// Gives way as soon as a run arrives. These delete their own variables, since a reset after an
/// import would touch the whole library.
pub(super) fn while_idle(engine: &mut Engine, setup: &Setup, cores: Cores) {
    let mut patience = match cores {
        Cores::Spare => IDLE,
        Cores::Crowded => IDLE_IN_A_CROWD,
    };
    for code in importing(setup).filter(|_| suits_forks(setup)) {
        if link::has_mail(patience) {
            return;
        }
        run(engine, code);
        patience = Duration::ZERO;
    }
}

fn suits_forks(setup: &Setup) -> bool {
    setup.warm && setup.limits.max_memory >= LEAST_MEMORY
}

fn importing(setup: &Setup) -> impl Iterator<Item = &'static str> {
    let granted = |(module, code)| setup.grants.can_import(module).then_some(code);
    IMPORTING.into_iter().filter_map(granted)
}

fn run(engine: &mut Engine, code: &str) {
    let request = Request {
        code: code.to_owned(),
        filename: "<rehearsal>".to_owned(),
        ..Request::default()
    };
    engine.run(request, Rc::new(Nobody));
    // What it keeps is not the snippet's.
    allocator::open_account();
}

struct Nobody;

impl Host for Nobody {
    fn write(&self, _: Stream, _: &[u8]) {}

    fn withdraw(&self, _: CallId) {}

    fn tell(&self, _: Notice) {}

    fn ask(&self, _: Question) -> CallId {
        CallId(0)
    }

    fn reply_to(&self, _: CallId) -> HostReply {
        HostReply::Finish
    }

    fn abandon(&self, _: Ending) {
        exit(2)
    }
}
