//! Runs a program for a grader: by itself, for one call, or under test code.
//!
//! This is the caller's side, which reads source. What happens in the sandbox is in `python/`, and
//! is the same at every level but for the module `level`.

mod early_exit;
mod implied_names;
mod marks;
mod names;
mod test_code;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use ruff_python_ast::{PythonVersion, Stmt};

use crate::outcome::{Outcome, Status};
use crate::parser::with_parsed;
use crate::request::{HarnessKind, HarnessRequest};
use crate::value::Value;
pub(crate) use test_code::TestCode;

/// How a program is run. Each is for a run of its own, outside any session.
#[derive(Clone, Debug)]
pub(crate) enum Harness {
    /// As a script whose output counts. Its last expression is not copied.
    Stdin,
    /// As a script that holds its own checks. Its last expression is copied if it fits.
    Alone,
    /// Imported, and then called once.
    Call { function: String, args: Vec<Value> },
    /// Imported, and then tested.
    Test(Arc<TestCode>),
}

/// What a run under a [`Harness`] came to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Report {
    Passed,
    /// The result of a [`Harness::Call`].
    Returned(Value),
    /// The program failed, for this reason.
    Failed(String),
    /// The tests ran no check, and the program had no part in that.
    NothingChecked(String),
}

impl Harness {
    pub(crate) fn request(&self, program: &str) -> HarnessRequest {
        let plain = |kind, settings| HarnessRequest {
            kind,
            settings,
            tests: String::new(),
            marked_tests: String::new(),
        };
        match self {
            Self::Stdin => plain(HarnessKind::Stdin, Value::None),
            Self::Alone => plain(HarnessKind::Alone, table([runners_named_in(program)])),
            Self::Call { function, args } => {
                let settings = [
                    ("entry_point", plain_name(function).into()),
                    ("args", Value::List(args.clone())),
                    ("implied", implied_names::used_by(program)),
                ];
                plain(HarnessKind::Call, table(settings))
            }
            Self::Test(tests) => tests.request(),
        }
    }

    /// Takes the report out of the outcome's value, which only the harness sets.
    pub(crate) fn report(&self, program: &str, outcome: &mut Outcome) -> Report {
        let value = std::mem::take(&mut outcome.value);
        if outcome.status != Status::Ok {
            return Report::Failed(outcome.summary().to_owned());
        }
        let parts = match (self, value, &outcome.finished_by) {
            (Self::Stdin, ..) => return Report::Passed,
            (Self::Alone, value, Some(_)) => {
                outcome.value = value;
                return Report::Passed;
            }
            (_, Value::Tuple(parts), None) => <[Value; 2]>::try_from(parts).ok(),
            _ => None,
        };
        let [tag, detail] = parts.unwrap_or_default();
        match (self, tag.as_str().unwrap_or_default(), detail) {
            (Self::Call { .. }, "passed", result) => Report::Returned(result),
            (_, "passed", value) => {
                outcome.value = value;
                Report::Passed
            }
            (Self::Alone, "exited", lines) => {
                let lines: Vec<usize> = lines.to_serde().unwrap_or_default();
                early_exit::reason(program, &lines).map_or(Report::Passed, Report::Failed)
            }
            (Self::Test(_), "unchecked", Value::Str(why)) => Report::NothingChecked(why),
            (_, "failed", Value::Str(why)) => Report::Failed(why),
            _ => Report::Failed("the program ended the run before it was checked".to_owned()),
        }
    }
}

/// `f`, given that or `Solution().f`.
fn plain_name(entry_point: &str) -> &str {
    let method = ["Solution().", "Solution."].map(|start| entry_point.strip_prefix(start));
    method.into_iter().flatten().next().unwrap_or(entry_point)
}

/// The modules whose runs of tests are to be watched. Loading them for every run would be slow.
fn runners_named_in(code: &str) -> (&'static str, Value) {
    let signs = [
        ("unittest", "unittest"),
        ("unittest", "TestCase"),
        ("doctest", "doctest"),
    ];
    let mut named = Vec::from_iter(signs.iter().filter(|it| code.contains(it.1)).map(|it| it.0));
    named.dedup();
    ("runners", texts(named))
}

fn table<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::Dict(entries.map(|(key, value)| (key.into(), value)).into())
}

fn texts<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Value {
    Value::List(texts.into_iter().map(|it| it.as_ref().into()).collect())
}

/// Calls `read` with the text, its line ends as the interpreter takes them, and its statements.
fn with_statements<T: Send>(
    code: &str,
    read: impl FnOnce(&str, &[Stmt]) -> T + Send,
) -> Result<T, String> {
    let code = code.trim_start_matches('\u{feff}');
    let code = code.replace("\r\n", "\n").replace('\r', "\n");
    with_parsed(&code, PythonVersion::PY314, |parsed| {
        if let Some(error) = parsed.errors().first() {
            let before = &code.as_bytes()[..error.location.start().to_usize()];
            let line = memchr::memchr_iter(b'\n', before).count() + 1;
            return Err(format!("{}, on line {line}", error.error));
        }
        let module = parsed.syntax().as_module();
        Ok(read(&code, module.map_or(&[], |module| &module.body)))
    })?
}
