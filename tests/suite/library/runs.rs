//! One run: its outcome, its limits, its output and its cancelling.

use std::time::Duration;

use serde_json::json;
use snipbox::{CancelHandle, Error, Limit, Sandbox, Snippet, Status, Stream, run_restricted_code};

use super::{Level, repr};
use crate::support::assert_contains;

#[test]
fn run_restricted_code_returns_the_summary() {
    assert_eq!(run_restricted_code("x = 1"), "Code executed successfully");
    for name in ["open", "eval", "__import__"] {
        let summary = run_restricted_code(&format!("{name}('1')"));
        assert_eq!(summary, format!("Error: name '{name}' is not defined"));
    }
}

#[test]
fn a_lone_expression_ends_as_it_does_in_a_longer_snippet() {
    let allowlist = snipbox::Allowlist::preset("script").unwrap();
    let sandbox = Sandbox::builder().allowlist(allowlist).build().unwrap();
    let ending = |code: &str| crate::support::steady_json(&sandbox.run(code).unwrap());
    for line in [
        "'no docstring'",
        "print(__name__, __doc__, sorted(globals()))",
        "*'ab', 10**23 / 1000, 2.0 // 1",
        "dict(**{}) # a comment",
        "# only a comment",
        "len('é') + [][0]",
        "eval('1 / 0')",
        "__result__",
        "__import__",
        "*'ab'",
        " 1",
        "yield",
        "pass",
        "raise KeyError",
        "print 1",
        "1 1",
    ] {
        let longer = ending(&format!("{line}\n\n"));
        assert_eq!(ending(line), longer, "{line}");
        assert_eq!(ending(&format!("{line}\n")), longer, "{line}");
    }
}

#[test]
fn the_public_types_cross_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(
        Sandbox,
        snipbox::SandboxBuilder,
        snipbox::Session,
        snipbox::Outcome,
        Error,
    )>();
}

#[test]
fn an_outcome_has_the_documented_json() {
    let outcome = Sandbox::new()
        .unwrap()
        .run("print(1)\nopen('/etc/passwd')")
        .unwrap();
    let mut found = crate::support::steady_json(&outcome);
    assert_contains(
        found["error"]["traceback"].take().as_str().unwrap(),
        "line 2",
    );
    assert_contains(found["error"]["hint"].take().as_str().unwrap(), "'minimal'");
    assert_contains(
        found["denials"][0]["hint"].take().as_str().unwrap(),
        "'minimal'",
    );
    let expected = json!({
        "status": "denied", "summary": "Error: name 'open' is not defined",
        "stdout": "1\n", "stderr": "", "value": null, "limit": null, "duration_ms": null,
        "cpu_ms": null, "peak_memory": null, "exit_code": null,
        "finished_by": null, "state_lost": false, "line": null, "files": [],
        "denials": [{"name": "open", "hint": null}],
        "error": {
            "type": "NameError", "message": "name 'open' is not defined",
            "line": 2, "column": 1, "end_column": 5, "traceback": null, "hint": null,
        },
    });
    assert_eq!(found, expected);
}

#[test]
fn an_exception_without_a_message_is_summarised_by_its_type() {
    let outcome = Level::in_process().sandbox().run("assert False").unwrap();
    assert_eq!(outcome.summary(), "Error: AssertionError");
}

#[test]
fn max_source_is_exact_and_does_not_count_a_bom() {
    let sandbox = Sandbox::builder().max_source(5).build().unwrap();
    assert_eq!(repr(sandbox.run("\u{feff}12345")), "12345");
    let outcome = sandbox.run("123456").unwrap();
    assert_eq!(outcome.limit(), Some(Limit::MaxSource));
    assert_eq!(
        outcome.summary(),
        "Error: the snippet is longer than its max_source of 5B"
    );
}

#[test]
fn a_result_too_slow_to_print_is_a_limit() {
    let sandbox = Level::in_process().sandbox();
    assert_eq!(sandbox.run("1 << 6_000_000").unwrap().status(), Status::Ok);
    let outcome = sandbox.run("[1 << 6_000_000] * 2").unwrap();
    assert_eq!(outcome.limit(), Some(Limit::MaxOutput));
}

