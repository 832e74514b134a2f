//! `Value` to and from JSON and serde types.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use snipbox::{Date, DateTime, Decimal, Integer, Time, TimeDelta, TimeZone, Uuid, Value};

use super::values::seeded_values;
use crate::support::assert_contains;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Empty,
    Circle(f64),
    Line(i8, i8),
    Box { width: u128, label: Option<char> },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Drawing {
    shapes: Vec<Shape>,
    layers: BTreeMap<Vec<u8>, bool>,
    extra: Value,
}

#[test]
fn a_serde_type_goes_there_and_back() {
    let drawing = Drawing {
        shapes: vec![
            Shape::Empty,
            Shape::Circle(0.5),
            Shape::Line(1, -1),
            Shape::Box {
                width: u128::MAX,
                label: None,
            },
        ],
        layers: BTreeMap::from([(vec![1, 2], true)]),
        extra: Value::Set(vec![Value::Bytes(vec![0])]),
    };
    let value = Value::from_serde(&drawing).unwrap();
    let expected = "{'shapes': ['Empty', {'Circle': 0.5}, {'Line': (1, -1)}, {'Box': \
        {'width': 340282366920938463463374607431768211455, 'label': None}}], \
        'layers': {(1, 2): True}, 'extra': {b'\\x00'}}";
    assert_eq!(value.to_string(), expected);
    assert_eq!(value.to_serde::<Drawing>().unwrap(), drawing);
}

#[test]
fn a_value_inside_a_serde_type_loses_nothing() {
    for value in seeded_values(300) {
        let wrapped = Value::from_serde(&[Some(&value)]).unwrap();
        assert_eq!(wrapped.to_serde::<Vec<Value>>().unwrap(), [value]);
    }
}

#[test]
fn python_types_convert_to_their_nearest_rust_types() {
    assert_eq!(Value::from(2).to_serde(), Ok(2.0));
    assert_eq!(Value::Bytes(vec![1, 2]).to_serde(), Ok(vec![1_u8, 2]));
    assert_eq!(
        Value::Set(vec![1.into()]).to_serde(),
        Ok(BTreeSet::from([1]))
    );
    let huge: Integer = "7".repeat(80).parse().unwrap();
    assert_eq!(Value::from_serde(&huge).unwrap().to_serde(), Ok(huge));
    let error = Value::from(2.5).to_serde::<i32>().unwrap_err();
    assert_eq!(error.to_string(), "expected int, got float");
    assert_contains(
        &Value::from(300).to_serde::<u8>().unwrap_err().to_string(),
        "300",
    );
}

fn parsed<T: std::str::FromStr<Err: std::fmt::Debug> + Into<Value>>(text: &str) -> Value {
    text.parse::<T>().unwrap().into()
}

#[test]
fn dates_and_their_like_fill_other_crates_types() {
    let oslo = parsed::<DateTime>("2024-10-27T02:30+01:00[Europe/Oslo]");
    assert_eq!(oslo.to_serde(), Ok("2024-10-27T02:30:00+01:00".to_owned()));
    // Their `Deserialize` hands a string to their parser.
    let text = |value: &Value| value.to_serde::<String>().unwrap();
    let instant: jiff::Timestamp = text(&oslo).parse().unwrap();
    assert_eq!(instant.to_string(), "2024-10-27T01:30:00Z");
    assert_eq!(text(&parsed::<Date>("2024-02-29")), "2024-02-29");
    assert_eq!(text(&parsed::<Time>("01:02")), "01:02:00");
    let span = parsed::<TimeDelta>("PT129600.5S");
    assert_eq!(text(&span), "PT36H0.5S");
    assert_eq!(span.to_serde(), Ok(Duration::from_millis(129_600_500)));
    assert!(parsed::<TimeDelta>("-PT1S").to_serde::<Duration>().is_err());
    let id = "67e55044-10b1-426f-9247-bb680e5fe0c8";
    assert_eq!(parsed::<Uuid>(id).to_serde(), Ok(id.to_owned()));
    assert_eq!(parsed::<Decimal>("0.50").to_serde(), Ok(0.5_f64));
    assert_eq!(parsed::<Decimal>("0.50").to_serde(), Ok("0.50".to_owned()));
    let error = oslo.to_serde::<u8>().unwrap_err();
    assert_eq!(error.to_string(), "expected int, got datetime");
}

