//! How a graded run differs from any other.

use crate::config::Limits;
use crate::isolation::Series;
use crate::request::{OutputRule, Request};

#[derive(Clone, Default)]
pub(crate) struct Grading {
    pub output: OutputRule,
    /// `max_output` is at least this, even where the sandbox's is lower.
    pub min_output: u64,
    pub series: Option<Series>,
}

impl Grading {
    /// `asked` are the limits that the run asked for, if any.
    pub(super) fn apply(&self, request: &mut Request, asked: Option<&mut Limits>) {
        request.environment.output = self.output;
        request.environment.is_repeated = self.series.as_ref().is_some_and(|it| it.runs_left > 0);
        for limits in [&mut request.limits].into_iter().chain(asked) {
            limits.max_output = limits.max_output.max(self.min_output);
        }
    }
}
