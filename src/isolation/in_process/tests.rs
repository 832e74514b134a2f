//! In-process runs where `snipbox::Allocator` is not installed, as it is not in unit tests.

use crate::{Allowlist, Limit, Sandbox};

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
