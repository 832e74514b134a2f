//! An outcome as text that a model can act on.

use std::fmt::{self, Display};

use snipbox::{Denial, Outcome, Status};

use crate::cli::{excerpt, report};

#[derive(Clone, Copy)]
pub struct Room {
    pub max_output: u64,
    pub max_reply: Option<usize>,
}

impl Room {
    pub fn fit(self, reply: impl Display) -> String {
        match self.max_reply {
            Some(room) => excerpt::head_and_tail(reply, room),
            None => reply.to_string(),
        }
    }

    /// A value or a traceback. Where the whole reply has less room, it keeps its end for that cut.
    fn part<'a>(self, label: impl Display + 'a, text: impl Display + 'a) -> Box<dyn Display + 'a> {
        let room = excerpt::room_for_value(self.max_output);
        Box::new(fmt::from_fn(move |f| match self.max_reply {
            Some(max_reply) if max_reply <= room => write!(f, "[{label}]\n{text}"),
            _ => write!(f, "[{label}]\n{}", excerpt::head(&text, room)),
        }))
    }
}

/// `preface` tells what happened to the session since its last reply. `files` has a line for each.
pub fn text(outcome: &Outcome, preface: Option<&str>, files: &[String], room: Room) -> String {
    let mut parts: Vec<Box<dyn Display>> = Vec::new();
    if let Some(preface) = preface {
        parts.push(Box::new(preface));
    }
    if !outcome.stdout().is_empty() {
        parts.push(Box::new(without_last_newline(outcome.stdout())));
    }
    if !outcome.stderr().is_empty() {
        parts.push(Box::new("[stderr]"));
        parts.push(Box::new(without_last_newline(outcome.stderr())));
    }
    if !outcome.value().is_none() {
        parts.push(room.part("value", outcome.value()));
    }
    if !files.is_empty() {
        parts.push(room.part("files", files.join("\n")));
    }
    let caught = Vec::from_iter(report::caught_denials(outcome).map(Denial::hint));
    if !caught.is_empty() {
        parts.push(room.part("caught denials", caught.join("\n")));
    }
    if let Some(error) = outcome.error() {
        parts.push(room.part(outcome.status(), without_last_newline(error.traceback())));
        if let Some(hint) = error.hint() {
            parts.push(Box::new(format!(
                "Hint: {hint} Only the user can change the allowlist; use what it grants."
            )));
        }
    } else if outcome.status() != Status::Ok {
        parts.push(room.part(outcome.status(), outcome.summary()));
        if let Some(line) = outcome.line() {
            parts.push(Box::new(format!("It was stopped on line {line}.")));
        }
    }
    if outcome.state_lost() {
        parts.push(Box::new(
            "The session's state was lost: define variables and imports again.",
        ));
    }
    if parts.is_empty() {
        parts.push(Box::new(outcome.summary()));
    }
    room.fit(fmt::from_fn(|f| {
        let separators = std::iter::once("").chain(std::iter::repeat("\n"));
        parts
            .iter()
            .zip(separators)
            .try_for_each(|(part, separator)| write!(f, "{separator}{part}"))
    }))
}

fn without_last_newline(text: &str) -> &str {
    text.strip_suffix('\n').unwrap_or(text)
}