#[test]
fn a_zero_limit_is_refused() {
    let error = Sandbox::builder()
        .timeout(Duration::ZERO)
        .build()
        .unwrap_err();
    assert_contains(&error.to_string(), "timeout cannot be zero");
}

#[test]
fn with_the_allocator_every_limit_is_enforced() {
    let sandbox = Sandbox::builder().max_memory(64 << 20).build().unwrap();
    assert_eq!(sandbox.unenforced_limits(), []);
}

#[test]
fn a_cancelled_handle_stops_a_run_before_it_starts() {
    let handle = CancelHandle::new();
    handle.cancel();
    let outcome = Sandbox::new()
        .unwrap()
        .run(Snippet::new("print(1)").cancel_handle(handle));
    let outcome = outcome.unwrap();
    assert_eq!(
        (outcome.status(), outcome.stdout()),
        (Status::Cancelled, "")
    );
}

#[test]
fn a_panic_in_the_output_callback_reaches_the_caller_and_spares_the_sandbox() {
    let sandbox = Level::in_process().sandbox();
    let snippet = Snippet::new("print(1)\nwhile True: pass").on_output(|_, _| panic!("on purpose"));
    let run = std::panic::AssertUnwindSafe(|| sandbox.run(snippet));
    assert!(std::panic::catch_unwind(run).is_err());
    assert_eq!(repr(sandbox.run("1")), "1");
}

at_every_level! {
    fn no_variable_holds_the_result(level) {
        let stdlib = snipbox::Allowlist::preset("stdlib").unwrap();
        let sandbox = level.builder().allowlist(stdlib.allow(["globals"]).unwrap());
        let mut session = sandbox.build().unwrap().session();
        assert_eq!(repr(session.run("globals()['<result>'] = 1")), "None");
        assert_eq!(repr(session.run("'only a string'")), "'only a string'");
        assert_eq!(repr(session.run("globals()['<result>']")), "1");
    }

    fn output_streams_while_the_snippet_runs_and_outlasts_a_cancel(level) {
        let handle = CancelHandle::new();
        let (mut stdout, mut stderr) = (String::new(), String::new());
        let code = "import sys\nprint('é')\nprint('oh', file=sys.stderr)\nwhile True: pass";
        let snippet = Snippet::new(code).cancel_handle(handle.clone()).on_output(|stream, text| {
            match stream {
                Stream::Stdout => stdout.push_str(text),
                Stream::Stderr => stderr.push_str(text),
            }
            if stdout == "é\n" && stderr == "oh\n" {
                handle.cancel();
            }
        });
        let outcome = level.sandbox().run(snippet).unwrap();
        assert_eq!(outcome.status(), Status::Cancelled, "{outcome:?}");
        assert_eq!((outcome.stdout(), outcome.stderr()), ("é\n", "oh\n"));
    }

    fn max_output_is_exact_and_keeps_what_fits(level) {
        let sandbox = level.builder().max_output(6).build().unwrap();
        let exact = sandbox.run("print('abcde')").unwrap();
        assert_eq!((exact.status(), exact.stdout()), (Status::Ok, "abcde\n"));
        let over = sandbox.run("print('abcdeé')").unwrap();
        assert_eq!((over.limit(), over.stdout()), (Some(Limit::MaxOutput), "abcde"));
    }

    fn the_timeout_ends_a_run(level) {
        let timeout = Duration::from_millis(200);
        let sandbox = level.builder().timeout(timeout).build().unwrap();
        let outcome = sandbox.run("while True: pass").unwrap();
        assert_eq!(outcome.summary(), "Error: the snippet ran longer than its timeout of 200ms");
        assert_eq!(outcome.limit(), Some(Limit::Timeout));
        assert!(outcome.duration() >= timeout);
        assert!(!outcome.state_lost());
    }
}
