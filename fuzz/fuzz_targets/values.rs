//! JSON that is accepted as a value comes out again as the same JSON, through serde too.
#![no_main]

use snipbox::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(value) = Value::from_json(text) else {
        return;
    };
    let json = value.to_json();
    assert_eq!(Value::from_json(&json).unwrap().to_json(), json);
    assert_eq!(Value::from_serde(&value).unwrap(), value);
    let _ = (value.to_string(), value.to_serde::<serde_json::Value>());
});
