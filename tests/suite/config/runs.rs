//! A run that asks for more than its sandbox has, and what messages say in Rust.

use snipbox::{Allowlist, Limits, Sandbox, Snippet, Step, Value};

use crate::support::{PATIENCE, assert_contains};

const ADVICE: &str = "Error: the snippet printed more than its max_output of 4B. The run asked for \
    a max_output of 1MiB, but cannot exceed its sandbox's 4B; raise that with \
    SandboxBuilder::max_output";

fn tight() -> Sandbox {
    let builder = Sandbox::builder().timeout(PATIENCE);
    builder.max_output(4).max_recursion(50).build().unwrap()
}

fn asking(code: &str, change: impl FnOnce(&mut Limits)) -> Snippet<'_> {
    let mut limits = tight().limits();
    change(&mut limits);
    Snippet::new(code).limits(limits)
}

#[test]
fn a_run_that_asks_for_more_is_pointed_at_its_sandbox() {
    let more = || asking("print('Hello')", |it| it.max_output = 1 << 20);
    assert_eq!(tight().run(more()).unwrap().summary(), ADVICE);
    assert_eq!(tight().session().run(more()).unwrap().summary(), ADVICE);

    let dive = asking("def dive(): dive()\ndive()", |it| it.max_recursion = 99);
    let outcome = tight().run(dive).unwrap();
    assert_contains(
        outcome.error().unwrap().hint().unwrap(),
        "SandboxBuilder::max_recursion",
    );
}

#[test]
fn a_run_that_asks_for_no_more_of_the_limit_that_it_meets_is_not() {
    for max_output in [3, 4] {
        let snippet = asking("print('Hello')", |it| {
            (it.max_output, it.max_recursion) = (max_output, 99)
        });
        assert_eq!(
            tight().run(snippet).unwrap().summary(),
            format!("Error: the snippet printed more than its max_output of {max_output}B")
        );
    }
}

#[test]
fn a_saved_run_asks_for_the_limits_that_it_had() {
    let roomy = Sandbox::builder().timeout(PATIENCE).build().unwrap();
    let run = roomy
        .start(Snippet::new("print(ask())").pause_at("ask"))
        .unwrap();
    let Step::Paused(mut paused) = run.until_pause().unwrap() else {
        panic!("it did not pause")
    };
    let run = tight()
        .load(&paused.dump())
        .unwrap()
        .resume(Ok(Value::Str("Hello".into())));
    let Step::Ended(outcome) = run.until_pause().unwrap() else {
        panic!("it did not end")
    };
    assert_eq!(outcome.summary(), ADVICE);
}

#[test]
fn messages_in_rust_name_methods() {
    let hint = |code| tight().run(code).unwrap().denials()[0].hint().to_owned();
    let build = |allowlist| {
        Sandbox::builder()
            .allowlist(allowlist)
            .build()
            .unwrap_err()
            .to_string()
    };
    let minimal = Allowlist::default;
    for (message, part) in [
        (hint("sum"), r#"call Allowlist::allow(["sum"])"#),
        (
            hint("import math"),
            r#"call Allowlist::allow_modules(["math"])"#,
        ),
        (
            minimal().allow(["math"]).unwrap_err().to_string(),
            "Allowlist::allow_modules",
        ),
        (
            build(minimal().allow_modules(["sum"]).unwrap()),
            "Allowlist::allow(",
        ),
        (
            build(Allowlist::preset("unrestricted").unwrap()),
            "(Isolation::Docker)",
        ),
    ] {
        assert_contains(&message, part);
        assert!(!message.contains("--"), "{message}");
    }
}
