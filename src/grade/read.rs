//! The keys of a task and of a test. No other file knows them.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::error::{TaskError, TaskErrorKind};
use super::task::Task;
use super::test::{Kind, Test};
use crate::allowlist::names::closest;
use crate::config::{self, LimitKey, Setting};
use crate::escape::quoted;
use crate::value::Value;
use crate::{Limits, Snippet};

type Result<T> = std::result::Result<T, TaskError>;

pub(super) const ID: &str = "id";
pub(super) const INPUTS: &str = "inputs";

const TEST_KEYS: &[&str] = &[
    "stdin",
    "expect_stdout",
    "call",
    "args",
    "expect",
    "or_expect",
    "code",
    INPUTS,
    "files",
];

impl Task {
    /// The keys that a task may have.
    pub const KEYS: &[&str] = &[
        ID,
        "code",
        "stdin",
        "expect_stdout",
        INPUTS,
        "files",
        "tests",
        "entry_point",
        "tolerance",
        "checker",
        "limits",
    ];

    /// Reads a dict with the [keys of a task](Self::KEYS), or a string that is its code. `limits`
    /// are the sandbox's.
    ///
    /// # Errors
    ///
    /// If a key is unknown, has the wrong type or contradicts another, or the task is too large.
    pub fn from_value(task: Value, limits: &Limits) -> Result<Self> {
        if let Value::Str(code) = task {
            return Ok(Self::new(code));
        }
        let mut keys = Keys::new(task, "a task", Self::KEYS)?;
        // The Python package stops copying a value that is past this size.
        for (key, value) in keys.0.iter().filter(|(key, _)| **key != INPUTS) {
            if !matches!(value, Value::Str(_) | Value::Bytes(_)) {
                check_size(key, Value::cost_of([value]), Self::max_size(limits))?;
            }
        }
        let Some(code) = keys.take("code") else {
            return Err(TaskError::invalid("a task needs the key `code`"));
        };
        let mut snippet = Snippet::new(text("code", code)?);
        if let Some(stdin) = keys.optional("stdin", bytes)? {
            snippet = snippet.stdin(stdin);
        }
        for (name, value) in keys.inputs(limits)? {
            snippet = snippet.input_value(name, value);
        }
        for (path, contents) in keys.files(limits)? {
            snippet = snippet.file(path, contents);
        }
        let all_tests = keys.never_null("tests")?;
        let expect_stdout = keys.never_null("expect_stdout")?;
        let own_limits = keys.entries("limits", limits)?.into_iter().map(limit);
        let task = Self {
            tests: all_tests.map(|it| tests(it, limits)).transpose()?,
            expect_stdout: (expect_stdout.map(|it| text("expect_stdout", it))).transpose()?,
            entry_point: keys.optional("entry_point", text)?,
            tolerance: keys.optional("tolerance", number)?,
            checker: keys.optional("checker", text)?,
            limits: (own_limits.filter_map(Result::transpose)).collect::<Result<_>>()?,
            ..Self::new(snippet)
        };
        task.check().map(|()| task)
    }

    /// An `id` is only repeated and an unknown key only refused, so their values need no copy.
    #[doc(hidden)] // For the Python package.
    pub fn reads_value_of(key: &str) -> bool {
        key != ID && Self::KEYS.contains(&key)
    }

    /// The most that the value of one key may take in memory, unless it is text.
    #[doc(hidden)] // For the Python package.
    pub fn max_size(limits: &Limits) -> u64 {
        limits.max_memory.max(64 << 20)
    }
}

fn check_size(key: &str, size: u64, max_size: u64) -> Result<()> {
    if size <= max_size {
        return Ok(());
    }
    let message = format!(
        "the task's `{key}` would take more than {} of memory; pass less, or raise max_memory \
         above that with {}",
        Limits::format_size(max_size),
        Setting::MaxMemory.spell_change(),
    );
    Err(TaskError::new(TaskErrorKind::TooLarge, message))
}

