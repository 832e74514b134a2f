//! Whatever a worker or a container sends is an error, or a message whose value can be shown.
#![no_main]

use serde_json::value::RawValue;
use snipbox::Isolation;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // As a stream, and as the body of one frame, whose size a fuzzer would seldom get right.
    let framed = [&(bytes.len() as u64).to_le_bytes(), bytes].concat();
    for value in [bytes, &framed]
        .into_iter()
        .flat_map(Isolation::fuzz_messages)
    {
        assert!(serde_json::from_str::<Box<RawValue>>(&value.to_json()).is_ok());
        let _ = (value.to_string(), value.to_serde::<serde_json::Value>());
    }
});
