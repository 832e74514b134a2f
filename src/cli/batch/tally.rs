//! Counts results, and sums them up.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use snipbox::Status;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed(Status),
    /// The line was no task that could run.
    NotRun,
}

impl Verdict {
    pub fn new(passed: bool, status: Option<Status>) -> Self {
        match passed {
            true => Self::Passed,
            false => status.map_or(Self::NotRun, Self::Failed),
        }
    }
}

#[derive(Default, Serialize)]
pub struct Tally {
    pub tasks: u64,
    pub passed: u64,
    /// How many of the results an earlier command wrote.
    pub resumed: u64,
    /// The status was `ok`, but stdout was not what the task expected.
    wrong_output: u64,
    error: u64,
    denied: u64,
    limit: u64,
    crashed: u64,
    failure: u64,
}

impl Tally {
    pub fn add(&mut self, verdict: Verdict) {
        self.tasks += 1;
        *match verdict {
            Verdict::Passed => &mut self.passed,
            Verdict::Failed(Status::Ok) => &mut self.wrong_output,
            Verdict::Failed(Status::Error) => &mut self.error,
            Verdict::Failed(Status::Denied) => &mut self.denied,
            Verdict::Failed(Status::Limit) => &mut self.limit,
            Verdict::Failed(_) => &mut self.crashed,
            Verdict::NotRun => &mut self.failure,
        } += 1;
    }

    pub fn draw(&self, elapsed: Duration) -> String {
        let Self { tasks, passed, .. } = self;
        let colour = match passed == tasks {
            true => AnsiColor::Green,
            false => AnsiColor::BrightRed,
        };
        let style = Style::new().bold().fg_color(Some(colour.into()));
        let noun = if *tasks == 1 { "task" } else { "tasks" };
        let resumed = match self.resumed {
            0 => String::new(),
            count => format!(", {count} of the results from before"),
        };
        let mut text = format!(
            "{style}{passed} of {tasks} {noun} passed{style:#} in {:.2}s{resumed}\n",
            elapsed.as_secs_f64()
        );
        let width = tasks.to_string().len();
        for (count, label) in [
            (self.passed, "ok"),
            (self.wrong_output, "ok, but printed something else"),
            (self.error, "error"),
            (self.denied, "denied"),
            (self.limit, "limit"),
            (self.crashed, "crashed"),
            (self.failure, "failure: the line could not be run"),
        ] {
            if count > 0 {
                text += &format!("  {count:width$} {label}\n");
            }
        }
        text
    }
}