/// The value of `key`, which is not built if it is too large.
pub(super) fn from_json(key: &str, json: &str, limits: &Limits) -> Result<Value> {
    let invalid = |error| TaskError::invalid(format_args!("`{key}`: {error}"));
    let size = Value::measure_json(json).map_err(invalid)?;
    match key {
        _ if json.starts_with('"') => {}
        INPUTS => check_size(key, size, limits.max_memory)?,
        _ => check_size(key, size, Task::max_size(limits))?,
    }
    Value::from_python_json(json).map_err(invalid)
}

/// A table has one type for each column, so it holds lists and dicts of mixed types as JSON text.
fn unless_json_text(key: &str, value: Value, limits: &Limits) -> Result<Value> {
    match value {
        Value::Str(json) if json.trim_start().starts_with(['[', '{']) => {
            from_json(key, &json, limits)
        }
        value => Ok(value),
    }
}

fn tests(tests: Value, limits: &Limits) -> Result<Vec<Test>> {
    let tests = list("tests", unless_json_text("tests", tests, limits)?)?;
    let read = |(index, it)| test(it, limits).map_err(|error| error.in_test(index));
    tests.into_iter().enumerate().map(read).collect()
}

fn test(test: Value, limits: &Limits) -> Result<Test> {
    if let Value::Str(code) = test {
        return Ok(Test::code(code));
    }
    let mut keys = Keys::new(test, "a test", TEST_KEYS)?;
    let (inputs, files) = (keys.inputs(limits)?, keys.files(limits)?);
    let (kind, decided_by) = if let Some(name) = keys.optional("call", text)? {
        let args = keys.optional("args", list)?.unwrap_or_default();
        let other = keys.take("or_expect").filter(|it| !it.is_none());
        let expected = keys.take("expect").into_iter().chain(other).collect();
        let kind = Kind::Call {
            name,
            args,
            expected,
        };
        (kind, "with `call`")
    } else if let Some(code) = keys.optional("code", text)? {
        (Kind::Code(code), "with `code`")
    } else {
        let stdin = keys.optional("stdin", bytes)?;
        let expected = keys.never_null("expect_stdout")?;
        let expected = expected.map(|it| text("expect_stdout", it)).transpose()?;
        if stdin.is_none() && expected.is_none() {
            let message = "a test needs `expect_stdout`, `call` or `code`";
            return Err(TaskError::invalid(message));
        }
        (Kind::Stdout { stdin, expected }, "without `call`")
    };
    // A table gives each test the keys of all kinds, with nulls in the gaps.
    if let Some((key, _)) = keys.0.iter().find(|(_, value)| !value.is_none()) {
        return Err(TaskError::invalid(format_args!(
            "a test {decided_by} cannot have `{key}`; write one test for each kind"
        )));
    }
    Ok(Test {
        kind,
        inputs,
        files,
    })
}

/// One entry of `limits`, unless it is null.
fn limit((name, value): (String, Value)) -> Result<Option<(LimitKey, u64)>> {
    let names = LimitKey::ALL.map(LimitKey::name);
    let Some(key) = LimitKey::ALL.into_iter().find(|key| key.name() == name) else {
        return Err(unknown_key("`limits`", &name, &names));
    };
    let is_time = matches!(key.0.kind(), config::Kind::Time(_));
    let amount = match value {
        Value::None => return Ok(None),
        Value::Str(text) => text,
        Value::TimeDelta(time) if is_time => {
            let seconds = f64::from(time.days()) * 86_400.0 + f64::from(time.seconds());
            format!("{:.6}s", seconds + f64::from(time.microseconds()) / 1e6)
        }
        value if is_time => format!("{:.6}s", number(&name, value)?),
        value => number(&name, value)?.to_string(),
    };
    let amount = key.parse(&amount);
    let amount = amount.map_err(|error| TaskError::invalid(format_args!("`limits`: {error}")))?;
    Ok(Some((key, amount)))
}