#[test]
fn our_own_types_are_variants_in_a_value_and_text_in_json() {
    type All = (Date, Time, DateTime, TimeDelta, Decimal, Uuid);
    let json = r#"["0001-01-01","23:59:59.000001-00:00:01.500000","2024-10-27T02:30:00+01:00[Europe/Oslo]","-PT23999999976H","-sNaN7","67e55044-10b1-426f-9247-bb680e5fe0c8"]"#;
    let all: All = serde_json::from_str(json).unwrap();
    assert_eq!(serde_json::to_string(&all).unwrap(), json);
    let value = Value::from_serde(&all).unwrap();
    assert_contains(&value.to_json(), r#"["datetime.date(1, 1, 1)","#);
    assert_eq!(value.to_serde().as_ref(), Ok(&all));
    assert_eq!(Value::from_json(json).unwrap().to_serde(), Ok(all));
}

#[test]
fn a_decimal_displays_as_python_s_str() {
    for (text, shown) in [
        ("+007.50", "7.50"),
        ("-0.0", "-0.0"),
        ("0e3", "0E+3"),
        ("5.", "5"),
        ("12e3", "1.2E+4"),
        ("0.000001", "0.000001"),
        ("0.0000001", "1E-7"),
        ("0.0000000", "0E-7"),
        ("1234e-9", "0.000001234"),
        ("-INF", "-Infinity"),
        ("nan000", "NaN"),
        ("1e999999999999999999", "1E+999999999999999999"),
    ] {
        assert_eq!(text.parse::<Decimal>().unwrap().as_str(), shown);
    }
}

#[test]
fn what_python_cannot_hold_cannot_be_made() {
    fn refuse<T: std::str::FromStr + std::fmt::Debug>(texts: &str) {
        for text in texts.split('|') {
            assert!(text.parse::<T>().is_err(), "{text:?}");
        }
    }
    refuse::<Date>("|0000-01-01|2023-02-29|2024-13-01|2024-1-1|+024-01-01|2024-01-01T00:00|é");
    refuse::<Time>(
        "|24:00|00:60|23:59:60|1:00|01:00:00.|01:00+24:00|01:00+00:60|01:00Zé|01:00[No/Where]|01:00[../x]",
    );
    refuse::<DateTime>(
        "2024-01-01|2024-01-01T00:00+05:00[Europe/Oslo]|2024-01-01T00:00[europe/oslo]",
    );
    refuse::<TimeDelta>("|P1M|PT24000000000H");
    refuse::<Decimal>(
        "|.|-|--1|1e|e1|1.2.3|1 |nanx|xnan|٣|10e999999999999999999|1e-9223372036854775808",
    );
    refuse::<Uuid>("|67e55044|67e55044-10b1-426f-9247-bb680e5fe0cg");
    assert!(Date::new(u16::MAX, 1, 1).is_err() && Date::new(1, 255, 255).is_err());
    assert!(Time::new(255, 0, 0, 0).is_err() && Time::new(0, 0, 0, u32::MAX).is_err());
    assert!(TimeDelta::new(i64::MIN, i64::MIN, i64::MIN).is_err());
    assert!(TimeDelta::try_from(Duration::MAX).is_err());
    assert!(TimeZone::fixed(TimeDelta::new(-1, 0, 0).unwrap(), None).is_err());
}

#[test]
fn json_keeps_order_and_exact_numbers() {
    let big = "9".repeat(400);
    let json = format!(r#"{{"z":[{big},-{big},18446744073709551615,1.0,0.1],"a":{{"é":null}}}}"#);
    assert_eq!(Value::from_json(&json).unwrap().to_json(), json);
    assert_eq!(
        Value::from_json(" [ -0 , 1e2 , true ] ")
            .unwrap()
            .to_string(),
        "[0, 100.0, True]"
    );
}

#[test]
fn what_json_cannot_hold_is_its_repr() {
    let dict = |keys: [Value; 2]| Value::Dict(keys.map(|key| (key, Value::None)).into());
    for (value, json) in [
        (Value::Float(f64::NAN), r#""nan""#),
        (Value::List(vec![f64::NEG_INFINITY.into()]), r#"["-inf"]"#),
        (Value::Bytes(b"a".into()), r#""b'a'""#),
        (Value::Set(vec![1.into(), 2.into()]), r#""{1, 2}""#),
        (
            dict([1.into(), Value::Tuple(vec![])]),
            r#"{"1":null,"()":null}"#,
        ),
        (dict([1.into(), "1".into()]), r#""{1: None, '1': None}""#),
    ] {
        assert_eq!(value.to_json(), json);
    }
}

#[test]
fn depth_is_bounded() {
    let brackets = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let deepest = Value::from_json(&brackets(100)).unwrap();
    for depth in [101, 20_000] {
        assert_contains(
            &Value::from_json(&brackets(depth)).unwrap_err().to_string(),
            "100 deep",
        );
    }
    assert_eq!(Value::from_serde(&deepest).as_ref(), Ok(&deepest));
    assert!(Value::from_serde(&[deepest]).is_err());

    struct Endless;
    impl Serialize for Endless {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq([Endless])
        }
    }
    assert!(Value::from_serde(&Endless).is_err());
}

#[test]
fn bad_json_says_where() {
    let error = Value::from_json("[1,\n2,]").unwrap_err();
    assert_contains(&error.to_string(), "line 2");
}
