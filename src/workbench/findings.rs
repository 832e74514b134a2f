//! The report of `check`.

use serde::Serialize;

use crate::Place;

/// What [`check`](super::check()) found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The allowlist's name.
    pub allowlist: String,
    /// How many snippets were read.
    pub files: usize,
    /// By snippet, in the order of the text.
    pub findings: Vec<Finding>,
    /// How many more there are, past 10,000 in one snippet.
    pub omitted: usize,
}

/// One place where a snippet would be denied, or could not run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of thing it is.
    pub kind: FindingKind,
    /// The builtin, the dotted path, the attribute or the limit; `SyntaxError` for one of those.
    pub name: String,
    /// What is wrong.
    pub message: String,
    /// Where it starts.
    #[serde(flatten)]
    pub place: Place,
    /// The column just past its end, or past the end of its first line.
    pub end_column: u32,
    /// The allowlist line that would grant it, if one can.
    pub grant: Option<String>,
    /// What to do about it.
    pub hint: Option<String>,
}

/// What a [`Finding`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// A builtin, or the `class` statement.
    Builtin,
    /// A module, or a member of one.
    Module,
    /// A guarded attribute.
    Attribute,
    /// A syntax error.
    Syntax,
    /// The snippet is longer than `max_source`.
    Limit,
}
