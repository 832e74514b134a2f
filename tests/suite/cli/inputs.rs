//! How inputs are read, and how large they may be.

use std::fs;

use serde_json::json;
use snipbox::Value;

use crate::support::{Ran, assert_contains, snipbox, snipbox_with_stdin};

fn given(flag: &str, bytes: &[u8]) -> Ran {
    let args = [
        "run",
        "--json",
        "--max-memory",
        "1MiB",
        "-c",
        "x",
        flag,
        "x=-",
    ];
    snipbox_with_stdin(args, bytes)
}

#[test]
fn data_that_is_valid_utf8_is_utf8_whatever_it_says() {
    for text in [
        "# Notes on vibe coding: a primer\ncafé\n",
        "# Notes on coding: latin1 and others\ncafé\n",
        "\n#encoding=gbk,size=3\n日本\n",
        "one\0two\0three\0",
        "",
    ] {
        assert_eq!(given("--input-text", text.as_bytes()).json()["value"], text);
    }
}

#[test]
fn data_loses_its_byte_order_mark_and_keeps_its_line_ends() {
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let savings = |text: &str| {
        let marked = format!("\u{feff}{text}");
        [utf16(&marked), marked.into_bytes(), text.into()]
    };
    let csv = "name,note\r\nAda,\"one\rtwo\r\nthree\"\r\n";
    for bytes in savings(csv) {
        assert_eq!(given("--input-text", &bytes).json()["value"], csv);
    }
    for bytes in savings("[1,\r\n2,\r3]") {
        assert_eq!(
            given("--input-file", &bytes).json()["value"],
            json!([1, 2, 3])
        );
    }
    for (bytes, cause) in [
        (b"a\ncaf\xe9".to_vec(), "<stdin>:2:4: byte 0xE9"),
        (utf16("[1, 2]"), "without a byte order mark"),
    ] {
        for flag in ["--input-text", "--input-file"] {
            let ran = given(flag, &bytes);
            assert_eq!(ran.code, Some(2));
            assert_contains(&ran.stderr, cause);
        }
    }
}

#[test]
fn the_prompt_names_the_encoding_that_it_needs() {
    let ran = snipbox_with_stdin(["repl"], b"'caf\xe9'\n");
    assert_eq!(ran.code, Some(2));
    assert_contains(&ran.stderr, "not valid UTF-8; send the code as UTF-8");
}

#[test]
fn inputs_past_max_memory_end_as_a_run_past_it_does() {
    let run = snipbox(["run", "--json", "--max-memory", "1MiB", "-c", "'x' * 10**7"]).json();
    let many_small = format!("[{}0]", "0,".repeat(20_000));
    for ran in [
        given("--input-text", &[b'x'; (1 << 20) + 1]),
        given("--input-file", many_small.as_bytes()),
        given("--input-file", &[b'7'; 20_000]),
    ] {
        assert_eq!(ran.code, Some(4));
        assert_contains(&ran.stderr, "<stdin>: the inputs are larger than the limit");
        assert_contains(&ran.stderr, "max_memory of 1MiB");
        let mut refusal = ran.json();
        for (field, value) in run.as_object().unwrap() {
            let given = refusal.as_object_mut().unwrap().remove(field);
            let varies = ["summary", "duration_ms", "cpu_ms", "peak_memory", "line"]
                .contains(&field.as_str());
            assert!(
                given.is_some_and(|given| varies || given == *value),
                "{field}"
            );
        }
    }
    let text = "x".repeat(300_000);
    assert_eq!(given("--input-text", text.as_bytes()).json()["value"], text);
}

#[test]
fn the_limit_is_on_all_inputs_together() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "x".repeat(600_000)).unwrap();
    let [a, b] = ["a", "b"].map(|name| format!("--input-text={name}={}", file.path().display()));
    let run = ["run", "--max-memory", "1MiB", "-c", "", &a];
    assert_eq!(snipbox(run).code, Some(0));
    assert_contains(
        &snipbox(run.into_iter().chain([&*b])).stderr,
        "the inputs are larger",
    );
}

#[test]
#[cfg(unix)]
fn an_endless_or_huge_file_is_refused() {
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(1 << 40).unwrap();
    let huge = huge.path().to_str().unwrap();
    for (args, exit, cause) in [
        (
            &[
                "run",
                "-c1",
                "--max-memory=1MiB",
                "--input-file=x=/dev/zero",
            ][..],
            4,
            "max_memory",
        ),
        (
            &["run", "-c1", &format!("--input-text=x={huge}")],
            2,
            "larger than 256MiB",
        ),
        (&["check", huge], 2, "larger than 256MiB"),
        (&["show", huge], 2, "larger than 16MiB"),
    ] {
        let ran = snipbox(args);
        assert_eq!(ran.code, Some(exit), "{ran:?}");
        assert_contains(&ran.stderr, cause);
    }
}

#[test]
fn deep_json_is_refused_before_the_rest_is_read() {
    let ran = given("--input-file", &[b'['; 500_000]);
    assert_eq!(ran.code, Some(2));
    assert_contains(&ran.stderr, "nests more than 100 deep");
}

#[test]
fn json_is_measured_by_its_values_and_not_misled_by_strings() {
    let json = r#" {"a\\": ["]\"[1", -1.5e999, {}, [[]], 7], "2": 12345678901234567890123} "#;
    assert_eq!(Value::measure_json(json), Ok(11 * 64 + 3 + 5 + 1));
    assert_eq!(
        Value::from_json(json).unwrap().to_string(),
        r#"{'a\\': [']"[1', -inf, {}, [[]], 7], '2': 12345678901234567890123}"#
    );
    for bad in [
        "", "]", "[1 2]", "{1: 2}", "[01]", "-", "\"\\", "1\"", "[1]]", "{\"a\"}", "[,1]",
    ] {
        assert_contains(
            &Value::from_json(bad).unwrap_err().to_string(),
            "invalid JSON",
        );
    }
}

#[test]
fn the_prompt_refuses_a_long_line_and_goes_on() {
    let typed = format!("'{}'\n1 + 1\n", "é".repeat(1000));
    let ran = snipbox_with_stdin(["repl", "--max-source", "100"], typed.as_bytes());
    assert_eq!(ran.stdout, "2\n");
    assert_eq!(
        ran.stderr.matches("is longer than its max_source").count(),
        1
    );
}
