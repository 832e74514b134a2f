//! Values on their way into a snippet and out again.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use snipbox::{Error, Limit, Sandbox, Snippet, Value};

use super::{Level, repr};
use crate::support::assert_contains;

/// Values that a snippet gives back equal. A set has one member at most, since its order is free.
pub fn any_value() -> impl Strategy<Value = Value> {
    let integer = "-?[1-9][0-9]{0,60}".prop_map(|digits| Value::Int(digits.parse().unwrap()));
    let text = || prop::collection::vec(any::<char>(), 0..8).prop_map(String::from_iter);
    let scalar = prop_oneof![
        Just(Value::None),
        any::<bool>().prop_map(Value::Bool),
        any::<i64>().prop_map(Value::from),
        integer,
        (any::<f64>() | prop::num::f64::INFINITE).prop_map(Value::Float),
        text().prop_map(Value::Str),
        prop::collection::vec(any::<u8>(), 0..8).prop_map(Value::Bytes),
    ]
    .boxed();
    scalar.clone().prop_recursive(5, 40, 5, move |inner| {
        let items = prop::collection::vec(inner, 0..5);
        let keys = prop::collection::btree_set(text(), 5)
            .prop_map(Vec::from_iter)
            .prop_shuffle();
        let dict = (keys, items.clone(), any::<bool>()).prop_map(|(keys, items, plain)| {
            let wrap = |key: Value| {
                if plain {
                    key
                } else {
                    Value::Tuple(vec![key, 1.into()])
                }
            };
            Value::Dict(
                keys.into_iter()
                    .map(|key| wrap(key.into()))
                    .zip(items)
                    .collect(),
            )
        });
        prop_oneof![
            items.clone().prop_map(Value::List),
            items.prop_map(Value::Tuple),
            prop::collection::vec(scalar.clone(), 0..2).prop_map(Value::Set),
            dict,
        ]
    })
}

/// The same values on every run.
pub fn seeded_values(count: usize) -> impl Iterator<Item = Value> {
    let (strategy, mut runner) = (any_value(), TestRunner::deterministic());
    (0..count).map(move |_| strategy.new_tree(&mut runner).unwrap().current())
}

fn nested(depth: usize) -> Value {
    (0..depth).fold(Value::None, |inner, _| Value::List(vec![inner]))
}

at_every_level! {
    fn any_value_survives_an_input_a_host_call_and_a_result(level) {
        let sandbox = level.builder().function("echo", ["value"], |value: Value| Ok(value));
        let mut session = sandbox.build().unwrap().session();
        for value in seeded_values(200).chain([nested(100)]) {
            let outcome = session.run(Snippet::new("echo(x)").input("x", &value)).unwrap();
            assert_eq!(outcome.value(), &value, "{}", outcome.summary());
        }
    }

    fn values_keep_their_types_and_their_bounds(level) {
        let mut session = level.sandbox().session();
        for literal in [
            "[None, True, -0.0, 1e+16, 1.5e-07, 'é\\n\\x00', \"it's\", b'\\xff', (1,), set(), {2}]",
            "{frozenset({1}): {frozenset()}}",
            "{'b': 1, 'a': 2, (1, 2): {}}",
            "-340282366920938463463374607431768211457",
        ] {
            assert_eq!(repr(session.run(literal)), literal);
        }
        assert_eq!(repr(session.run("bytearray(b'a'), frozenset([1])")), "(b'a', {1})");
        assert_eq!(repr(session.run("10 ** 5000")).len(), 5001);
        assert_eq!(repr(session.run("x = 1")), "None");

        let other = session.run("range(3)").unwrap();
        assert_eq!(other.value().type_name(), "range");
        assert_eq!(other.value().to_json(), "\"range(0, 3)\"");

        assert_eq!(repr(session.run("a = [1]\na.append(a)\na")), "[1, ...]");
        let deep = repr(session.run("a = []\nfor _ in range(5000): a = [a]\na"));
        assert_eq!(deep, format!("{}...{}", "[".repeat(100), "]".repeat(100)));
        let shared = session.run("a = ['x' * 10_000]\nfor _ in range(60): a = [a, a]\na").unwrap();
        assert_eq!(shared.limit(), Some(Limit::MaxMemory));
    }

    fn inputs_are_data(level) {
        let hostile = "'''\"\"\"\nprint('injected') #\\";
        let frozen = Value::Set(vec![Value::Set(vec![1.into()])]);
        let code = "len(text), nan != nan, [type(member).__name__ for member in sets]";
        let snippet = Snippet::new(code).input("text", hostile).input("nan", f64::NAN);
        let outcome = level.sandbox().run(snippet.input("sets", frozen)).unwrap();
        assert_eq!(outcome.stdout(), "");
        assert_eq!(repr(Ok(outcome)), format!("({}, True, ['frozenset'])", hostile.len()));
    }
}

#[test]
fn a_value_displays_as_its_python_repr() {
    let sandbox = Level::in_process().sandbox();
    // Which other characters are printable depends on the version of Unicode.
    let settled = |value: &Value| {
        let repr = value.to_string();
        repr.chars().all(|c| c < '\u{530}') && !repr.to_lowercase().contains("\\u")
    };
    let marks = Value::from("e\u{301}\u{a0}\u{200b}\u{2028}\u{e000}\u{f0000}🐍");
    for value in seeded_values(300).filter(settled).chain([marks]) {
        let outcome = sandbox
            .run(Snippet::new("repr(x)").input("x", &value))
            .unwrap();
        assert_eq!(outcome.value().as_str(), Some(value.to_string().as_str()));
    }
}

#[test]
fn an_input_that_cannot_be_used_is_refused_with_the_cause() {
    let sandbox = Sandbox::builder()
        .function("tool", [], || Ok(()))
        .build()
        .unwrap();
    let refusal = |name: &str, value: Value| {
        let error = sandbox
            .run(Snippet::new("").input(name, value))
            .unwrap_err();
        assert!(matches!(error, Error::Name { .. } | Error::Input { .. }));
        error.to_string()
    };
    for (name, cause) in [
        ("", "letters"),
        ("1st", "digit"),
        ("a=1;b", "letters"),
        ("class", "keyword"),
        ("__builtins__", "reserves"),
        ("tool", "host function"),
    ] {
        assert_contains(&refusal(name, Value::None), cause);
    }
    for value in [nested(101), Value::Set(vec![nested(1)])] {
        let moved = sandbox.run(Snippet::new("").input_value("x", value));
        assert!(matches!(moved, Err(Error::Input { .. })));
    }
    let opaque = sandbox.run("len").unwrap().value().clone();
    assert_contains(&refusal("x", opaque), "cannot enter");
    assert_contains(&refusal("x", nested(101)), "100 deep");
    assert_contains(&refusal("x", Value::Set(vec![nested(1)])), "use a tuple");
}
