use malachite_bigint::BigInt;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::allowlist::Denial;
use crate::config::Limit;
use crate::outcome::{Exception, Stream};
use crate::request::{Ending, EnvironmentQuestion, EnvironmentReply, HostCall, Notice, Question};
use crate::value::Integer;
use crate::value::codec::Writer;

fn caps() -> Caps {
    Caps::for_worker(&Limits {
        max_memory: 1 << 20,
        ..Limits::default()
    })
}

fn decode(bytes: &[u8]) -> Result<Option<FromWorker>, WireError> {
    let mut decoder = Decoder::new(caps());
    decoder.push(bytes);
    decoder.next_from_worker()
}

fn finished(value: Value) -> FromWorker {
    FromWorker::Event(WorkerEvent::Ended(Ending::Finished(value)))
}

fn frame(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u64).to_le_bytes(), body].concat()
}

fn values() -> impl Strategy<Value = Value> {
    use proptest::collection::vec;
    let leaf = prop_oneof![
        Just(Value::None),
        any::<bool>().prop_map(Value::Bool),
        any::<i128>().prop_map(|n| Value::Int(Integer(BigInt::from(n) * n * n))),
        (-300..300).prop_map(|n| Value::Int(Integer(BigInt::from(n)))),
        any::<f64>().prop_map(Value::Float),
        any::<String>().prop_map(Value::Str),
        any::<Vec<u8>>().prop_map(Value::Bytes),
        any::<(String, String)>().prop_map(|(type_name, repr)| Value::Other { type_name, repr }),
        Just(Value::DateTime(
            "2024-10-27T02:30+01:00[Europe/Oslo]".parse().unwrap()
        )),
        any::<(i128, i32)>().prop_map(|(n, e)| crate::Decimal::new(n, e).into()),
    ];
    leaf.prop_recursive(4, 32, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::List),
            vec(inner.clone(), 0..4).prop_map(Value::Tuple),
            vec(inner.clone(), 0..4).prop_map(Value::Set),
            vec((inner.clone(), inner), 0..4).prop_map(Value::Dict),
        ]
    })
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_value_survives_the_trip(value in values()) {
        let message = finished(value);
        let decoded = decode(&message.encode()).unwrap().unwrap();
        prop_assert_eq!(format!("{decoded:?}"), format!("{message:?}"));
    }

    #[test]
    fn a_frame_cut_short_is_an_error(value in values(), cut in any::<prop::sample::Index>()) {
        let body = &finished(value).encode()[SIZE_BYTES..];
        let error = decode(&frame(&body[..cut.index(body.len())])).unwrap_err();
        prop_assert_eq!(error, WireError::WrongLength);
    }
}

