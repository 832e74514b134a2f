//! `Value` to and from JSON and serde types.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use snipbox::{Integer, Value};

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
