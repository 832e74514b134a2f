//! Warm-up runs, which leave no variable behind.
//!
//! In the template they do the one-off work of a first run. In an idle fork they trigger the
//! copy-on-write page faults, which would otherwise be most of a short run's time.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::link;
use super::sys::exit;
use crate::allocator;
use crate::allowlist::Grants;
use crate::interpreter::{Engine, Host};
use crate::isolation::process::linux::protocol::{MIN_MEMORY, Setup};
use crate::outcome::Stream;
use crate::request::{CallId, Ending, HostReply, Notice, Question, Request};

/// How long a fork waits for a run before it spends time on warming up imports.
const IDLE_DELAY: Duration = Duration::from_millis(2);
const BUSY_DELAY: Duration = Duration::from_millis(100);

const PRINTING: &str = include_str!("printing.py");

/// The modules that snippets import most.
const IMPORTING: [(&str, &str); 3] = [
    ("json", include_str!("with_json.py")),
    ("collections", include_str!("with_collections.py")),
    ("re", include_str!("with_re.py")),
];

pub(super) fn in_template(engine: &mut Engine, grants: &Arc<Grants>, setup: &Setup) {
    // Raise a tiny `max_memory`, which would otherwise end the template's own warm-up.
    let mut raised = setup.limits;
    raised.max_memory = raised.max_memory.max(MIN_MEMORY);
    engine.configure(grants, raised);
    run(engine, PRINTING);
    if setup.warm {
        // Often enough for the interpreter to specialise the library's bytecode.
        for _ in 0..3 {
            import_scripts(setup).for_each(|code| run(engine, code));
        }
    }
    engine.reset();
    engine.configure(grants, setup.limits);
}

pub(super) fn before_hello(engine: &mut Engine, setup: &Setup, cores_are_busy: bool) {
    if is_enabled_in_forks(setup) && !cores_are_busy {
        run(engine, PRINTING);
        engine.reset();
    }
}

/// Returns as soon as a run arrives. The scripts delete their own variables, since a reset after an
/// import would touch every page of the library.
pub(super) fn while_idle(engine: &mut Engine, setup: &Setup, cores_are_busy: bool) {
    let mut timeout = if cores_are_busy {
        BUSY_DELAY
    } else {
        IDLE_DELAY
    };
    for code in import_scripts(setup).filter(|_| is_enabled_in_forks(setup)) {
        if link::has_message(timeout) {
            return;
        }
        run(engine, code);
        timeout = Duration::ZERO;
    }
}

fn is_enabled_in_forks(setup: &Setup) -> bool {
    setup.warm && setup.limits.max_memory >= MIN_MEMORY
}

fn import_scripts(setup: &Setup) -> impl Iterator<Item = &'static str> {
    let granted = |(module, code)| setup.grants.can_import(module).then_some(code);
    IMPORTING.into_iter().filter_map(granted)
}

fn run(engine: &mut Engine, code: &str) {
    let request = Request {
        code: code.to_owned(),
        filename: "<warm-up>".to_owned(),
        ..Request::default()
    };
    engine.run(request, Rc::new(NullHost));
    // Do not charge the snippet for memory that the warm-up still holds.
    allocator::open_account();
}

struct NullHost;

impl Host for NullHost {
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
