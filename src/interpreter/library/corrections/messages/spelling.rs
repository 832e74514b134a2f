//! "Did you mean", by CPython's edit distance.

use rustpython_vm::common::str::levenshtein::{MOVE_COST, levenshtein_distance};

const MAX_CANDIDATES: usize = 750;
const MAX_LENGTH: usize = 40;

/// The candidate most like `wrong`, of those that differ in at most a third of their letters.
pub fn nearest<'a>(wrong: &str, candidates: &'a [impl AsRef<str>]) -> Option<&'a str> {
    if candidates.len() > MAX_CANDIDATES || wrong.len() > MAX_LENGTH {
        return None;
    }
    let distance = |candidate: &'a str| {
        let most = (wrong.len() + candidate.len() + 3) * MOVE_COST / 6;
        let distance = levenshtein_distance(wrong.as_bytes(), candidate.as_bytes(), most);
        (distance <= most).then_some((distance, candidate))
    };
    let others = candidates.iter().map(AsRef::as_ref);
    let near = others.filter(|it| *it != wrong && it.len() <= 2 * MAX_LENGTH);
    let best = near
        .filter_map(distance)
        .min_by_key(|(distance, _)| *distance);
    best.map(|(_, candidate)| candidate)
}

pub fn unexpected_keyword(function: &str, wrong: &str, names: &[impl AsRef<str>]) -> String {
    let message = format!("{function}() got an unexpected keyword argument '{wrong}'");
    match nearest(wrong, names) {
        Some(name) => format!("{message}. Did you mean '{name}'?"),
        None => message,
    }
}
