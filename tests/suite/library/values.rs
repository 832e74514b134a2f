//! Values on their way into a snippet and out again.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use snipbox::{
    Date, DateTime, Decimal, Error, Limit, Sandbox, Snippet, Time, TimeDelta, TimeZone, Uuid, Value,
};

use super::{Level, repr};
use crate::support::assert_contains;

/// Each type and each kind of zone. `saved/dates.txt` has CPython's `repr` of each.
pub fn dates_and_their_like() -> Vec<Value> {
    let time = |text: &str| text.parse::<Time>().unwrap();
    let moment = |text: &str| Value::DateTime(text.parse().unwrap());
    let delta = |days, seconds, micros| TimeDelta::new(days, seconds, micros).unwrap();
    let decimal = |text: &str| Value::Decimal(text.parse().unwrap());
    let day = |month, day| Date::new(2024, month, day).unwrap();
    let named = TimeZone::fixed(delta(0, -5 * 3600, 0), Some("it's; EST")).unwrap();
    let midnight = time("00:00").with_zone(named).with_fold(true);
    vec![
        day(2, 29).into(),
        moment("9999-12-31T23:59:59.999999"),
        moment("2024-01-02 00:00"),
        time("00:00").into(),
        time("01:02:03.000004").into(),
        moment("2024-01-02T03:00Z"),
        DateTime::new(day(1, 2), midnight).unwrap().into(),
        time("01:00+00:00:01.000002").with_fold(true).into(),
        moment("2024-10-27T02:30+01:00[Europe/Oslo]"),
        time("02:30[Europe/Oslo]").into(),
        TimeDelta::ZERO.into(),
        delta(-999_999_999, 0, 0).into(),
        delta(0, 0, -1).into(),
        decimal(".10"),
        decimal("-0"),
        decimal("1e400"),
        decimal("nan"),
        decimal("-inf"),
        Uuid::from_bytes(((1_u128 << 127) + 5).to_be_bytes()).into(),
        Value::Dict(vec![(
            day(1, 1).into(),
            Value::Set(vec![Decimal::new(1, 0).into()]),
        )]),
    ]
}

fn any_date_or_its_like() -> impl Strategy<Value = Value> {
    let date =
        (1..=9999_u16, 1..=12_u8, 1..=28_u8).prop_map(|(y, m, d)| Date::new(y, m, d).unwrap());
    let offset = prop_oneof![Just(0), -86_399_999_999..86_400_000_000_i64];
    let zone = (offset, prop::option::of("[a-z'\"]{0,3}")).prop_map(|(offset, name)| {
        TimeZone::fixed(TimeDelta::new(0, 0, offset).unwrap(), name.as_deref()).unwrap()
    });
    let clock = (
        0..24_u8,
        0..60_u8,
        0..2_u8,
        prop_oneof![Just(0), 0..1_000_000_u32],
    );
    let time =
        (clock, any::<bool>(), prop::option::of(zone)).prop_map(|((h, m, s, us), fold, zone)| {
            let time = Time::new(h, m, s, us).unwrap().with_fold(fold);
            zone.into_iter().fold(time, Time::with_zone)
        });
    let time = time.boxed();
    prop_oneof![
        date.clone().prop_map(Value::Date),
        time.clone().prop_map(Value::Time),
        (date, time).prop_map(|(date, time)| DateTime::new(date, time).unwrap().into()),
        (-2..2_i64, -2..2_i64, -2..2_i64)
            .prop_map(|(d, s, us)| TimeDelta::new(d, s, us).unwrap().into()),
        "-?[0-9]{1,9}(\\.[0-9]{0,9})?(e-?[0-9]{1,2})?"
            .prop_map(|it| Value::Decimal(it.parse().unwrap())),
        any::<[u8; 16]>().prop_map(|bytes| Uuid::from_bytes(bytes).into()),
    ]
}

