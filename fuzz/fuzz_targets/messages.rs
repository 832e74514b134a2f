//! Whatever a worker or a container sends is an error, or a message whose value can be shown.
#![no_main]

use serde_json::value::RawValue;
use snipbox::Isolation;

fn frame(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u64).to_le_bytes(), body].concat()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // As a stream, and as the body of one frame, whose size a fuzzer would seldom get right.
    // And as the fields of a result of each type, whose name it would seldom find.
    let types = ["date", "time", "datetime", "timedelta", "Decimal", "UUID"];
    let typed =
        types.map(|name| frame(&[b"vX", &[name.len() as u8][..], name.as_bytes(), bytes].concat()));
    let streams = [bytes.to_vec(), frame(bytes)].into_iter().chain(typed);
    for value in streams.flat_map(|stream| Isolation::fuzz_messages(&stream)) {
        assert!(serde_json::from_str::<Box<RawValue>>(&value.to_json()).is_ok());
        let _ = (value.to_string(), value.to_serde::<serde_json::Value>());
    }
});
