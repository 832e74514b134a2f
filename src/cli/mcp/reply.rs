//! An outcome as text that a model can act on.

use snipbox::{Outcome, Status};

use crate::cli::excerpt;

pub fn text(outcome: &Outcome, max_output: u64) -> String {
    let room = excerpt::room_for_value(max_output);
    let mut parts = Vec::new();
    let has_ended_itself = matches!(
        outcome.status(),
        Status::Ok | Status::Error | Status::Denied
    );
    if outcome.state_lost() && has_ended_itself {
        parts.push(
            "A cancelled call lost the session's state, so this code ran in a fresh session."
                .into(),
        );
    }
    if !outcome.stdout().is_empty() {
        parts.push(outcome.stdout().to_owned());
    }
    if !outcome.stderr().is_empty() {
        parts.push(format!("[stderr]\n{}", outcome.stderr()));
    }
    if !outcome.value().is_none() {
        parts.push(format!("[value]\n{}", excerpt::head(outcome.value(), room)));
    }
    if let Some(error) = outcome.error() {
        parts.push(format!(
            "[{}]\n{}",
            outcome.status(),
            excerpt::head(error.traceback(), room)
        ));
        parts.extend(error.hint().map(|hint| {
            format!("Hint: {hint} Only the user can change the allowlist; use what it grants.")
        }));
    } else if outcome.status() != Status::Ok {
        parts.push(format!("[{}]\n{}", outcome.status(), outcome.summary()));
    }
    if outcome.state_lost() && !has_ended_itself {
        parts.push("The session's state was lost: define variables and imports again.".into());
    }
    if parts.is_empty() {
        return outcome.summary().to_owned();
    }
    let lines = parts
        .iter()
        .map(|part| part.strip_suffix('\n').unwrap_or(part));
    lines.collect::<Vec<_>>().join("\n")
}
