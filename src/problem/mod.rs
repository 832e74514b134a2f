//! A benchmark's problem, which makes a task for the grader of each answer that a model gives.
//!
//! | part | job |
//! |---|---|
//! | `formats` | The fields of each benchmark. |
//! | `test_forms` | The forms in which datasets hold their tests. |
//! | `input_output` | One of those forms: APPS's lists of inputs and outputs. |

mod formats;
mod input_output;
mod test_forms;

use crate::completion::{Names, find_program, free_names, statements, with_definitions};
use crate::value::Value;

/// What a model wrote: a program, or a reply that holds one.
#[derive(Clone, Copy)]
pub enum Answer<'a> {
    /// It continues the prompt, if that is code.
    Completion(&'a str),
    /// It stands alone.
    Solution(&'a str),
}

/// A row of a dataset.
#[derive(Default)]
pub struct Problem {
    /// The code that a completion continues, if any.
    prompt: String,
    /// The function or class that is asked for.
    subject: Option<String>,
    /// Code whose imports the benchmark's own grader gives to every program.
    preamble: String,
    tests: Vec<Value>,
    /// More keys for each task.
    settings: Vec<(Value, Value)>,
}

impl Problem {
    /// The task that grades `answer`, for [`Task::from_value`](crate::batch::Task::from_value).
    pub fn into_task(mut self, answer: Answer) -> Value {
        let subject = Names::from_iter(self.subject.clone());
        let (mut wanted, given) = (subject.clone(), self.given_to_tests().to_owned());
        for test in &mut self.tests {
            wanted.extend(field(test, "call").and_then(Value::as_str).map(Into::into));
            if let Some(code) = test_forms::code_of(test) {
                // Tests call the prompt's helpers, which the program may lack or have changed.
                *code = with_definitions(code, &given, &subject);
                wanted.extend(names_used(code));
            }
        }
        let program = match answer {
            Answer::Completion(text) if !self.prompt.is_empty() => self.continued(text, &wanted),
            Answer::Completion(text) | Answer::Solution(text) => find_program(text, &wanted),
        };
        let code = with_definitions(&program, &self.preamble, &subject);
        let keys = [("code", code.into()), ("tests", Value::List(self.tests))];
        let keys = keys.map(|(key, value)| (key.into(), value));
        Value::Dict(keys.into_iter().chain(self.settings).collect())
    }

    fn given_to_tests(&self) -> &str {
        match self.preamble.is_empty() {
            true => &self.prompt,
            false => &self.preamble,
        }
    }

    /// A chat model repeats the signature, and puts a fence around what it writes.
    fn continued(&self, completion: &str, wanted: &Names) -> String {
        let subject = Names::from_iter(self.subject.clone());
        let is_whole = |code: &str| {
            statements(code)
                .is_some_and(|all| all.iter().any(|it| !it.defines.is_disjoint(&subject)))
        };
        let joined = format!("{}{completion}", self.prompt);
        if !is_whole(completion) && statements(&joined).is_some() {
            return joined;
        }
        let found = find_program(completion, wanted);
        if is_whole(&found) {
            with_definitions(&found, &self.prompt, &subject)
        } else if found == completion {
            joined
        } else {
            let body = String::from_iter(found.lines().map(|line| format!("    {line}\n")));
            format!("{}\n{body}", self.prompt.trim_end())
        }
    }
}

/// What test code takes from the program, which it may import as `solution`.
fn names_used(code: &str) -> Names {
    let statements = statements(code).unwrap_or_default();
    let imports = statements
        .iter()
        .filter(|it| code[it.range.clone()].starts_with("from solution "));
    let imported = imports.flat_map(|it| it.binds.iter().cloned());
    imported.chain(free_names(&statements)).collect()
}

/// A dict's value for `name`. Null is the same as absent, since a table fills its gaps with it.
pub(crate) fn field<'a>(dict: &'a Value, name: &str) -> Option<&'a Value> {
    let Value::Dict(pairs) = dict else {
        return None;
    };
    let found = pairs.iter().rfind(|(key, _)| key.as_str() == Some(name));
    found.map(|(_, value)| value).filter(|it| !it.is_none())
}

fn items(value: &Value) -> Option<&[Value]> {
    match value {
        Value::List(items) | Value::Tuple(items) => Some(items),
        _ => None,
    }
}

fn dict<const N: usize>(pairs: [(&str, Value); N]) -> Value {
    Value::Dict(pairs.map(|(key, value)| (key.into(), value)).into())
}
