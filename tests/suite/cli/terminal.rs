//! The commands in a real terminal, which tmux provides.

use std::process::Command;

use tempfile::TempDir;

use crate::support::{BINARY, assert_contains, eventually, is_available};

/// A tmux server of its own, with one window.
struct Terminal {
    folder: TempDir,
}

impl Terminal {
    /// Runs a shell script, in which `$0` is the binary.
    fn open(script: &str) -> Option<Self> {
        if !is_available("tmux", Command::new("tmux").arg("-V")) {
            return None;
        }
        let terminal = Self {
            folder: tempfile::tempdir().unwrap(),
        };
        let script = format!("{script}; echo \"exit $?\"; read -r line");
        terminal.tmux(&[
            "new-session",
            "-d",
            "-x",
            "100",
            "-y",
            "80",
            "sh",
            "-c",
            &script,
            BINARY,
        ]);
        Some(terminal)
    }

    fn tmux(&self, args: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S", "socket"])
            .args(args);
        tmux.current_dir(&self.folder)
            .env("XDG_STATE_HOME", self.folder.path());
        for variable in ["NO_COLOR", "CLICOLOR", "SNIPBOX_HISTORY", "TMUX"] {
            tmux.env_remove(variable);
        }
        String::from_utf8_lossy(&tmux.output().unwrap().stdout).into_owned()
    }

    /// Waits until the screen ends with `text`, and returns the screen.
    #[track_caller]
    fn shows(&self, text: &str) -> String {
        let screen = || self.tmux(&["capture-pane", "-p"]);
        assert!(
            eventually(|| screen().trim_end().ends_with(text)),
            "no {text:?} in:\n{}",
            screen()
        );
        screen()
    }

    /// Presses `keys`, then waits for `text`.
    #[track_caller]
    fn press(&self, keys: &[&str], text: &str) {
        self.tmux(&[&["send-keys"], keys].concat());
        self.shows(text);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn a_snippet_cannot_steer_the_terminal_and_errors_have_colour() {
    let script = r#""$0" run -c 'print("kept\x1b[2J\r\x07"); {}["\x1b[2J"]'"#;
    let Some(terminal) = Terminal::open(script) else {
        return;
    };
    assert_contains(
        &terminal.shows("exit 1"),
        "kept\\x1b[2J\\x0d\\x07\nerror: KeyError",
    );
    assert_contains(
        &terminal.tmux(&["capture-pane", "-p", "-e"]),
        "\x1b[91merror",
    );
}

#[test]
fn a_batch_shows_a_bar_with_its_rate_and_the_time_left() {
    let script = r#"trap : INT; printf '{"code": "%s"}\n' 1 'while 1: pass' > tasks
        "$0" batch tasks --timeout 1h --output results"#;
    let Some(terminal) = Terminal::open(script) else {
        return;
    };
    let has_bar = |screen: String| screen.contains(" 1/2 tasks, ") && screen.contains("/s, ");
    assert!(eventually(|| has_bar(terminal.shows(" left"))));
    terminal.press(&["C-c"], "go on with --resume\nexit 130");
}

#[test]
fn the_repl_edits_lines_and_remembers_them() {
    let script = r#"trap : INT; "$0" repl --timeout 1m && echo again && "$0" repl"#;
    let Some(terminal) = Terminal::open(script) else {
        return;
    };
    terminal.shows(">>>");
    terminal.press(&["def f(x):", "Enter"], "\n...");
    terminal.press(
        &["Tab", "return x + 1", "Enter"],
        "...     return x + 1\n...",
    );
    terminal.press(&["Enter"], "...\n>>>");
    terminal.press(
        &["(1)", "Left", "Left", "4", "Home", "f", "Enter"],
        ">>> f(41)\n42\n>>>",
    );
    terminal.press(&["Up", "BSpace", "0)", "Enter"], "411\n>>>");

    terminal.press(&["[1,", "Enter"], "[1,\n...");
    terminal.press(&["C-c"], ">>>");
    terminal.press(&["print(f(0), end='')", "Enter"], "\n1\n>>>");
    terminal.press(
        &["print('busy') or [0 for _ in range(10**12) if 0]", "Enter"],
        "\nbusy",
    );
    terminal.press(&["C-c"], "cancelled\n>>>");
    terminal.press(&["6 * 7", "Enter"], "42\n>>>");

    terminal.press(&["C-d"], "leaves.\n>>>");
    terminal.press(&["Up"], "leaves.\n>>> 6 * 7");
    terminal.press(&["C-u", "C-d"], "exit 0");
}

#[test]
fn the_repl_indents_after_a_colon() {
    let Some(terminal) = Terminal::open(r#""$0" repl"#) else {
        return;
    };
    terminal.shows(">>>");
    for (keys, shown) in [
        (&["for x in [0, 1]:"][..], ">>> for x in [0, 1]:"),
        (&["if x:"], "...     if x:"),
        (&["print('one')"], "...         print('one')"),
        (&["BSpace", "else:"], "...     else:"),
        (&["      print('typed')"], "...       print('typed')"),
    ] {
        terminal.press(&[keys, &["Enter"]].concat(), &format!("{shown}\n..."));
    }
    terminal.press(&["Enter"], "typed\none\n>>>");
}

#[test]
fn the_repl_completes_what_a_snippet_can_use() {
    let script = r#""$0" repl --input 'orders="a"' --allow-module math.isqrt,math.inf,json"#;
    let Some(terminal) = Terminal::open(script) else {
        return;
    };
    terminal.shows(">>>");
    for (typed, completed) in [
        ("import ma", "import math"),
        ("from json import JSOND", "from json import JSONDecode"),
        ("total_price = math.is", "total_price = math.isqrt"),
        // `ord` is not granted, and `total_prize` is never bound.
        ("total_prize = 1 / 0, or", "total_prize = 1 / 0, or"),
        ("1, orde", "1, orders"),
        ("tot", "total_price"),
        ("pri", "print"),
        ("orders.up", "orders.upper"),
        ("lam", "lambda"),
    ] {
        terminal.press(&[typed, "Tab"], &format!(">>> {completed}"));
        terminal.press(&["Enter"], "\n>>>");
    }
    terminal.press(&["math.", "Tab", "Tab"], "inf    isqrt\n>>> math.i");
    terminal.press(&["C-u", "or", "Tab", "Tab"], "or      orders\n>>> or");
}

#[test]
#[cfg(target_os = "linux")]
fn sigterm_at_the_prompt_leaves_and_restores_the_terminal() {
    let script = r#"sh -c 'echo $$ > pid; exec "$0" repl' "$0"; echo "left $?"; stty -a | grep -o ' icanon'"#;
    let Some(terminal) = Terminal::open(script) else {
        return;
    };
    terminal.shows(">>>");
    terminal.press(&["1 +"], ">>> 1 +");
    let pid = std::fs::read_to_string(terminal.folder.path().join("pid")).unwrap();
    let pid = rustix::process::Pid::from_raw(pid.trim().parse().unwrap()).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    terminal.shows("left 130\n icanon\nexit 0");
}
