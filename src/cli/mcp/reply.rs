//! An outcome as text that a model can act on.

use snipbox::{Outcome, Status};

pub fn text(outcome: &Outcome, max_output: u64) -> String {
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
        parts.push(format!(
            "[value]\n{}",
            cut(outcome.value().to_string(), max_output)
        ));
    }
    if let Some(error) = outcome.error() {
        parts.push(format!(
            "[{}]\n{}",
            outcome.status(),
            cut(error.traceback().into(), max_output)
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

/// A value or a message is no way around `max_output`.
fn cut(mut text: String, max_output: u64) -> String {
    const ALWAYS_SHOWN: u64 = 4096;
    let room = usize::try_from(max_output.max(ALWAYS_SHOWN)).unwrap_or(usize::MAX);
    let kept = text.floor_char_boundary(room);
    let left_out = text.len() - kept;
    if left_out > 0 {
        text.truncate(kept);
        text.push_str(&format!("\n[{left_out} more bytes left out]"));
    }
    text
}
