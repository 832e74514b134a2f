//! The text and pictures that a model is given for an outcome. The MCP server and the Python
//! adapters all use this one.

pub(crate) mod excerpt;
mod files;
mod picture;

use std::fmt::{self, Display};

use files::WrittenFiles;
pub use picture::{Picture, PictureError};

use crate::outcome::{Denial, Exception, Outcome, Status};
use crate::sandbox::Sandbox;

/// A snippet can try a hundred names, and each hint is a few lines long.
const MAX_DENIALS_SHOWN: usize = 10;

/// What to give a model for an [`Outcome`], as `snipbox mcp` does.
///
/// ```
/// use snipbox::{Reply, ReplyOptions, Sandbox};
///
/// let sandbox = Sandbox::new()?;
/// let outcome = sandbox.run("print('hi')\n6 * 7")?;
/// let reply = Reply::new(&sandbox, &outcome, &ReplyOptions::new(32 << 10));
/// assert_eq!(reply.text, "hi\n[value]\n42");
/// # Ok::<(), snipbox::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply {
    /// The snippet's stdout, and then labelled parts such as `[value]`, `[files]` and `[error]`.
    pub text: String,
    /// The first few pictures that the run wrote.
    pub pictures: Vec<Picture>,
}

/// How long a [`Reply`] may be, and what it holds.
#[derive(Clone, Debug)]
#[must_use]
pub struct ReplyOptions {
    max_bytes: usize,
    parts: ReplyParts,
    preface: Option<String>,
    value: Option<String>,
}

/// Which parts a [`Reply`] has, for a framework that takes a step's logs, value and error apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplyParts {
    /// Every part. The text is never empty.
    All,
    /// All but the value and the failure. The text may be empty.
    Logs,
    /// Why the run failed. The text is empty if it did not.
    Failure,
}

impl ReplyOptions {
    /// Every part. The middle of a text that has more than `max_bytes` is left out.
    pub fn new(max_bytes: usize) -> Self {
        Self {
            max_bytes,
            parts: ReplyParts::All,
            preface: None,
            value: None,
        }
    }

    /// Only these parts.
    pub fn parts(mut self, parts: ReplyParts) -> Self {
        self.parts = parts;
        self
    }

    /// A first line of your own, such as why the session started afresh.
    pub fn preface(mut self, line: impl Into<String>) -> Self {
        self.preface = Some(line.into());
        self
    }

    /// Shows `text` in place of the outcome's value.
    pub fn value(mut self, text: impl Into<String>) -> Self {
        self.value = Some(text.into());
        self
    }
}

impl Reply {
    /// The reply for `outcome`. `sandbox` is the one that ran it: its `max_output` bounds each
    /// labelled part, and its workspace may hold the pictures. Checking those can take seconds.
    pub fn new(sandbox: &Sandbox, outcome: &Outcome, options: &ReplyOptions) -> Self {
        let mut text = Text {
            parts: Vec::new(),
            max_part_bytes: excerpt::max_value_bytes(sandbox.limits().max_output),
            max_bytes: options.max_bytes,
        };
        let mut pictures = Vec::new();
        if let Some(preface) = &options.preface {
            text.push(preface);
        }
        if options.parts != ReplyParts::Failure {
            text.push_output(outcome);
            match &options.value {
                _ if options.parts == ReplyParts::Logs => {}
                Some(value) => text.push_labelled("value", value),
                None if outcome.value().is_none() => {}
                None => text.push_labelled("value", outcome.value()),
            }
            let files = WrittenFiles::new(outcome.files(), sandbox.workspace());
            text.push_list("files", files.lines);
            let hints = caught_denials(outcome).map(|denial| denial.hint().to_owned());
            text.push_list("caught denials", hints.collect());
            pictures = files.pictures;
        }
        // Lost state is told once: with the failure if there is one, and otherwise with the logs.
        let left_out = match outcome.status() {
            Status::Ok => ReplyParts::Failure,
            _ => ReplyParts::Logs,
        };
        if options.parts != left_out {
            text.push_ending(outcome);
        }
        if text.parts.is_empty() && options.parts == ReplyParts::All {
            text.push(outcome.summary());
        }
        Self {
            text: excerpt::head_and_tail(text, options.max_bytes),
            pictures,
        }
    }
}

/// The first few denials of a run, without the one that ended it.
pub(crate) fn caught_denials(outcome: &Outcome) -> impl Iterator<Item = &Denial> {
    let last_hint = outcome.error().and_then(Exception::hint);
    let denials = outcome.denials().iter();
    denials
        .filter(move |denial| Some(denial.hint()) != last_hint)
        .take(MAX_DENIALS_SHOWN)
}

/// A reply's parts, one below the other. They are formatted lazily, since a value's `repr` can be
/// many times `max_memory`.
struct Text<'a> {
    parts: Vec<Box<dyn Display + 'a>>,
    max_part_bytes: usize,
    max_bytes: usize,
}

impl<'a> Text<'a> {
    fn push(&mut self, part: impl Display + 'a) {
        self.parts.push(Box::new(part));
    }

    fn push_labelled(&mut self, label: &str, part: impl Display + 'a) {
        self.push(format!("[{label}]"));
        // If the whole reply has the tighter bound, the part keeps its tail for that cut.
        match self.max_bytes <= self.max_part_bytes {
            true => self.push(part),
            false => self.push(excerpt::head(part, self.max_part_bytes)),
        }
    }

    fn push_list(&mut self, label: &str, lines: Vec<String>) {
        if !lines.is_empty() {
            self.push_labelled(label, lines.join("\n"));
        }
    }

    fn push_output(&mut self, outcome: &'a Outcome) {
        if !outcome.stdout().is_empty() {
            self.push(without_last_newline(outcome.stdout()));
        }
        if !outcome.stderr().is_empty() {
            self.push("[stderr]");
            self.push(without_last_newline(outcome.stderr()));
        }
    }

    /// Why the run failed, if it did, and whether that cost the session its state.
    fn push_ending(&mut self, outcome: &'a Outcome) {
        let status = outcome.status();
        if let Some(error) = outcome.error() {
            self.push_labelled(status.as_str(), without_last_newline(error.traceback()));
            if let Some(hint) = error.hint() {
                self.push(format!(
                    "Hint: {hint} Only the user can change the allowlist; use what it grants."
                ));
            }
        } else if status != Status::Ok {
            self.push_labelled(status.as_str(), outcome.summary());
            if let Some(line) = outcome.line() {
                self.push(format!("It was stopped on line {line}."));
            }
        }
        if outcome.files_lost {
            self.push("The session's files in /sandbox are gone.");
        }
        if outcome.state_lost() {
            self.push("The session's state was lost: define variables and imports again.");
        }
    }
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separators = std::iter::once("").chain(std::iter::repeat("\n"));
        let mut parts = self.parts.iter().zip(separators);
        parts.try_for_each(|(part, separator)| write!(f, "{separator}{part}"))
    }
}

fn without_last_newline(text: &str) -> &str {
    text.strip_suffix('\n').unwrap_or(text)
}