/// The entries of a task or a test that have not been read yet.
struct Keys(BTreeMap<&'static str, Value>);

impl Keys {
    /// An unknown key is refused, or a misspelt `expect_stdout` would let every answer pass.
    fn new(dict: Value, what: &str, known: &[&'static str]) -> Result<Self> {
        let (Value::Dict(pairs) | Value::Record(pairs)) = dict else {
            return Err(wrong_type(what, "a str or a dict", &dict));
        };
        let mut keys = BTreeMap::new();
        for (name, value) in pairs {
            let Value::Str(name) = name else {
                return Err(wrong_type(format_args!("a key of {what}"), "a str", &name));
            };
            let Some(key) = known.iter().find(|key| **key == name) else {
                return Err(unknown_key(what, &name, known));
            };
            if keys.insert(*key, value).is_some() {
                let message = format_args!("{what} has the key `{key}` twice; leave one out");
                return Err(TaskError::invalid(message));
            }
        }
        Ok(Self(keys))
    }

    fn take(&mut self, key: &str) -> Option<Value> {
        self.0.remove(key)
    }

    /// Null is the same as absent.
    fn optional<T>(&mut self, key: &str, read: fn(&str, Value) -> Result<T>) -> Result<Option<T>> {
        let value = self.take(key).filter(|it| !it.is_none());
        value.map(|it| read(key, it)).transpose()
    }

    /// For a key whose null is more likely a gap in a dataset than a wish to check nothing.
    fn never_null(&mut self, key: &str) -> Result<Option<Value>> {
        match self.take(key) {
            Some(Value::None) => Err(TaskError::invalid(format_args!(
                "`{key}` is null, so it would check nothing; give it a value, or leave the key out"
            ))),
            value => Ok(value),
        }
    }

    fn entries(&mut self, key: &str, limits: &Limits) -> Result<Vec<(String, Value)>> {
        let named = |(name, value)| match name {
            Value::Str(name) => Ok((name, value)),
            name => Err(wrong_type(format_args!("a key of `{key}`"), "a str", &name)),
        };
        match unless_json_text(key, self.take(key).unwrap_or_default(), limits)? {
            Value::None => Ok(Vec::new()),
            Value::Dict(pairs) | Value::Record(pairs) => pairs.into_iter().map(named).collect(),
            other => Err(wrong_type(format_args!("`{key}`"), "a dict", &other)),
        }
    }

    fn inputs(&mut self, limits: &Limits) -> Result<Vec<(String, Value)>> {
        self.entries(INPUTS, limits)
    }

    fn files(&mut self, limits: &Limits) -> Result<Vec<(String, Vec<u8>)>> {
        let file = |(path, contents): (String, Value)| {
            let contents = bytes(&format!("files[{}]", quoted(&path)), contents)?;
            Ok((path, contents))
        };
        (self.entries("files", limits)?.into_iter().map(file)).collect()
    }
}

fn text(key: &str, value: Value) -> Result<String> {
    match value {
        Value::Str(text) => Ok(text),
        other => Err(wrong_type(format_args!("`{key}`"), "a str", &other)),
    }
}

fn bytes(key: &str, value: Value) -> Result<Vec<u8>> {
    match value {
        Value::Bytes(bytes) => Ok(bytes),
        other => text(key, other).map(String::into_bytes),
    }
}

fn list(key: &str, value: Value) -> Result<Vec<Value>> {
    match value {
        Value::List(items) | Value::Tuple(items) | Value::NamedTuple(items, _) => Ok(items),
        other => Err(wrong_type(format_args!("`{key}`"), "a list", &other)),
    }
}

fn number(key: &str, value: Value) -> Result<f64> {
    match value {
        Value::Float(number) => Ok(number),
        Value::Int(int) => Ok(int.to_i64().map_or(f64::INFINITY, |small| small as f64)),
        other => Err(wrong_type(format_args!("`{key}`"), "a number", &other)),
    }
}

fn wrong_type(subject: impl Display, wanted: &str, found: &Value) -> TaskError {
    let found = found.type_name().replace("NoneType", "null");
    TaskError::invalid(format_args!("{subject} must be {wanted}, not {found}"))
}

fn unknown_key(what: &str, name: &str, known: &[&str]) -> TaskError {
    let advice = match closest(name, known.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("its keys are {}", known.join(", ")),
    };
    TaskError::invalid(format_args!("{what} has no key {}; {advice}", quoted(name)))
}
