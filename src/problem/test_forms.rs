//! Turns the forms in which datasets hold their tests into the list that a task has.

use super::{field, input_output, items};
use crate::value::Value;

pub const NONE: &str = "there are no tests, so that anything would pass";

/// The tests, and the keys of a task that stand beside them.
pub type Tests = (Vec<Value>, Vec<(Value, Value)>);

/// Reads one test, a list of them, `{"inputs", "outputs"}` or a task without its code. Each may be
/// JSON text. The grader checks each test and key.
pub fn read(given: &Value) -> Result<Tests, String> {
    let parsed = from_json_text(given)?;
    let given = parsed.as_ref().unwrap_or(given);
    let is_blank = match given {
        Value::Str(code) => code.trim().is_empty(),
        Value::Dict(pairs) => pairs.is_empty(),
        other => other.is_none(),
    };
    let (tests, settings) = if let Some(inner) = field(given, "tests") {
        (read(inner)?.0, others(given, &["tests", "id"]))
    } else if field(given, "outputs").is_some() {
        let table = ["inputs", "outputs", "fn_name"];
        (input_output::tests(given)?, others(given, &table))
    } else if let Some(list) = items(given) {
        let test = |it: &Value| Ok(from_json_text(it)?.unwrap_or_else(|| it.clone()));
        (
            list.iter().map(test).collect::<Result<_, String>>()?,
            vec![],
        )
    } else {
        (Vec::from_iter((!is_blank).then(|| given.clone())), vec![])
    };
    if tests.is_empty() {
        return Err(NONE.to_owned());
    } else if settings.iter().any(|it| it.0.as_str() == Some("code")) {
        return Err("`code` cannot stand beside `tests`, since the model writes it".to_owned());
    }
    Ok((tests, settings))
}

fn others(dict: &Value, taken: &[&str]) -> Vec<(Value, Value)> {
    let Value::Dict(pairs) = dict else {
        return Vec::new();
    };
    let is_other = |(key, value): &&(Value, Value)| {
        !value.is_none() && !key.as_str().is_some_and(|key| taken.contains(&key))
    };
    pairs.iter().filter(is_other).cloned().collect()
}

/// `None` for any other value. Test code can start with a docstring, but with no bracket.
fn from_json_text(value: &Value) -> Result<Option<Value>, String> {
    let text = value.as_str().unwrap_or_default().trim_start();
    match text.chars().next() {
        Some('[' | '{') => match Value::from_python_json(text) {
            Ok(parsed) => Ok(Some(parsed)),
            Err(error) => Err(format!("the tests start as JSON does, but: {error}")),
        },
        Some('"') => Ok(Value::from_json(text).ok()),
        _ => Ok(None),
    }
}

/// The code of a test of that kind.
pub fn code_of(test: &mut Value) -> Option<&mut String> {
    let code = match test {
        Value::Dict(pairs) => &mut pairs.iter_mut().find(|it| it.0.as_str() == Some("code"))?.1,
        other => other,
    };
    match code {
        Value::Str(code) => Some(code),
        _ => None,
    }
}