#[test]
fn every_message_survives_arriving_a_byte_at_a_time() {
    let exception = Exception {
        type_name: "NameError".into(),
        message: "é".into(),
        line: Some(3),
        end_column: Some(9),
        traceback: "Traceback".into(),
        ..Exception::default()
    };
    let raised = |denial| Ending::Raised {
        exception: Box::new(exception.clone()),
        denial,
    };
    let endings = [
        raised(None),
        raised(Some(Denial::Builtin("open".into()))),
        raised(Some(Denial::Module("os".into()))),
        raised(Some(Denial::Attribute("__self__".into()))),
        Ending::Limit(Limit::Timeout),
        Ending::Limit(Limit::MaxMemory),
        Ending::Limit(Limit::MaxOutput),
        Ending::Limit(Limit::MaxSource),
        Ending::Crashed("why".into()),
    ];
    let named = vec![("key".to_owned(), Value::Bool(true))];
    let mut from_worker = vec![
        FromWorker::Hello("hello".into()),
        FromWorker::Event(WorkerEvent::Output((Stream::Stdout, vec![0xff, 0]))),
        FromWorker::Event(WorkerEvent::Output((Stream::Stderr, vec![]))),
        FromWorker::Event(WorkerEvent::Question(
            CallId(1),
            Question::Call(HostCall {
                name: "f".into(),
                args: vec![Value::None],
                kwargs: named.clone(),
            }),
        )),
        FromWorker::Event(WorkerEvent::Withdrawn(CallId(u64::MAX))),
        FromWorker::Event(WorkerEvent::Notice(crate::request::Notice::Exited(-2))),
        FromWorker::Event(WorkerEvent::Question(
            CallId(2),
            Question::Environment(EnvironmentQuestion::Stdin(1 << 20)),
        )),
        FromWorker::Event(WorkerEvent::Question(
            CallId(3),
            Question::Environment(EnvironmentQuestion::Clock),
        )),
        FromWorker::Event(WorkerEvent::Notice(Notice::Denied(Denial::Module(
            "os".into(),
        )))),
        FromWorker::Event(WorkerEvent::Notice(Notice::StoppedAt(7))),
    ];
    from_worker.extend(endings.map(|ending| FromWorker::Event(WorkerEvent::Ended(ending))));
    let to_worker = [
        ToWorker::Setup("{}".into()),
        ToWorker::Reset { may_poll: true },
        ToWorker::Reply(
            CallId(2),
            HostReply::Environment(EnvironmentReply::Stdin(vec![0xff])),
        ),
        ToWorker::Reply(
            CallId(3),
            HostReply::Environment(EnvironmentReply::Ready(vec![1])),
        ),
        ToWorker::Run(Request {
            environment: Box::default(),
            code: "f()".into(),
            filename: "<snippet>".into(),
            inputs: named,
            functions: vec!["f".into(), "g".into()],
            own_functions: vec!["f".into()],
            is_executor_off: true,
            harness: Some(Box::new(crate::harness::Harness::Alone.request("doctest"))),
            transfer: None,
            limits: Limits {
                timeout: std::time::Duration::from_nanos(1),
                max_memory: 2,
                max_output: 3,
                max_source: 4,
                max_recursion: 5,
                ..Limits::default()
            },
        }),
        ToWorker::Reply(CallId(3), HostReply::Return(Value::Float(0.5))),
        ToWorker::Reply(
            CallId(2),
            HostReply::Raise {
                kind: "KeyError".into(),
                message: "key".into(),
            },
        ),
        ToWorker::Reply(CallId(1), HostReply::Finish),
    ];

    fn check<T: std::fmt::Debug>(
        messages: &[T],
        encode: fn(&T) -> Vec<u8>,
        next: fn(&mut Decoder) -> Result<Option<T>, WireError>,
    ) {
        let mut decoder = Decoder::new(caps());
        let mut decoded = Vec::new();
        for byte in messages.iter().flat_map(encode) {
            decoder.push(&[byte]);
            decoded.extend(next(&mut decoder).unwrap());
        }
        assert_eq!(format!("{decoded:?}"), format!("{messages:?}"));
    }
    check(&from_worker, FromWorker::encode, Decoder::next_from_worker);
    check(&to_worker, ToWorker::encode, Decoder::next_to_worker);
}

#[test]
fn a_frame_past_the_cap_is_refused_from_its_size_alone() {
    assert!(matches!(decode(&caps().frame.to_le_bytes()), Ok(None)));
    let error = decode(&(caps().frame + 1).to_le_bytes()).unwrap_err();
    assert_eq!(error, WireError::TooLarge);
}

#[test]
fn depth_is_capped() {
    let nest = |depth| (0..depth).fold(Value::None, |inner, _| Value::List(vec![inner]));
    assert!(decode(&finished(nest(Value::MAX_DEPTH)).encode()).is_ok());
    let error = decode(&finished(nest(Value::MAX_DEPTH + 1)).encode()).unwrap_err();
    assert_eq!(error, WireError::TooDeep);
}

#[test]
fn a_small_frame_cannot_decode_to_a_large_value() {
    let nones = |count| finished(Value::List(vec![Value::None; count])).encode();
    let most = (caps().values / Value::NODE_COST) as usize;
    assert!(decode(&nones(most)).is_ok());
    assert_eq!(decode(&nones(most + 1)).unwrap_err(), WireError::TooLarge);
}

