//! What came of a task.

use serde::Serialize;

use super::clip::clip;
use crate::allowlist::names::is_dotted_name;
use crate::config::Setting;
use crate::request::MAX_DENIALS;
use crate::value::Value;
use crate::{Denial, Isolation, Outcome, Status};

/// Bounds a test's reason, which may quote the program.
const MAX_REASON: usize = 400;

/// What came of a [`Task`](super::Task). It serializes as a line of `snipbox batch` does, without
/// what names the task.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Graded {
    /// Whether every test passed.
    pub passed: bool,
    /// What the program did in the first test that failed, or else in the last. Its times, its
    /// peak of memory and its denials are those of all tests together.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The share of the tests that passed, from 0 to 1.
    pub score: f64,
    /// Why the first test that failed did.
    pub reason: Option<String>,
    /// One for each test, in order. A task without tests has one.
    pub tests: Vec<TestResult>,
    /// The modules and names that a test asked for in vain, even if the program caught that. With
    /// them, the verdict might be another. Each hint says how to provide one.
    pub lacked: Vec<Denial>,
}

/// What came of one [`Test`](super::Test).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TestResult {
    /// Whether it passed.
    pub passed: bool,
    /// Why it did not.
    pub reason: Option<String>,
    /// How its run ended, unless it was not run.
    pub status: Option<Status>,
    /// Its processor time, in milliseconds.
    pub cpu_ms: f64,
    /// The most memory that it held at once, in bytes.
    pub peak_memory: u64,
}

impl Graded {
    /// The result of one test, which passed unless there is a `reason`.
    pub(super) fn new(outcome: Outcome, reason: Option<String>, isolation: Isolation) -> Self {
        let reason = reason.map(|reason| clip(reason, MAX_REASON));
        let passed = reason.is_none();
        let mut lacked = outcome.denials.clone();
        if isolation == Isolation::Docker {
            add_new(&mut lacked, missing_from_image(&outcome));
        }
        let test = TestResult {
            passed,
            reason: reason.clone(),
            status: Some(outcome.status),
            cpu_ms: outcome.cpu_time.as_micros() as f64 / 1000.0,
            peak_memory: outcome.peak_memory,
        };
        Self {
            passed,
            outcome,
            score: 0.0,
            reason,
            tests: vec![test],
            lacked,
        }
    }

    /// Adds the next test's result. Only one outcome is kept, however many tests there are.
    pub(super) fn add(&mut self, mut next: Self) {
        let (ours, theirs) = (&mut self.outcome, &mut next.outcome);
        let (duration, cpu_time) = (
            ours.duration + theirs.duration,
            ours.cpu_time + theirs.cpu_time,
        );
        let peak_memory = ours.peak_memory.max(theirs.peak_memory);
        let mut denials = std::mem::take(&mut ours.denials);
        add_new(&mut denials, std::mem::take(&mut theirs.denials));
        if self.passed || theirs.status == Status::Cancelled {
            (self.passed, self.reason, self.outcome) = (next.passed, next.reason, next.outcome);
        }
        let kept = &mut self.outcome;
        (kept.duration, kept.cpu_time) = (duration, cpu_time);
        (kept.peak_memory, kept.denials) = (peak_memory, denials);
        self.tests.extend(next.tests);
        add_new(&mut self.lacked, next.lacked);
    }

    /// Scores a task of `count` tests, of which the last may not have been run.
    pub(super) fn finish(mut self, count: usize) -> Self {
        let passed = self.tests.iter().filter(|test| test.passed).count();
        self.score = passed as f64 / count as f64;
        self.tests.resize_with(count, || TestResult {
            passed: false,
            reason: Some("it was not run, since an earlier test failed".into()),
            status: None,
            cpu_ms: 0.0,
            peak_memory: 0,
        });
        self
    }

    /// Roughly how many bytes it holds on the heap.
    pub(crate) fn size(&self) -> usize {
        let outcome = &self.outcome;
        let error = outcome.error().into_iter();
        let reasons = self.tests.iter().map(|test| &test.reason);
        let texts = error
            .flat_map(|error| [error.message(), error.traceback()])
            .chain([outcome.summary(), outcome.stdout(), outcome.stderr()])
            .chain(reasons.chain([&self.reason]).flat_map(Option::as_deref));
        let denials = outcome.denials().iter().chain(&self.lacked);
        let denials = denials.map(|it| size_of_val(it) + it.name().len() + it.hint().len());
        let files = outcome.files().iter();
        let files = files
            .map(|it| size_of_val(it) + it.path().len() + it.contents().map_or(0, <[u8]>::len));
        let sizes = texts.map(str::len).chain(denials).chain(files);
        let value = Value::cost_of([outcome.value()]) as usize;
        sizes.sum::<usize>() + value + size_of_val(&*self.tests)
    }
}

fn add_new(denials: &mut Vec<Denial>, more: impl IntoIterator<Item = Denial>) {
    for denial in more {
        if denials.len() < MAX_DENIALS && denials.iter().all(|it| it.name != denial.name) {
            denials.push(denial);
        }
    }
}

/// A module that the allowlist grants, and that ended the run because the image does not have it.
fn missing_from_image(outcome: &Outcome) -> Option<Denial> {
    let error = outcome.error()?;
    let name = error.message().strip_prefix("No module named '")?;
    let (name, _) = name.split_once('\'')?;
    let is_plain = name.len() <= 200 && is_dotted_name(name);
    (is_plain && error.type_name() == "ModuleNotFoundError").then(|| Denial {
        name: name.to_owned(),
        hint: format!(
            "The Docker image has no module {name}. Choose an image that has it, with {}.",
            Setting::Image.spell_change()
        ),
    })
}
