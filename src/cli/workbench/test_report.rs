//! Draws what `snipbox test` found, in the manner of `cargo test`.

use std::fmt::Write;
use std::time::Duration;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};
use snipbox::workbench::{CaseResult, Mismatch, TestReport};

use super::text::{BOLD, GREEN, RED, YELLOW, count, one_line};
use crate::cli::terminal::harmless;

/// Lines of a diff or a traceback; `--json` has the rest.
const LINES_SHOWN: usize = 60;

pub fn heading(allowlist: &str, cases: usize) -> String {
    format!(
        "{BOLD}running {} of {}{BOLD:#}\n",
        count(cases, "case"),
        one_line(allowlist)
    )
}

pub fn case_line(case: &CaseResult) -> String {
    format!(
        "test {} ... {}\n",
        one_line(&case.name),
        verdict(case.passed)
    )
}

fn verdict(passed: bool) -> String {
    if passed {
        format!("{GREEN}ok{GREEN:#}")
    } else {
        format!("{RED}FAILED{RED:#}")
    }
}

#[derive(Serialize)]
pub struct Summary {
    pub ok: bool,
    passed: usize,
    failed: usize,
    filtered_out: usize,
    pub cancelled: bool,
    pub allowlists: Vec<TestReport>,
    /// Allowlists in a folder that need Docker.
    skipped: Vec<String>,
    #[serde(skip)]
    elapsed: Duration,
}

impl Summary {
    pub fn new(allowlists: Vec<TestReport>, skipped: Vec<String>, elapsed: Duration) -> Self {
        let ran: usize = allowlists.iter().map(|report| report.cases.len()).sum();
        let failed = allowlists.iter().flat_map(TestReport::failures).count();
        Self {
            ok: ran > 0 && allowlists.iter().all(TestReport::passed),
            passed: ran - failed,
            failed,
            filtered_out: allowlists.iter().map(|report| report.filtered_out).sum(),
            cancelled: allowlists.iter().any(|report| report.cancelled),
            allowlists,
            skipped,
            elapsed,
        }
    }

    pub fn draw(&self) -> String {
        let mut text = String::new();
        if self.failed > 0 {
            text.push_str("failures:\n\n");
            text.extend(
                self.allowlists
                    .iter()
                    .flat_map(TestReport::failures)
                    .map(failure),
            );
        }
        for name in &self.skipped {
            let _ = writeln!(
                text,
                "{YELLOW}skipped{YELLOW:#} {}: it needs --isolation docker",
                one_line(name)
            );
        }
        for report in self.allowlists.iter().filter(|report| report.no_cases) {
            let name = one_line(&report.allowlist);
            let _ = writeln!(
                text,
                "{RED}no cases{RED:#} in {name}: add a [[case]] for what it should allow and deny"
            );
        }
        if self.cancelled {
            text.push_str("cancelled before the last case\n");
        } else if self.passed + self.failed == 0 && self.filtered_out > 0 {
            text.push_str("no case's name contains the filter\n");
        }
        let Self {
            passed,
            failed,
            filtered_out,
            ..
        } = self;
        let _ = writeln!(
            text,
            "test result: {}. {passed} passed; {failed} failed; {filtered_out} filtered out; finished in {:.2}s",
            verdict(self.ok),
            self.elapsed.as_secs_f64()
        );
        text
    }
}

fn failure(case: &CaseResult) -> String {
    let place = one_line(&format!("{}:{}", case.place.file, case.place.line));
    let mut text = format!(
        "{BOLD}---- {} ({place}) ----{BOLD:#}\n",
        one_line(&case.name)
    );
    for mismatch @ Mismatch {
        field,
        expected,
        actual,
        ..
    } in &case.mismatches
    {
        text += &match field.as_str() {
            "stdout" => stdout_diff(mismatch),
            _ => format!(
                "{field}: expected {}, got {}\n",
                clipped(expected),
                clipped(actual)
            ),
        };
    }
    match case.outcome.error() {
        Some(error) => {
            let lines = error
                .traceback()
                .lines()
                .map(|line| format!("  {}\n", clipped(line)));
            text += &first_lines(lines.collect());
            text.extend(
                error
                    .hint()
                    .map(|hint| format!("  help: {}\n", harmless(hint))),
            );
        }
        None if case.outcome.status() != snipbox::Status::Ok => {
            let _ = writeln!(text, "  {}", clipped(case.outcome.summary()));
        }
        None => {}
    }
    text + "\n"
}

fn stdout_diff(mismatch: &Mismatch) -> String {
    let diff = TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(&mismatch.expected, &mismatch.actual);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(3) {
        if !lines.is_empty() {
            lines.push("  ...\n".to_owned());
        }
        for change in hunk.iter().flat_map(|op| diff.iter_changes(op)) {
            let (sign, style) = match change.tag() {
                ChangeTag::Delete => ('-', RED),
                ChangeTag::Insert => ('+', GREEN),
                ChangeTag::Equal => (' ', anstyle::Style::new()),
            };
            let (line, note) = match change.value().strip_suffix('\n') {
                Some(line) if line.ends_with([' ', '\t']) => (line, "(white space at the end)"),
                Some(line) => (line, ""),
                None => (change.value(), " (no newline at the end)"),
            };
            lines.push(format!("  {style}{sign}{}{style:#}{note}\n", clipped(line)));
        }
    }
    format!(
        "stdout: {RED}-expected{RED:#} {GREEN}+actual{GREEN:#}\n{}",
        first_lines(lines)
    )
}

fn first_lines(mut lines: Vec<String>) -> String {
    if lines.len() > LINES_SHOWN {
        let more = lines.split_off(LINES_SHOWN).len();
        lines.push(format!("  ... and {}\n", count(more, "more line")));
    }
    lines.concat()
}

fn clipped(text: &str) -> String {
    match text.char_indices().nth(500) {
        Some((end, _)) => one_line(&text[..end]) + "...",
        None => one_line(text),
    }
}
