//! The settings as flags, and each command's defaults.

use std::fs;

use serde_json::json;
use snipbox::config::Setting;

use super::{mismatches, sample};
use crate::support::{assert_contains, snipbox, snipbox_with_stdin};

fn flag(setting: Setting) -> String {
    match sample(setting).1 {
        "" => format!("--{}", setting.flag()),
        argument => format!("--{}={argument}", setting.flag()),
    }
}

#[test]
fn a_flag_that_the_level_cannot_enforce_is_refused() {
    for (setting, level) in mismatches() {
        let ran = snipbox([
            "run",
            "--json",
            "-c1",
            "--isolation",
            level.as_str(),
            &flag(setting),
        ]);
        assert_eq!(
            (ran.code, &ran.json()["failure"]["kind"]),
            (Some(2), &json!("usage"))
        );
        assert_contains(
            &ran.stderr,
            &format!("--{} needs --isolation ", setting.flag()),
        );
    }
}

#[test]
fn a_command_s_own_options_for_workers_are_no_error_at_another_level() {
    for command in [&["batch", "-"][..], &["mcp"], &["repl"]] {
        let ran = snipbox(command.iter().chain(&["--isolation=in-process"]));
        assert!(!ran.stderr.contains("needs --isolation"), "{ran:?}");
        let ran = snipbox(
            command
                .iter()
                .chain(&["--isolation=in-process", "--no-warm"]),
        );
        assert_contains(&ran.stderr, "--no-warm needs --isolation process");
    }
}

#[test]
fn messages_at_the_command_line_name_flags() {
    for (flags, part) in [
        ("--timeout=0s", "--timeout cannot be zero"),
        ("--isolation=process --worker=/bin/true", "with --worker"),
        (
            "--isolation=docker --docker-program=./absent",
            "with --docker-program",
        ),
        ("--isolation=docker --cpus=0", "--cpus must be"),
        (
            "--isolation=docker --max-memory=1MiB",
            "not 1MiB; raise it with --max-memory",
        ),
        ("--allow=math", "pass --allow-module math"),
        ("--allow=help", "(--isolation docker)"),
        ("--max-source=1", "raise it with --max-source"),
    ] {
        let ran = snipbox(["run", "-c", "pass"].into_iter().chain(flags.split(' ')));
        assert_contains(&ran.stderr, part);
        assert!(!ran.stderr.contains("::"), "{ran:?}");
    }
}

#[test]
fn an_allowlist_s_limit_that_docker_does_not_enforce_is_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("agent.toml");
    fs::write(&file, "[limits]\nmax_written = '1KiB'").unwrap();
    let run =
        |level: &[&str]| snipbox([&["run", "-c1", "-a", file.to_str().unwrap()], level].concat());
    let ran = run(&["--isolation=docker", "--docker-program=./absent"]);
    assert_contains(
        &ran.stderr,
        "warning: the allowlist's max_written needs --isolation",
    );
    assert_eq!(run(&[]).stderr, "");
}

#[test]
fn mcp_has_30_seconds_unless_a_flag_or_the_allowlist_says_otherwise() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("agent.toml");
    fs::write(&file, "[limits]\ntimeout = '5s'").unwrap();
    let file = file.to_str().unwrap();
    let client = json!({"name": "test", "version": "0"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
    ];
    let messages = String::from_iter(messages.map(|message| format!("{message}\n")));
    for (flags, timeout) in [
        (&[][..], " 30s"),
        (&["--timeout=7s"], " 7s"),
        (&["-a", file], " 5s"),
        (&["-a", file, "--timeout=7s"], " 7s"),
    ] {
        let ran = snipbox_with_stdin(["mcp"].iter().chain(flags), messages.as_bytes());
        assert_contains(&ran.stdout, timeout);
    }
}
