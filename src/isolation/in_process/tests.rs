//! The parts of in-process isolation, and its locks.

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use super::boot::{self, BootError};
use super::mailbox::{Backlog, Mailbox};
use crate::request::{HostCall, HostReply, Question};
use crate::{Allowlist, CancelHandle, Sandbox, Stream};

/// Under `cfg(test)` the lock on creating types never times out, so a deadlock fails this test.
#[test]
fn engines_start_while_others_import() {
    const THREADS: usize = 64;
    let sandbox = Sandbox::builder()
        .allowlist(Allowlist::preset("stdlib").unwrap())
        .timeout(Duration::from_secs(120))
        .build()
        .unwrap();
    let code = "import math, itertools, cmath, binascii, unicodedata, struct, heapq\nprint(1)";
    let all_have_run = Barrier::new(THREADS);
    let run = || {
        // Each session keeps an engine of its own.
        let mut session = sandbox.session();
        let outcome = session.run(code);
        all_have_run.wait();
        assert_eq!(outcome.unwrap().stdout(), "1\n");
    };
    thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(run))));
}

#[test]
fn replies_find_their_questions_in_any_order() {
    let mailbox = Mailbox::default();
    let call = HostCall {
        name: "f".into(),
        args: Vec::new(),
        kwargs: Vec::new(),
    };
    let ids = [(); 3].map(|()| mailbox.ask(Question::Call(call.clone())));
    for index in [1, 0] {
        mailbox.reply(ids[index], HostReply::Return(index.into()));
    }
    mailbox.cancel_waits();
    let replies = ids.map(|id| format!("{:?}", mailbox.reply_to(id)));
    assert_eq!(replies, ["Return(Int(0))", "Return(Int(1))", "Finish"]);
}

#[test]
fn output_that_changes_its_stream_fills_the_backlog_by_its_pieces() {
    let mailbox = Mailbox::default();
    let mut streams = [Stream::Stdout, Stream::Stderr].into_iter().cycle();
    let written = streams.position(|stream| mailbox.write(stream, b"a") == Backlog::Full);
    assert!(matches!(written, Some(1000..10_000)), "{written:?}");
    while mailbox.next_event(Instant::now()).is_some() {}
    assert!(mailbox.write(Stream::Stdout, b"a") == Backlog::HasRoom);
}

#[test]
fn the_wait_for_a_boot_has_a_deadline_and_can_be_cancelled() {
    let (_engine, report) = std::sync::mpsc::channel::<()>();
    let cancel = CancelHandle::new();
    let wait = |timeout| boot::wait_for(&report, timeout, &cancel);
    assert_eq!(wait(Duration::from_millis(30)), Err(BootError::TimedOut));
    cancel.cancel();
    assert_eq!(wait(Duration::MAX), Err(BootError::Cancelled));
}
