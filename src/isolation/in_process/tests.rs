//! In-process runs where `snipbox::Allocator` is not installed, as it is not in unit tests.

use std::time::{Duration, Instant};

use super::boot::{self, Unbooted};
use super::mailbox::{Backlog, Mailbox};
use crate::request::{HostCall, HostReply, Question};
use crate::{Allowlist, CancelHandle, Error, Limit, Limits, Sandbox, Snippet, Stream};

fn limit_of(code: &str) -> Option<Limit> {
    assert!(!crate::allocator::is_installed());
    let allowlist = Allowlist::from_toml("extends = 'stdlib'\nlimits.timeout = '2min'").unwrap();
    let outcome = Sandbox::builder()
        .allowlist(allowlist)
        .build()
        .unwrap()
        .run(code)
        .unwrap();
    assert!(outcome.error().is_none(), "{outcome:?}");
    outcome.limit()
}

#[test]
fn a_single_operation_past_max_memory_is_refused() {
    for code in [
        "'a' * (257 << 20)",
        "[0] * (33 << 20)",
        "bytes(257 << 20)",
        "list(range(10**9))",
        "''.join(['a' * 2**20] * 257)",
        "f'{1:300000000}'",
        "1 << 2**32",
    ] {
        assert_eq!(limit_of(code), Some(Limit::MaxMemory), "{code}");
    }
}

#[test]
fn a_single_operation_within_max_memory_is_done() {
    assert_eq!(limit_of("len(bytes(255 << 20))"), None);
}

#[test]
fn a_string_that_doubles_is_stopped() {
    let code = "text = 'abc'\nwhile len(text) < 2**32:\n    text += text";
    assert_eq!(limit_of(code), Some(Limit::MaxMemory));
}

#[test]
fn a_run_cannot_lower_a_max_memory_that_is_not_counted() {
    let sandbox = Sandbox::builder()
        .limits(Limits::default())
        .build()
        .unwrap();
    let lower = Limits {
        max_memory: 1 << 20,
        ..Limits::default()
    };
    let refused = sandbox.run(Snippet::new("1").limits(lower));
    assert!(matches!(refused, Err(Error::MemoryNotCounted)));
    let refused = Sandbox::builder().limits(lower).build();
    assert!(matches!(refused, Err(Error::MemoryNotCounted)));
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
    mailbox.hang_up();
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
    let wait = |patience| boot::wait_for(&report, patience, &cancel);
    assert_eq!(wait(Duration::from_millis(30)), Err(Unbooted::Late));
    cancel.cancel();
    assert_eq!(wait(Duration::MAX), Err(Unbooted::Cancelled));
}
