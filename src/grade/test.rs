//! One test of a program.

use std::mem::take;
use std::sync::Arc;

use super::error::TaskError;
use crate::Snippet;
use crate::harness::{Harness, TestCode};
use crate::value::Value;

/// One of a [`Task`](super::Task)'s tests. Each is a run of its own.
#[derive(Clone, Debug)]
#[must_use]
pub struct Test {
    pub(super) kind: Kind,
    pub(super) inputs: Vec<(String, Value)>,
    pub(super) files: Vec<(String, Vec<u8>)>,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// The program is all that there is: it must run to its end.
    Alone,
    Stdout {
        /// `None` for the snippet's own.
        stdin: Option<Vec<u8>>,
        /// Only a checker does without it.
        expected: Option<String>,
    },
    Call {
        name: String,
        args: Vec<Value>,
        /// The results that are right. Only a checker does without any.
        expected: Vec<Value>,
    },
    Code(String),
}

impl Test {
    /// The program runs as a script that reads `stdin`, and must print `expect_stdout`.
    pub fn stdin(stdin: impl Into<Vec<u8>>, expect_stdout: impl Into<String>) -> Self {
        Self::new(Kind::Stdout {
            stdin: Some(stdin.into()),
            expected: Some(expect_stdout.into()),
        })
    }

    /// The program's function `name`, or else that method of `Solution()`, must return `expect`.
    pub fn call(
        name: impl Into<String>,
        args: impl IntoIterator<Item: Into<Value>>,
        expect: impl Into<Value>,
    ) -> Self {
        Self::new(Kind::Call {
            name: name.into(),
            args: args.into_iter().map(Into::into).collect(),
            expected: vec![expect.into()],
        })
    }

    /// `code` runs after the program. It must check something, and no check may fail.
    pub fn code(code: impl Into<String>) -> Self {
        Self::new(Kind::Code(code.into()))
    }

    /// A variable for this test alone, in place of any of the task's with that name.
    pub fn input(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.inputs.push((name.into(), value.into()));
        self
    }

    /// A file in `/sandbox` for this test alone.
    pub fn file(mut self, path: impl Into<String>, contents: impl Into<Vec<u8>>) -> Self {
        self.files.push((path.into(), contents.into()));
        self
    }

    pub(super) fn new(kind: Kind) -> Self {
        Self {
            kind,
            inputs: Vec::new(),
            files: Vec::new(),
        }
    }

    /// How the program is run for it.
    pub(super) fn take_harness(&mut self, entry_point: Option<&str>) -> Result<Harness, TaskError> {
        Ok(match &mut self.kind {
            Kind::Alone => Harness::Alone,
            Kind::Stdout { .. } => Harness::Stdin,
            Kind::Call { name, args, .. } => {
                let args = take(args).into_iter().map(Value::checked_as_input);
                let args = args.collect::<Result<_, _>>();
                Harness::Call {
                    function: take(name),
                    args: args.map_err(|it| TaskError::invalid(format_args!("`args`: {it}")))?,
                }
            }
            Kind::Code(code) => {
                let code = TestCode::new(&take(code), entry_point).map_err(TaskError::invalid)?;
                Harness::Test(Arc::new(code))
            }
        })
    }

    /// Moves its stdin, inputs and files into `snippet`.
    pub(super) fn furnish(&mut self, mut snippet: Snippet<'static>) -> Snippet<'static> {
        for (name, value) in take(&mut self.inputs) {
            snippet.inputs.retain(|(other, _)| *other != name);
            snippet = snippet.input_value(name, value);
        }
        for (path, contents) in take(&mut self.files) {
            snippet.files.retain(|(other, _)| *other != path);
            snippet = snippet.file(path, contents);
        }
        match &mut self.kind {
            Kind::Stdout { stdin, .. } => stdin.take().into_iter().fold(snippet, Snippet::stdin),
            _ => snippet,
        }
    }

    /// Whether it gives an answer that is judged outside the sandbox.
    pub(super) fn has_answer(&self) -> bool {
        matches!(self.kind, Kind::Stdout { .. } | Kind::Call { .. })
    }

    /// What keeps it from checking anything.
    pub(super) fn flaw(&self, has_checker: bool) -> Option<&'static str> {
        match &self.kind {
            Kind::Stdout { expected: None, .. } if !has_checker => {
                Some("it checks nothing; give it `expect_stdout`, or the task a `checker`")
            }
            Kind::Call { expected, .. } if expected.is_empty() && !has_checker => {
                Some("it checks nothing; give it `expect`, or the task a `checker`")
            }
            Kind::Call { name, .. } if name.trim().is_empty() => {
                Some("`call` is empty; give the name of a function")
            }
            Kind::Code(code) if code.trim().is_empty() => {
                Some("it checks nothing, since its `code` is empty")
            }
            _ => None,
        }
    }
}
