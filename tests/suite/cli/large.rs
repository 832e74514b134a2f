//! Results and messages that grow many times over when they are shown.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::support::{assert_contains, command, snipbox, snipbox_with_stdin};

/// The command's peak resident MiB when it starts to print, and how many bytes it prints. The pipe
/// holds it there until then.
fn peak_and_length(code: &str) -> (u64, u64) {
    let mut run = command(["run", "--json", "--isolation=process", "--timeout=1m", "-"]);
    let mut child = run.stdin(Stdio::piped()).spawn().unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(code.as_bytes())
        .unwrap();
    let mut stdout = child.stdout.take().unwrap();
    stdout.read_exact(&mut [0]).unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let peak = status
        .split("VmHWM:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next();
    let length = std::io::copy(&mut stdout, &mut std::io::sink()).unwrap();
    assert!(child.wait().unwrap().success());
    (peak.unwrap().parse::<u64>().unwrap() >> 10, length)
}

#[test]
fn json_is_written_as_a_stream() {
    let (idle, _) = peak_and_length("'x' * 500_000");
    for code in [r"'\x7f' * 10_000_000", r"{b'\0' * 10_000_000: 1}"] {
        let (peak, length) = peak_and_length(code);
        assert!(length > 50_000_000);
        assert!(peak < idle + 40, "{code}: {peak} MiB against {idle}");
    }
}

#[test]
fn json_escapes_just_what_a_terminal_must_not_see() {
    let text: String = ('\0'..'\u{2100}').collect();
    let args = [
        "run",
        "--json",
        "--allow=chr",
        "-c",
        "''.join([chr(c) for c in range(0x2100)])",
    ];
    let ran = snipbox(args);
    assert_eq!(ran.json()["value"], text);
    for c in text.chars().filter(|&c| c > '~').map(String::from) {
        assert_eq!(
            ran.stdout.contains(&c),
            snipbox::escape_controls(&c) == c,
            "{c:?}"
        );
    }
}

#[test]
fn a_message_is_cut_before_it_is_escaped() {
    for code in [
        "raise ValueError('\\x7f' * 1_000_000)",
        "try: raise ValueError('\\x7f' * 1_000_000)\nexcept ValueError: 1 / 0",
    ] {
        let ran = snipbox(["run", "-a", "standard", "--max-output", "5000", "-c", code]);
        assert!(ran.stderr.len() < 25_000, "{}", ran.stderr.len());
        assert_contains(&ran.stderr, "\\x7f\n");
        assert_contains(&ran.stderr, " more bytes left out]\n");
    }
}

#[test]
fn the_prompt_cuts_a_value_and_does_not_count_a_huge_one_to_its_end() {
    let typed = "'x' * 6000\n'\\0' * 9_000_000";
    let ran = snipbox_with_stdin(["repl", "--max-output", "5000"], typed.as_bytes());
    assert_contains(&ran.stdout, "x\n[1002 more bytes left out]\n");
    assert_contains(&ran.stdout, "\n[over ");
}

#[test]
fn output_that_alternates_between_the_streams_keeps_its_order() {
    let code = "import sys\nfor i in range(5000): print(i, file=sys.stderr if i % 3 else None)";
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut run = command(["run", "-a", "stdlib", "--timeout=1m", "-c", code]);
    let mut child = run
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    drop(run);
    let mut both = String::new();
    reader.read_to_string(&mut both).unwrap();
    child.wait().unwrap();
    assert!(both.lines().eq((0..5000).map(|i| i.to_string())));
    let stdout = snipbox(["run", "-a", "stdlib", "--timeout=1m", "-c", code]).stdout;
    assert!(
        stdout
            .lines()
            .eq((0..5000).step_by(3).map(|i| i.to_string()))
    );
}
