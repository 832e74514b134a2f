//! Stand-ins for the `docker` program.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use snipbox::DockerOptions;
use tempfile::TempDir;

/// Answers as a healthy engine that has every image and can run nothing.
const NO_ENGINE: &str = r#"
case "$1" in
    info) echo '{}' ;;
    image | ps | rm | events) ;;
    *) echo "the mock cannot $1" >&2; exit 125 ;;
esac
"#;

/// Never reaches a registry.
const REAL_ENGINE: &str = r#"
[ "$1" = pull ] && exit 1
exec docker "$@"
"#;

/// A shell script that logs its first argument. `$here` is its folder.
pub struct Mock(TempDir);

impl Mock {
    /// Runs `script`, and answers by itself what that does not.
    pub fn alone(script: &str) -> Self {
        Self::new(script, NO_ENGINE)
    }

    /// Runs `script`, and then the real program.
    pub fn before_engine(script: &str) -> Self {
        Self::new(script, REAL_ENGINE)
    }

    /// Runs the real program, with each argument that matches `pattern` replaced or left out.
    pub fn replacing(pattern: &str, replacement: &str) -> Self {
        Self::before_engine(&format!(
            r#"for argument; do
                shift
                case "$argument" in
                    {pattern}) set -- "$@" {replacement} ;;
                    *) set -- "$@" "$argument" ;;
                esac
            done"#
        ))
    }

    fn new(script: &str, rest: &str) -> Self {
        let mock = Self(TempDir::new().unwrap());
        // Written by another process: while this one has it open, a fork on another thread would
        // make it "busy" to run.
        let mut writer = Command::new("sh")
            .args(["-c", r#"cat >"$0" && chmod +x "$0""#])
            .arg(mock.program())
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let start = "#!/bin/sh\nhere=$(dirname \"$0\")\necho \"$1\" >>\"$here/log\"\n";
        write!(writer.stdin.take().unwrap(), "{start}{script}\n{rest}").unwrap();
        assert!(writer.wait().unwrap().success());
        mock
    }

    pub fn program(&self) -> PathBuf {
        self.file("docker")
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn options(&self) -> DockerOptions {
        DockerOptions::new().program(self.program())
    }

    /// How many times it was called with `command`.
    pub fn calls(&self, command: &str) -> usize {
        let log = std::fs::read_to_string(self.file("log")).unwrap_or_default();
        log.lines().filter(|line| *line == command).count()
    }
}
