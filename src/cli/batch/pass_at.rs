//! pass@k: the chance that at least one of k samples for a problem passes.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::Serialize;

use super::problems::{Problems, shown};

/// Those that HumanEval's own grader gives.
const USUAL_KS: [u64; 3] = [1, 10, 100];

#[derive(Clone, Copy, Default)]
pub struct Samples {
    pub count: u64,
    pub passed: u64,
}

/// The part of a summary that `--problems` adds.
#[derive(Serialize)]
pub struct Benchmark {
    /// The mean over the problems that have samples, for each k that all of them reach.
    pass_at: BTreeMap<u64, f64>,
    problems: usize,
    problems_without_samples: usize,
    samples_without_problem: u64,
    #[serde(skip)]
    notes: Vec<String>,
}

impl Benchmark {
    /// `samples` has the problems that have any, by their places. There are `total` in all.
    pub fn new(
        problems: &Problems,
        samples: &BTreeMap<usize, Samples>,
        total: u64,
        asked_for: &[NonZeroU64],
    ) -> Self {
        let fewest = samples.values().map(|it| it.count).min().unwrap_or(0);
        let mean =
            |k| samples.values().map(|it| estimate(*it, k)).sum::<f64>() / samples.len() as f64;
        let asked_for = Vec::from_iter(asked_for.iter().map(|k| k.get()));
        let ks = if asked_for.is_empty() {
            &USUAL_KS[..]
        } else {
            &asked_for
        };
        let pass_at = ks.iter().filter(|k| **k <= fewest).map(|k| (*k, mean(*k)));

        let count = problems.entries.len();
        let unsampled = count - samples.len();
        let strays = total - samples.values().map(|it| it.count).sum::<u64>();
        let mut notes = Vec::new();
        if let Some(first) = (0..count).find(|place| !samples.contains_key(place)) {
            notes.push(format!(
                "pass@k leaves out the problems that have no sample: {unsampled} of {count}, such as {}",
                shown(&problems.entries[first].id)
            ));
        }
        if strays > 0 {
            notes.push(format!(
                "pass@k leaves out the samples that name no problem of {}: {strays} of {total}",
                problems.name
            ));
        }
        let most = samples.values().map(|it| it.count).max().unwrap_or(0);
        for k in ks
            .iter()
            .filter(|k| **k > fewest && (**k <= most || !asked_for.is_empty()))
        {
            notes.push(format!(
                "pass@{k} needs {k} samples for each problem, and one has {fewest}"
            ));
        }
        Self {
            pass_at: pass_at.collect(),
            problems: count,
            problems_without_samples: unsampled,
            samples_without_problem: strays,
            notes,
        }
    }

    pub fn draw(&self) -> String {
        let line = |(k, share)| format!("pass@{k} {share:.4}\n");
        self.pass_at.iter().map(line).collect()
    }

    pub fn warnings(&self) -> &[String] {
        &self.notes
    }
}

/// The unbiased estimator, 1 - C(failed, k) / C(count, k), as a product that cannot overflow.
fn estimate(Samples { count, passed }: Samples, k: u64) -> f64 {
    let failed = count - passed;
    if k == 1 {
        // Exact, where 1 - 0.9 is not 0.1.
        return passed as f64 / count as f64;
    }
    let fails_too = |drawn| failed.saturating_sub(drawn) as f64 / (count - drawn) as f64;
    1.0 - (0..k).map(fails_too).product::<f64>()
}
