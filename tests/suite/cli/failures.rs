//! Commands that cannot do their job, and help.

use crate::support::{Ran, assert_contains, command, snipbox, snipbox_with_stdin};

#[test]
fn a_failure_has_a_kind_a_message_and_an_exit_code() {
    for (args, exit, kind, cause) in [
        (&["run"][..], 2, "usage", "required"),
        (
            &["run", "a.py", "-c", "1"],
            2,
            "usage",
            "cannot be used with",
        ),
        (
            &["run", "-c", "1", "--timeot", "1s"],
            2,
            "usage",
            "--timeot",
        ),
        (
            &["run", "-c", "1", "--timeout", "soon"],
            2,
            "usage",
            "not a duration",
        ),
        (&["run", "-c", "1", "--input", "x"], 2, "usage", "then ="),
        (
            &["run", "-c", "1", "--input", "x=text"],
            2,
            "usage",
            "needs its quotes",
        ),
        (
            &["run", "-c", "1", "--input", "a b=1"],
            2,
            "usage",
            "cannot name an input",
        ),
        (
            &["run", "-c", "1", "--input", "x=1", "--input", "x=2"],
            2,
            "usage",
            "given twice",
        ),
        (
            &["run", "-", "--input-file", "x=-"],
            2,
            "usage",
            "only once",
        ),
        (
            &["run", "-c", "1", "--image", "python"],
            2,
            "usage",
            "needs --isolation docker",
        ),
        (
            &["run", "-c", "1", "--no-seccomp"],
            2,
            "usage",
            "needs --isolation process",
        ),
        (&["run", "absent.py"], 2, "file", "absent.py: No such file"),
        (&["run", "-c", "1", "-a", "stdlb"], 2, "allowlist", "stdlib"),
        (
            &["run", "-c", "1", "--allow", "help"],
            2,
            "allowlist",
            "Docker",
        ),
        (
            &["run", "-c", "1", "--timeout", "0s"],
            2,
            "allowlist",
            "zero",
        ),
        (
            &[
                "run",
                "-c",
                "1",
                "--isolation",
                "docker",
                "--docker-program",
                "./absent",
            ],
            5,
            "docker",
            "absent",
        ),
    ] {
        let plain = snipbox(args);
        assert_eq!((plain.code, &*plain.stdout), (Some(exit), ""), "{args:?}");
        assert_contains(&plain.stderr, cause);

        let ran = snipbox(args.iter().chain(&["--json"]));
        assert_eq!(ran.code, Some(exit));
        assert_contains(&ran.stderr, cause);
        assert_eq!(ran.json()["failure"]["kind"], kind, "{args:?}");
        assert_contains(ran.json()["failure"]["message"].as_str().unwrap(), cause);
    }
}

#[test]
fn a_binary_file_is_refused() {
    let ran = snipbox_with_stdin(["run", "-"], b"\x7fELF\x02\x01\x01\0\0\0\0\xff\xfe");
    assert_eq!(ran.code, Some(2));
    assert_contains(&ran.stderr, "<stdin>");
}

#[test]
fn a_file_s_name_cannot_steer_the_terminal() {
    assert_contains(&snipbox(["run", "\x1b[2J.py"]).stderr, r"\x1b[2J.py");
}

#[test]
fn every_command_s_help_has_an_example() {
    let help = snipbox(["--help"]).stdout;
    let listing = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let listing = listing
        .take_while(|line| !line.is_empty())
        .filter(|line| !line.starts_with("   "));
    let commands: Vec<_> = listing
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(commands.contains(&"mcp"));
    for command in commands.into_iter().filter(|&command| command != "help") {
        let help = snipbox([command, "--help"]).stdout;
        let (_, examples) = help
            .split_once("Example")
            .unwrap_or_else(|| panic!("{help}"));
        assert_contains(examples, &format!("snipbox {command}"));
    }
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert_contains(&snipbox(["completions", shell]).stdout, "allow-module");
    }
}

#[test]
fn no_argument_is_echoed_with_its_control_characters() {
    let hostile = "a\x1b]0;title\x07\r\u{9b}\u{202e}b";
    for line in [
        "{}",
        "run --{}",
        "run a.py {}",
        "run -c1 --json={}",
        "run -c1 --timeout={}",
        "run -c1 --max-memory={}",
        "run -c1 --max-recursion={}",
        "run -c1 --isolation={}",
        "run -c1 --cpus={}",
        "run -c1 --input={}",
        "run -c1 --input={}=1",
        "run -c1 --input=x={} --input={}=x",
        "run -c1 --input-text=x={}",
        "run -c1 --allow={}",
        "run -c1 --allow-module={}",
        "run -c1 --allowlist={}",
        "run -c1 --isolation=docker --docker-program=./{}",
        "check {}",
        "show {}.toml",
        "completions {}",
    ] {
        // With colour forced, nothing is stripped on the way.
        let mut snipbox = command(line.split(' ').map(|word| word.replace("{}", hostile)));
        let ran = Ran::from(snipbox.env("CLICOLOR_FORCE", "1").output().unwrap());
        assert_ne!(ran.code, Some(0), "{line}");
        let unstyled = ran.stderr.replace("\x1b[", "");
        assert_eq!(snipbox::escape_controls(&unstyled), unstyled, "{line}");
    }
    assert_contains(
        &snipbox(["run", "--timeout=\n\x1b"]).stderr,
        r"invalid value '\n\x1b'",
    );
}
