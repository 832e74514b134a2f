//! The fields of HumanEval, MBPP, BigCodeBench, ClassEval and APPS, and of a row with `tests`.

use super::{Problem, field, input_output, items, test_forms};
use crate::completion::{free_names, statements, stub_statements};
use crate::value::Value;

/// The names that APPS's own grader gives to every program, but for NumPy.
const APPS_PREAMBLE: &str = "\
import collections
import fractions
import heapq
import itertools
import math
import random
import sys
import time
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from functools import lru_cache
from heapq import heapify, heappop, heappush, heappushpop, heapreplace, merge, nlargest, nsmallest
from itertools import accumulate, combinations, permutations, product
from math import ceil, cos, exp, fabs, floor, gcd, log, log2, sin, sqrt, tan
from typing import List, Tuple
";

type Result<T> = std::result::Result<T, String>;

impl Problem {
    /// The fields that are read. Stored digests depend on their names.
    pub const FIELDS: &[&str] = &[
        "checker",
        "class_name",
        "code",
        "complete_prompt",
        "entry_point",
        "import_statement",
        "input_output",
        "limits",
        "plus_input",
        "prompt",
        "skeleton",
        "starter_code",
        "test",
        "test_imports",
        "test_list",
        "test_setup_code",
        "tests",
        "tolerance",
    ];

    /// The fields that can hold the tests, of which a problem needs one.
    pub const TEST_FIELDS: [&str; 4] = ["tests", "input_output", "test_list", "test"];

    /// The fields that go to the task as they are.
    pub const SETTINGS: [&str; 4] = ["entry_point", "tolerance", "checker", "limits"];

    /// Reads a dict. Its fields tell which benchmark it is from.
    ///
    /// # Errors
    ///
    /// If it has no tests, or a field has the wrong type.
    pub fn from_row(row: &Value) -> Result<Self> {
        let mut problem = Self::default();
        let found = (Self::TEST_FIELDS.iter()).find_map(|name| Some((*name, field(row, name)?)));
        match found {
            Some(("tests", given)) => problem.read_own(row, given)?,
            Some(("input_output", table)) => problem.read_apps(row, table)?,
            Some(("test_list", asserts)) => problem.read_mbpp(row, asserts)?,
            Some(_) => problem.read_test_code(row)?,
            None => return Err(test_forms::NONE.to_owned()),
        }
        for name in Self::SETTINGS {
            if let Some(value) = field(row, name).filter(|it| it.as_str() != Some("")) {
                problem.set(name, value.clone());
            }
        }
        let entry_point = problem
            .settings
            .iter()
            .find(|it| it.0.as_str() == Some("entry_point"));
        let entry_point = entry_point.and_then(|it| it.1.as_str()).map(Into::into);
        problem.subject = entry_point.or(problem.subject);
        Ok(problem)
    }

    fn set(&mut self, key: &str, value: Value) {
        self.settings.retain(|(own, _)| own.as_str() != Some(key));
        self.settings.push((key.into(), value));
    }

    fn read_own(&mut self, row: &Value, given: &Value) -> Result<()> {
        (self.tests, self.settings) = test_forms::read(given)?;
        self.read_prompt(row);
        Ok(())
    }

    /// Takes a prompt that is the start of a function or a class, and leaves one that is prose.
    /// It also leaves a finished function, with which an empty completion would pass.
    fn read_prompt(&mut self, row: &Value) {
        let prompt = field(row, "prompt").and_then(Value::as_str).unwrap_or("");
        let last = stub_statements(prompt).and_then(|mut all| all.pop());
        if let Some(mut definition) = last.filter(|it| it.is_stub) {
            self.subject = definition.binds.pop_first();
            prompt.clone_into(&mut self.prompt);
        }
    }

    /// HumanEval, BigCodeBench and ClassEval.
    fn read_test_code(&mut self, row: &Value) -> Result<()> {
        if field(row, "plus_input").is_some() {
            return Err(
                "EvalPlus's `plus_input` has no expected results, so its tests cannot be \
                        run; use a file that has them all in `test`"
                    .to_owned(),
            );
        }
        self.tests = vec![text(row, "test")?.into()];
        if field(row, "complete_prompt").is_some() {
            self.prompt = text(row, "complete_prompt")?;
            self.preamble = self.prompt.clone();
        } else if field(row, "skeleton").is_some() {
            self.prompt = text(row, "skeleton")?.trim_end().to_owned() + "\n";
            self.preamble = text(row, "import_statement")?;
            self.subject = Some(text(row, "class_name")?);
        } else {
            self.read_prompt(row);
        }
        Ok(())
    }

    fn read_mbpp(&mut self, row: &Value, asserts: &Value) -> Result<()> {
        let asserts = items(asserts).and_then(texts);
        let asserts = asserts.ok_or("`test_list` must be a list of assertions")?;
        let setup = [text(row, "test_imports")?, text(row, "test_setup_code")?].join("\n");
        let test = |assert: &&str| format!("{setup}\n{assert}").trim_start().into();
        self.tests = asserts.iter().map(test).collect();
        // MBPP+ has its further tests here.
        self.tests.extend(field(row, "test").cloned());

        // Only the reference solution tells which name is the function's. It may be a builtin's.
        let called = free_names(&statements(&asserts.join("\n")).unwrap_or_default());
        let reference = statements(&text(row, "code")?).unwrap_or_default();
        let mut defined = reference.iter().flat_map(|it| &it.defines);
        if let Some(name) = defined.rfind(|name| called.contains(*name)) {
            self.set("entry_point", name.as_str().into());
        }
        Ok(())
    }

    fn read_apps(&mut self, row: &Value, table: &Value) -> Result<()> {
        (self.tests, self.settings) = test_forms::read(table)?;
        self.preamble = APPS_PREAMBLE.lines().flat_map(single_imports).collect();
        let call = self.tests.first().and_then(|test| field(test, "call"));
        self.subject = call.and_then(Value::as_str).map(Into::into);
        if self.subject.is_some() {
            self.prompt = text(row, "starter_code")?;
        }
        if let Some(tolerance) = input_output::tolerance(&self.tests) {
            self.set("tolerance", Value::Float(tolerance));
        }
        Ok(())
    }
}

/// A line for each name. One that binds the problem's own function is withheld from the program.
fn single_imports(line: &str) -> impl Iterator<Item = String> {
    let (source, names) = line.split_once("import ").unwrap_or_default();
    (names.split(", ")).map(move |name| format!("{source}import {name}\n"))
}

/// A field that is text, a list of lines or absent.
fn text(row: &Value, name: &str) -> Result<String> {
    match field(row, name) {
        None => Ok(String::new()),
        Some(Value::Str(text)) => Ok(text.clone()),
        Some(other) => (items(other).and_then(texts).map(|lines| lines.join("\n")))
            .ok_or_else(|| format!("`{name}` must be text, not {}", other.type_name())),
    }
}

fn texts(items: &[Value]) -> Option<Vec<&str>> {
    items.iter().map(Value::as_str).collect()
}