#[test]
fn garbage_is_an_error() {
    let cases: [(&[u8], WireError); 9] = [
        (b"", WireError::WrongLength),
        (b"?", WireError::UnknownTag(b'?')),
        (b"F", WireError::UnknownTag(b'F')),
        (b"vNN", WireError::WrongLength),
        (
            b"vL\xff\xff\xff\xff\xff\xff\xff\x7f",
            WireError::WrongLength,
        ),
        (b"vS\x01\xff", WireError::NotText),
        (b"vB\x02", WireError::Malformed),
        (b"vX\x04date\x01X", WireError::UnknownTag(b'X')),
        (b"vX\x04date\x01L\0", WireError::UnknownTag(b'L')),
    ];
    for (body, expected) in cases {
        assert_eq!(decode(&frame(body)).unwrap_err(), expected, "{body:?}");
    }
}

/// A result with these fields, which are given as the items of a JSON array.
fn decode_fields(type_name: &str, fields: &str) -> Result<Value, WireError> {
    let Ok(Value::List(fields)) = Value::from_json(&format!("[{fields}]")) else {
        panic!("{fields}")
    };
    let mut body = Writer::default();
    body.put((b'v', b'X', type_name))
        .each(&fields, Writer::value);
    match decode(&frame(&body.0))? {
        Some(FromWorker::Event(WorkerEvent::Ended(Ending::Finished(value)))) => Ok(value),
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_field_of_a_date_or_its_like_is_checked() {
    assert!(decode_fields("time", "23, 59, 59, 999999, 1, 86399999999, null, null").is_ok());
    for (type_name, fields) in [
        ("int", "1"),
        ("date", "2023, 2, 29"),
        ("date", "0, 1, 1"),
        ("date", "65537, 1, 1"),
        ("date", "2024, 1"),
        ("date", "2024, 1, 1, 1"),
        ("date", "2024, 1, 1.0"),
        ("time", "24, 0, 0, 0, 0, null, null, null"),
        ("time", "0, 0, 60, 0, 0, null, null, null"),
        ("time", "0, 0, 0, 1000000, 0, null, null, null"),
        ("time", "0, 0, 0, 0, 2, null, null, null"),
        ("time", "0, 0, 0, 0, 0, 86400000000, null, null"),
        ("time", "0, 0, 0, 0, 0, -9223372036854775808, null, null"),
        ("time", "0, 0, 0, 0, 0, 0, 1, null"),
        ("time", r#"0, 0, 0, 0, 0, null, "name", null"#),
        ("time", r#"0, 0, 0, 0, 0, 0, "name", "UTC""#),
        ("datetime", "2024, 1"),
        (
            "datetime",
            r#"2024, 1, 1, 0, 0, 0, 0, 0, null, null, "UTC""#,
        ),
        ("timedelta", "999999999, 86400, 0"),
        (
            "timedelta",
            "99999999999999999999999999999999999999999, 0, 0",
        ),
        ("Decimal", r#""1E99999999999999999999999""#),
        ("Decimal", r#""1'); print('""#),
        ("UUID", "1"),
    ] {
        assert_eq!(
            decode_fields(type_name, fields),
            Err(WireError::Malformed),
            "{type_name} {fields}"
        );
    }
    assert_eq!(
        decode(&frame(b"vX\x04UUID\x01Y\x01\0")).unwrap_err(),
        WireError::Malformed
    );
}

#[test]
fn a_zone_s_key_is_never_another_path() {
    for key in [
        "",
        "../../etc/passwd",
        "/etc/passwd",
        "a//b",
        "a/b/c/d/e",
        "a.b",
    ] {
        let value = decode_fields("time", &format!("0, 0, 0, 0, 0, null, null, {key:?}"));
        assert!(matches!(value, Ok(Value::Other { .. })), "{value:?}");
    }
}

#[test]
fn an_integer_of_no_bytes_is_zero() {
    let decoded = decode(&frame(b"vI\0")).unwrap().unwrap();
    let zero = finished(Value::Int(Integer(BigInt::from(0))));
    assert_eq!(format!("{decoded:?}"), format!("{zero:?}"));
}
