//! Counts results, and sums them up.

use std::collections::BTreeMap;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use snipbox::Status;

use super::lacks::Lacks;
use super::pass_at::{Benchmark, Samples};
use crate::cli::terminal::{self, one_line};
use crate::reply::excerpt;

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

/// What the summary takes from a result, be it new or from an earlier command.
pub struct Counted<'a> {
    pub verdict: Verdict,
    /// The name and hint of each thing that its program was refused.
    pub lacked: Vec<(&'a str, &'a str)>,
    pub failure: Option<&'a str>,
    pub problem: Option<usize>,
}

#[derive(Default, Serialize)]
pub struct Tally {
    pub tasks: u64,
    pub passed: u64,
    /// How many of the results an earlier command wrote.
    pub resumed: u64,
    /// The status was `ok`, but a test did not pass.
    wrong_output: u64,
    error: u64,
    denied: u64,
    limit: u64,
    crashed: u64,
    failure: u64,
    #[serde(flatten)]
    lacks: Lacks,
    /// Set once every sample has its result.
    #[serde(flatten)]
    pub benchmark: Option<Benchmark>,
    #[serde(skip)]
    pub samples: BTreeMap<usize, Samples>,
    #[serde(skip)]
    first_failure: Option<String>,
}

impl Tally {
    pub fn add(&mut self, result: Counted) {
        let passed = result.verdict == Verdict::Passed;
        if !passed {
            self.lacks.add(&result.lacked);
        }
        if let Some(problem) = result.problem {
            let samples = self.samples.entry(problem).or_default();
            samples.count += 1;
            samples.passed += u64::from(passed);
        }
        if self.first_failure.is_none() {
            self.first_failure = result.failure.map(|it| one_line(&excerpt::head(it, 500)));
        }
        self.tasks += 1;
        *match result.verdict {
            Verdict::Passed => &mut self.passed,
            Verdict::Failed(Status::Ok) => &mut self.wrong_output,
            Verdict::Failed(Status::Error) => &mut self.error,
            Verdict::Failed(Status::Denied) => &mut self.denied,
            Verdict::Failed(Status::Limit) => &mut self.limit,
            Verdict::Failed(_) => &mut self.crashed,
            Verdict::NotRun => &mut self.failure,
        } += 1;
    }

    pub fn print(&self, elapsed: Duration) {
        terminal::eprint(self.draw(elapsed));
        let of_benchmark = self.benchmark.iter().flat_map(Benchmark::warnings);
        for warning in of_benchmark.chain(&self.lacks.warning()) {
            terminal::warning(warning);
        }
    }

    fn draw(&self, elapsed: Duration) -> String {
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
            (self.wrong_output, "ok, but failed a test"),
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
        if let Some(message) = &self.first_failure {
            text += &format!("  {:width$} such as {message}\n", "");
        }
        text.extend(self.benchmark.as_ref().map(Benchmark::draw));
        text
    }
}
