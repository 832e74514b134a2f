//! `{"inputs", "outputs", "fn_name"}`: the tests of APPS, and of the datasets that took up its form.

use super::{dict, field, items};
use crate::value::Value;

/// What APPS's own grader allows a number that is printed.
const TOLERANCE: f64 = 1e-5;

pub fn tests(table: &Value) -> Result<Vec<Value>, String> {
    let list = |name| {
        let list = field(table, name).and_then(items);
        list.ok_or_else(|| format!("`{name}` must be a list, with an item for each test"))
    };
    let (inputs, outputs) = (list("inputs")?, list("outputs")?);
    if inputs.len() != outputs.len() {
        let (inputs, outputs) = (inputs.len(), outputs.len());
        return Err(format!(
            "there are {inputs} `inputs`, but {outputs} `outputs`"
        ));
    }
    let function = field(table, "fn_name").filter(|it| it.as_str() != Some(""));
    // A problem from Codewars has each result in a list of its own, and one from LeetCode has not.
    let may_be_wrapped = outputs.iter().all(|it| matches!(items(it), Some([_])));
    let test = |(index, (input, output))| {
        let test = match function {
            Some(function) => call(function, input, output, may_be_wrapped),
            None => run(input, output),
        };
        test.map_err(|cause| format!("`inputs[{index}]` or its output: {cause}"))
    };
    inputs.iter().zip(outputs).enumerate().map(test).collect()
}

fn run(input: &Value, output: &Value) -> Result<Value, String> {
    let (stdin, expected) = (lines(input)?.into(), lines(output)?.into());
    Ok(dict([("stdin", stdin), ("expect_stdout", expected)]))
}

fn lines(value: &Value) -> Result<String, String> {
    let line = |value: &Value| match value {
        Value::Str(text) => Ok(text.clone()),
        Value::Int(_) | Value::Float(_) => Ok(value.to_string()),
        _ => Err(format!(
            "without a `fn_name` it must be text or a list of lines, and it has a {}",
            value.type_name()
        )),
    };
    match items(value) {
        Some(lines) => lines.iter().map(|it| Ok(line(it)? + "\n")).collect(),
        None => line(value),
    }
}

fn call(
    function: &Value,
    input: &Value,
    output: &Value,
    may_be_wrapped: bool,
) -> Result<Value, String> {
    let json = |text| Value::from_python_json(text).map_err(|error| error.to_string());
    let (mut args, output) = match (items(input), input, output) {
        (Some(args), ..) => (args.to_vec(), output.clone()),
        // As in verl's datasets: each argument is a line of JSON, and so is the result.
        (_, Value::Str(args), Value::Str(output)) => {
            let args = args.lines().filter(|it| !it.trim().is_empty()).map(json);
            (args.collect::<Result<_, _>>()?, json(output)?)
        }
        _ => return Err("with a `fn_name` it must be a list of arguments".to_owned()),
    };
    if let Some(first) = args.first_mut() {
        restore_integer_keys(first);
    }
    let (expect, or_expect) = match items(&output) {
        Some([inner]) if may_be_wrapped => (inner.clone(), output.clone()),
        _ => (output, Value::None),
    };
    Ok(dict([
        ("call", function.clone()),
        ("args", Value::List(args)),
        ("expect", expect),
        ("or_expect", or_expect),
    ]))
}

/// JSON made text of them. APPS's own grader undoes that for the first argument.
fn restore_integer_keys(argument: &mut Value) {
    let Value::Dict(pairs) = argument else {
        return;
    };
    let integer = |(key, _): &(Value, Value)| {
        let text = key.as_str()?;
        text.parse::<i64>().ok().filter(|it| it.to_string() == text)
    };
    if let Some(keys) = pairs.iter().map(integer).collect::<Option<Vec<_>>>() {
        (pairs.iter_mut().zip(keys)).for_each(|(pair, key)| pair.0 = key.into());
    }
}

/// For tests that expect a fraction to be printed, unless it would also pass a wrong integer.
pub fn tolerance(tests: &[Value]) -> Option<f64> {
    let outputs = tests
        .iter()
        .filter_map(|it| field(it, "expect_stdout")?.as_str());
    let words = outputs.flat_map(|it| it.split(|it: char| !it.is_ascii_digit() && it != '.'));
    let mut has_fraction = false;
    for word in words.map(|it| it.trim_matches('.')) {
        match word.parse::<f64>() {
            Ok(_) if word.contains('.') => has_fraction = true,
            Ok(whole) if whole * TOLERANCE >= 1.0 => return None,
            _ => {}
        }
    }
    has_fraction.then_some(TOLERANCE)
}
