//! Parses a line of the tasks file.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use snipbox::batch::Task;
use snipbox::{CancelHandle, Limits, Snippet, Value};

use super::lines::{Line, MAX_LENGTH};
use crate::cli::failure::Failure;
use crate::cli::inputs::Inputs;
use crate::reply::excerpt;

/// Bounds serde's message, which quotes a key or a value of any length.
const MAX_CAUSE: usize = 500;

/// An unknown key is refused, or a misspelt `expect_stdout` would let every answer pass.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskLine<'a> {
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
    code: String,
    stdin: Option<String>,
    expect_stdout: Option<String>,
    #[serde(borrow)]
    inputs: Option<&'a RawValue>,
    files: Option<BTreeMap<String, String>>,
}

impl<'a> TaskLine<'a> {
    pub fn parse(line: &'a Line) -> Result<Self, Failure> {
        let Some(json) = &line.bytes else {
            return Err(Failure::too_large(format_args!(
                "the line is longer than {}; give large data to tasks with --mount",
                Limits::format_size(MAX_LENGTH)
            )));
        };
        let json = str::from_utf8(json).ok().filter(|it| !it.contains('\0'));
        let Some(json) = json else {
            return Err(Failure::task(
                "the line is not UTF-8 text; save the tasks as UTF-8",
            ));
        };
        // serde would take an array for the fields in order.
        if !json.trim_ascii_start().starts_with('{') {
            return Err(Failure::task(
                "a task is a JSON object on one line, such as {\"code\": \"print(1)\"}; \
                 jq -c '.[]' turns an array into such lines",
            ));
        }
        serde_json::from_str(json).map_err(|error| {
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |it| it.0);
            let label = if error.is_data() {
                ""
            } else {
                "invalid JSON: "
            };
            let (cause, column) = (excerpt::head(cause, MAX_CAUSE), error.column());
            Failure::task(format_args!("{label}{cause}, at column {column}"))
        })
    }

    /// A task's input hides one of `shared`.
    pub fn into_task(
        self,
        shared: &Inputs,
        max_memory: u64,
        cancel: CancelHandle,
    ) -> Result<Task, Failure> {
        let own = self.inputs.map(|json| inputs(json.get(), max_memory));
        let own = own.transpose()?.unwrap_or_default();
        let mut snippet = Snippet::new(self.code).cancel_handle(cancel);
        for (name, value) in shared.iter() {
            if !own.iter().any(|(own, _)| own == name) {
                snippet = snippet.input_value(name, value.clone());
            }
        }
        for (name, value) in own {
            snippet = snippet.input_value(name, value);
        }
        for (path, text) in self.files.unwrap_or_default() {
            snippet = snippet.file(path, text);
        }
        if let Some(text) = self.stdin {
            snippet = snippet.stdin(text);
        }
        let task = Task::new(snippet);
        Ok(match self.expect_stdout {
            Some(text) => task.expect_stdout(text),
            None => task,
        })
    }
}

fn inputs(json: &str, max_memory: u64) -> Result<Vec<(String, Value)>, Failure> {
    let invalid = |error| Failure::task(format_args!("`inputs`: {error}"));
    if Value::measure_json(json).map_err(invalid)? > max_memory {
        return Err(Failure::too_large(format_args!(
            "the inputs are larger than the max_memory of {}; raise it with --max-memory, or pass less",
            Limits::format_size(max_memory)
        )));
    }
    let Value::Dict(pairs) = Value::from_json(json).map_err(invalid)? else {
        return Err(Failure::task(
            r#"`inputs` is an object of names and values, such as {"price": 3}"#,
        ));
    };
    let named = |(name, value): (Value, _)| Some((name.as_str()?.to_owned(), value));
    Ok(pairs.into_iter().filter_map(named).collect())
}

/// The `id` of a line, whatever else is wrong with it.
pub fn id_of(line: &Line) -> Option<&RawValue> {
    #[derive(Deserialize)]
    struct Named<'a> {
        #[serde(borrow)]
        id: &'a RawValue,
    }
    let json = line.bytes.as_ref()?.trim_ascii_start();
    let named = serde_json::from_slice::<Named>(json).ok()?;
    json.starts_with(b"{").then_some(named.id)
}
