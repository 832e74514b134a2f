//! `snipbox mcp`.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{BINARY, assert_contains, is_available, snipbox, snipbox_with_stdin};

/// Runs a script of this folder, which uses the official client.
#[cfg(target_os = "linux")]
fn drive(script: &str, arguments: &[&str]) {
    let python = std::env::var_os("SNIPBOX_TEST_PYTHON").unwrap_or("python3".into());
    let what = "a Python with the mcp package (SNIPBOX_TEST_PYTHON)";
    if !is_available(
        what,
        Command::new(&python).args(["-c", "from mcp import Client"]),
    ) {
        return;
    }
    let script = format!("{}/tests/suite/cli/{script}", env!("CARGO_MANIFEST_DIR"));
    let output = Command::new(python)
        .args([&script, BINARY])
        .args(arguments)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
#[cfg(target_os = "linux")]
fn the_official_python_client_can_use_the_server() {
    drive("mcp_client.py", &[]);
}

#[test]
#[cfg(target_os = "linux")]
fn two_sessions_turn_a_mounted_table_into_a_picture() {
    drive("mcp_analysis.py", &[]);
}

#[test]
#[cfg(target_os = "linux")]
fn two_sessions_in_docker_turn_a_mounted_table_into_a_plot() {
    let image = "snipbox-test-python:data";
    if crate::docker::options_for(image).is_some() {
        drive("mcp_analysis.py", &[image]);
    }
}

/// Sends the requests all at once and closes stdin. Returns the replies in order of their ids.
fn replies(flags: &[&str], requests: &[(&str, Value)]) -> Vec<Value> {
    let client = json!({"name": "test", "version": "0"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let mut messages = vec![
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
    ];
    for (id, (method, params)) in (1..).zip(requests) {
        messages.push(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
    }
    let stdin: String = messages
        .iter()
        .map(|message| format!("{message}\n"))
        .collect();
    let args = [&["mcp", "--isolation", "in-process"], flags].concat();
    let ran = snipbox_with_stdin(args, stdin.as_bytes());
    assert_eq!((ran.code, &*ran.stderr), (Some(0), ""));
    let lines = ran.stdout.lines();
    let mut replies: Vec<Value> = lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    assert_eq!(replies.len(), requests.len() + 1, "{ran:?}");
    replies.split_off(1)
}

#[test]
fn the_description_lists_what_the_allowlist_grants() {
    let flags = [
        "-a",
        "minimal",
        "--allow-module",
        "math.isqrt",
        "--timeout",
        "2s",
    ];
    let reply = &replies(&flags, &[("tools/list", json!({}))])[0];
    let description = reply["result"]["tools"][0]["description"].as_str().unwrap();
    assert_contains(
        description,
        "Builtins: dict, float, int, len, list, print, range, str.",
    );
    assert_contains(description, "modules: math.isqrt.");
    assert_contains(description, "class statement is not allowed");
    assert_contains(description, "Limits: 2s");
}

#[test]
fn calls_run_in_order_and_a_value_is_cut_at_max_output() {
    let call = |code| {
        (
            "tools/call",
            json!({"name": "run_python", "arguments": {"code": code}}),
        )
    };
    let calls = [call("x = 'é' * 5000"), call("len(x)"), call("x")];
    let replies = replies(&["-a", "minimal", "--max-output", "5000"], &calls);
    let text = |index: usize| {
        replies[index]["result"]["content"][0]["text"]
            .as_str()
            .unwrap()
    };
    assert_eq!(text(1), "[value]\n5000");
    assert!(text(2).ends_with("é\n[5003 more bytes left out]"));
}

#[test]
fn a_sandbox_that_cannot_be_built_stops_the_server_at_once() {
    let ran = snipbox(["mcp", "-a", "unrestricted"]);
    assert_eq!((ran.code, &*ran.stdout), (Some(2), ""));
    assert_contains(&ran.stderr, "Docker");
}
