//! JSON that is accepted as a value comes out again as the same JSON, through serde too. So
//! does text that is accepted as a date, time, decimal or UUID.
#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use snipbox::{Date, DateTime, Decimal, Time, TimeDelta, Uuid, Value};

fn check_text<T: FromStr<Err: Debug> + Display + Into<Value>>(text: &str) {
    let Ok(parsed) = text.parse::<T>() else {
        return;
    };
    let again: Value = parsed.to_string().parse::<T>().unwrap().into();
    let value: Value = parsed.into();
    assert_eq!(again, value);
    let fields = value.to_fields().unwrap();
    assert_eq!(
        Value::from_fields(value.type_name(), &fields).unwrap(),
        value
    );
    let _ = (value.to_json(), value.to_serde::<String>().unwrap());
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    check_text::<Date>(text);
    check_text::<Time>(text);
    check_text::<DateTime>(text);
    check_text::<TimeDelta>(text);
    check_text::<Decimal>(text);
    check_text::<Uuid>(text);
    let Ok(value) = Value::from_json(text) else {
        return;
    };
    let json = value.to_json();
    assert_eq!(Value::from_json(&json).unwrap().to_json(), json);
    assert_eq!(Value::from_serde(&value).unwrap(), value);
    let _ = (value.to_string(), value.to_serde::<serde_json::Value>());
});