/// Values that a snippet gives back equal. A set has one member at most, since its order is free.
pub fn any_value() -> impl Strategy<Value = Value> {
    let integer = "-?[1-9][0-9]{0,60}".prop_map(|digits| Value::Int(digits.parse().unwrap()));
    let text = || prop::collection::vec(any::<char>(), 0..8).prop_map(String::from_iter);
    let scalar = prop_oneof![
        Just(Value::None),
        any::<bool>().prop_map(Value::Bool),
        any::<i64>().prop_map(Value::from),
        integer,
        any_date_or_its_like(),
        any_date_or_its_like(),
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

    fn dates_and_their_like_cross_as_themselves(level) {
        let sandbox = level.builder().function("echo", ["value"], |value: Value| Ok(value));
        let mut session = sandbox.build().unwrap().session();
        for (value, text) in dates_and_their_like().iter().zip(include_str!("saved/dates.txt").lines()) {
            assert_eq!(value.to_string(), text);
            let outcome = session.run(Snippet::new("echo(x), type(x).__name__").input("x", value)).unwrap();
            assert_eq!(outcome.value(), &Value::Tuple(vec![value.clone(), value.type_name().into()]), "{outcome:?}");
        }
        let deepest = (0..100).fold(dates_and_their_like().remove(8), |inner, _| Value::List(vec![inner]));
        assert_eq!(session.run(Snippet::new("echo(x)").input("x", &deepest)).unwrap().value(), &deepest);
    }

    fn a_host_function_takes_and_gives_them_by_type(level) {
        let due = |day: Date, price: Decimal| Ok((TimeDelta::new(day.day().into(), 0, 0).unwrap(), price));
        let sandbox = level.builder().function("due", ["day", "price"], due).build().unwrap();
        let code = "import datetime, decimal\nday = datetime.date(2024, 2, 28)\n\
            wait, price = due(day, decimal.Decimal('0.10'))\nday + wait, price * 3";
        assert_eq!(repr(sandbox.run(code)), "(datetime.date(2024, 3, 27), Decimal('0.30'))");
        assert_contains(sandbox.run("due(1, 2)").unwrap().summary(), "expected date, got int");
    }

    fn what_only_resembles_a_date_leaves_as_its_repr(level) {
        let mut session = level.builder().allowlist(snipbox::Allowlist::preset("script").unwrap()).build().unwrap().session();
        let classes = "
import datetime as dt, decimal, uuid
class date(dt.date): pass
class Decimal(decimal.Decimal): pass
class UUID(uuid.UUID): pass
class Zone(dt.tzinfo): pass
class time:
    def __repr__(self): return 'datetime.time(1, 0)'
import zoneinfo, io, struct
rules = b'TZif' + bytes(16) + struct.pack('>6l', 0, 0, 0, 0, 1, 4) + bytes(6) + b'UTC\\0'
long_key = dt.time(1, tzinfo=zoneinfo.ZoneInfo.from_file(io.BytesIO(rules), key='k' * 1000))
forged = type('date', (), dict(__module__='datetime', year=0, month=0, day=0))()
broken = uuid.UUID(int=1)
object.__setattr__(broken, 'int', -1)";
        repr(session.run(classes));
        for code in ["date(2024, 1, 2)", "Decimal(1)", "UUID(int=1)", "dt.time(1, tzinfo=Zone())", "time()", "broken", "long_key", "forged"] {
            let outcome = session.run(code).unwrap();
            assert!(matches!(outcome.value(), Value::Other { .. }), "{code}: {outcome:?}");
        }
    }

    fn a_decimal_that_no_float_holds_does_not_fill_one(level) {
        let outcome = level.sandbox().run("import decimal\ndecimal.Decimal('1e400')").unwrap();
        assert_contains(&outcome.value().to_serde::<f64>().unwrap_err().to_string(), "too large");
    }

    fn dates_count_toward_the_size_of_a_result(level) {
        let sandbox = level.builder().max_memory(64 << 20).build().unwrap();
        let code = |count| format!("import datetime as dt\n\
            [dt.time(1, tzinfo=dt.timezone(dt.timedelta(0), 'x' * (1 << 20)))] * {count}");
        assert_eq!(sandbox.run(code(31)).unwrap().status(), snipbox::Status::Ok);
        assert_eq!(sandbox.run(code(32)).unwrap().limit(), Some(Limit::MaxMemory));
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
fn offsets_and_iso_text_are_python_s() {
    let mut session = Level::in_process().script().build().unwrap().session();
    for day in [
        "0001-01-01",
        "1900-06-01",
        "2024-03-31",
        "2024-10-27",
        "2500-07-01",
        "9999-12-31",
    ] {
        for (key, fold) in ["Europe/Oslo", "America/St_Johns"]
            .into_iter()
            .flat_map(|key| [(key, false), (key, true)])
        {
            let time = Time::new(2, 30, 0, 5)
                .unwrap()
                .with_zone(TimeZone::iana(key).unwrap());
            let moment = DateTime::new(day.parse().unwrap(), time.with_fold(fold)).unwrap();
            let outcome = session.run(Snippet::new("x, x.isoformat()").input("x", &moment));
            let expected = (moment.clone(), moment.isoformat());
            assert_eq!(outcome.unwrap().value().to_serde(), Ok(expected));
        }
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
