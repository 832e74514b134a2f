//! Whatever `check` passes is never denied when it runs.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use snipbox::Status;

use super::{allowlist, findings, sandbox};

const LIST: &str = "builtins = ['class', 'len', 'ZeroDivisionError']
modules = ['math', 'contextlib.suppress']
deny = ['math.e']";

/// Few names, so that bindings and uses often meet. Of the builtins, only `len` is granted.
fn name() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["id", "id", "id", "max", "len", "x"][..])
}

/// Fills in `N` with a name, `C` with a condition, and each `E` or `B` with the next of `parts`.
fn fill(
    forms: &'static [&'static str],
    parts: impl Strategy<Value = [String; 3]>,
) -> impl Strategy<Value = String> {
    (prop::sample::select(forms), name(), any::<bool>(), parts).prop_map(
        |(form, name, condition, parts)| {
            let mut parts = parts.into_iter();
            let piece = |character| match character {
                'N' => name.to_owned(),
                'C' => if condition { "[1][:]" } else { "[]" }.to_owned(),
                'E' => parts.next().unwrap(),
                'B' => format!("\n{}", parts.next().unwrap()).replace('\n', "\n "),
                _ => character.to_string(),
            };
            form.chars().map(piece).collect()
        },
    )
}

fn expression() -> BoxedStrategy<String> {
    const FORMS: &[&str] = &[
        "(N := E)",
        "(C and E)",
        "(E if C else E)",
        "(lambda N: E)(1)",
        "(lambda: E)()",
        "[E for N in C]",
        "[*(E for _ in C)]",
        "(E, E)",
    ];
    let leaf = prop_oneof![3 => name().prop_map(str::to_owned), 2 => Just("1".to_owned())];
    leaf.prop_recursive(2, 4, 2, |inner| {
        fill(FORMS, [inner.clone(), inner.clone(), inner])
    })
    .boxed()
}

fn block() -> BoxedStrategy<String> {
    const SIMPLE: &[&str] = &[
        "N = 1",
        "N = 1",
        "N = E",
        "E",
        "N",
        "try: del N\nexcept: pass",
        "N = 1\ndel N",
        "N: 1",
        "f()",
        "g()",
        "import math as N",
        "N.pi",
        "N.e",
        "from math import pi as N",
        "x = N",
        "1 / len(C)",
    ];
    const COMPOUND: &[&str] = &[
        "if C:B",
        "if C:B\nelse:B",
        "for N in C:B",
        "for _ in 1, 2:B",
        "for _ in C:B\n break\nelse:B",
        "while True:B\n break",
        "try:B\nexcept:B",
        "try:B\n 1 / 0\nexcept failure as N:B",
        "try:B\nexcept: pass\nfinally:B",
        "with suppress(failure):B",
        "def f():B",
        "def g(N=1):B\ng()",
        "def f():\n global NB",
        "def g():\n global NB\ng()",
        "class A:B",
        "class A:\n def m(self):\n  NB\nA().m()",
        "match C:\n case [N]: pass",
    ];
    let lines = |statement: BoxedStrategy<String>| {
        prop::collection::vec(statement, 1..4).prop_map(|lines| lines.join("\n"))
    };
    let simple = fill(SIMPLE, [expression(), expression(), expression()]).boxed();
    let nest = |inner: BoxedStrategy<String>| {
        lines(
            prop_oneof![
                simple.clone(),
                fill(COMPOUND, [inner.clone(), inner.clone(), inner])
            ]
            .boxed(),
        )
        .boxed()
    };
    nest(nest(lines(simple.clone()).boxed()))
}

#[test]
fn what_check_passes_is_never_denied() {
    const PRELUDE: &str = "from contextlib import suppress
failure = ZeroDivisionError
x = 1
def f(): pass
def g(): pass
";
    let allowlist = allowlist(LIST);
    let sandbox = sandbox(&allowlist);
    let (mut runner, snippets) = (TestRunner::deterministic(), block());
    let (mut ran_with_a_builtin_name, mut denied) = (0, 0);
    for _ in 0..2000 {
        let code = PRELUDE.to_owned() + &snippets.new_tree(&mut runner).unwrap().current();
        let passed = findings(&allowlist, &code).is_empty();
        let outcome = sandbox.run(&code).unwrap();
        assert!(
            !passed || outcome.status() != Status::Denied,
            "{}:\n{code}",
            outcome.summary()
        );
        ran_with_a_builtin_name +=
            usize::from(passed && outcome.status() == Status::Ok && code.contains("id"));
        denied += usize::from(outcome.status() == Status::Denied);
    }
    // Neither side of the property may be empty.
    assert!(
        ran_with_a_builtin_name > 100 && denied > 100,
        "{ran_with_a_builtin_name}, {denied}"
    );
}
