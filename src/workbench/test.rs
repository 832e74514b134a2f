//! Runs the cases of an allowlist.

use serde::Serialize;

use super::expectation::{Mismatch, mismatches};
use super::misspelling::misspelt_module;
use crate::allowlist::{Case, CaseCode, read_file};
use crate::escape::quoted;
use crate::source::decode_source;
use crate::{
    Allowlist, AllowlistError, CancelHandle, Error, Outcome, Place, Sandbox, Snippet, Status, Value,
};

/// Which cases [`test()`] runs, and how to stop it.
#[derive(Clone, Debug, Default)]
pub struct TestOptions {
    filter: String,
    cancel: CancelHandle,
}

impl TestOptions {
    /// Every case.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only the cases whose name contains `text`.
    #[must_use]
    pub fn filter(mut self, text: impl Into<String>) -> Self {
        self.filter = text.into();
        self
    }

    /// Lets `handle` end the case that is running, and leave out the rest.
    #[must_use]
    pub fn cancel_handle(mut self, handle: CancelHandle) -> Self {
        self.cancel = handle;
        self
    }

    /// How many cases of `allowlist` would run.
    pub fn count(&self, allowlist: &Allowlist) -> usize {
        self.select(allowlist).count()
    }

    fn select<'a>(&self, allowlist: &'a Allowlist) -> impl Iterator<Item = &'a Case> {
        allowlist
            .cases
            .iter()
            .filter(|case| case.name.contains(&self.filter))
    }
}

/// What [`test()`] returns.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TestReport {
    /// The allowlist's name.
    pub allowlist: String,
    /// The cases that ran, in order.
    pub cases: Vec<CaseResult>,
    /// How many the filter left out.
    pub filtered_out: usize,
    /// Whether the allowlist has no case at all, which does not count as passing.
    pub no_cases: bool,
    /// Whether it was cancelled before the last case ended.
    pub cancelled: bool,
}

impl TestReport {
    /// The cases that failed.
    pub fn failures(&self) -> impl Iterator<Item = &CaseResult> {
        self.cases.iter().filter(|case| !case.passed)
    }

    /// Whether the allowlist has cases, and all that were selected passed.
    pub fn passed(&self) -> bool {
        !self.no_cases && !self.cancelled && self.failures().next().is_none()
    }
}

/// One case that ran.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CaseResult {
    /// The case's name.
    pub name: String,
    /// Where its `[[case]]` stands.
    #[serde(flatten)]
    pub place: Place,
    /// Whether there is no mismatch.
    pub passed: bool,
    /// How the outcome differs from what the case expects.
    pub mismatches: Vec<Mismatch>,
    /// Why passing may prove nothing, such as a denial of a misspelt module.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// What the run gave.
    pub outcome: Outcome,
}

/// Runs the cases of the sandbox's allowlist in order, and calls `on_case` after each.
///
/// Cases can call the sandbox's own host functions. They share no variables.
///
/// # Errors
///
/// A case's `file` cannot be read, or the sandbox cannot do its job.
pub fn test(
    sandbox: &Sandbox,
    options: &TestOptions,
    mut on_case: impl FnMut(&CaseResult),
) -> Result<TestReport, Error> {
    let allowlist = sandbox.allowlist();
    // Every file is read first, so that a missing one does not show halfway through a long run.
    let sources = options
        .select(allowlist)
        .map(|case| Ok((case, source(allowlist, case)?)));
    let sources = sources.collect::<Result<Vec<_>, AllowlistError>>()?;
    let mut report = TestReport {
        allowlist: allowlist.name().to_owned(),
        cases: Vec::new(),
        filtered_out: allowlist.cases.len() - sources.len(),
        no_cases: allowlist.cases.is_empty(),
        cancelled: false,
    };
    for (case, source) in sources {
        let outcome = sandbox
            .run(snippet(case, &source).cancel_handle(options.cancel.clone()))
            .map_err(|error| match error {
                Error::Name { .. } | Error::Input { .. } | Error::Path { .. } => {
                    AllowlistError::new(Some(&case.place), error.to_string()).into()
                }
                error => error,
            })?;
        if outcome.status() == Status::Cancelled {
            report.cancelled = true;
            break;
        }
        let mismatches = mismatches(case, &outcome);
        let result = CaseResult {
            name: case.name.clone(),
            place: case.place.clone(),
            passed: mismatches.is_empty(),
            mismatches,
            warnings: warnings(allowlist, case, &source, &outcome),
            outcome,
        };
        on_case(&result);
        report.cases.push(result);
    }
    Ok(report)
}

struct Source {
    code: String,
    file: Option<String>,
}

fn source(allowlist: &Allowlist, case: &Case) -> Result<Source, AllowlistError> {
    let (code, file) = match &case.code {
        CaseCode::Inline(code) => (code.clone(), None),
        CaseCode::File(file) => {
            let path = allowlist.folder.join(&file.text);
            let name = path.display().to_string();
            let bytes = read_file(&path, "case file", Some(&file.place))?;
            (decode_source(&name, &bytes)?, Some(name))
        }
    };
    Ok(Source { code, file })
}

fn warnings(allowlist: &Allowlist, case: &Case, source: &Source, outcome: &Outcome) -> Vec<String> {
    if case.expect != Status::Denied {
        return Vec::new();
    }
    let warning = |(denied, meant)| {
        format!(
            "{}: the case {} is denied only because there is no module '{denied}'; did you mean '{meant}'?",
            case.place,
            quoted(&case.name)
        )
    };
    Vec::from_iter(misspelt_module(allowlist, &source.code, outcome).map(warning))
}

fn snippet<'a>(case: &'a Case, source: &Source) -> Snippet<'a> {
    let mut snippet = Snippet::new(&source.code);
    if let Some(file) = &source.file {
        snippet = snippet.filename(file);
    }
    for (name, value) in &case.inputs {
        snippet = snippet.input(name, value);
    }
    if let Some(text) = &case.stdin {
        snippet = snippet.stdin(text.clone());
    }
    // In Docker the cases share a workspace, but these files are for one of them.
    snippet.has_own_workspace = !case.files.is_empty();
    for (path, text) in &case.files {
        snippet = snippet.file(path, text.clone());
    }
    for (name, reply) in &case.functions {
        snippet = snippet.function(name, ["*args", "**kwargs"], move |_: Value, _: Value| {
            Ok(reply.clone())
        });
    }
    snippet
}
