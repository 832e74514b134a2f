//! The file format: one allowlist file, before `extends` is followed.

use toml::de::{DeTable, DeValue};

use super::AllowlistError;
use super::names::{closest, is_dotted_name};
use super::reader::{Item, Located, Reader, Result};
use crate::config::{Limit, LimitKey};
use crate::escape::quoted;
use crate::outcome::Status;
use crate::source::Place;
use crate::value::Value;

pub(super) const KEYS: &[&str] = &[
    "version",
    "description",
    "extends",
    "unrestricted",
    "builtins",
    "modules",
    "deny",
    "limits",
    "case",
];

pub(super) const CASE_KEYS: &[&str] = &[
    "name",
    "code",
    "file",
    "inputs",
    "functions",
    "stdin",
    "files",
    "expect",
    "error",
    "limit",
    "stdout",
    "value",
];

pub(super) const STATUSES: &[(&str, Status)] = &[
    ("ok", Status::Ok),
    ("error", Status::Error),
    ("denied", Status::Denied),
    ("limit", Status::Limit),
    ("cancelled", Status::Cancelled),
    ("crashed", Status::Crashed),
];

/// What one file says.
pub(super) struct File {
    pub description: Option<String>,
    pub extends: Option<Located>,
    pub unrestricted: Option<(bool, Place)>,
    pub builtins: Vec<Located>,
    pub modules: Vec<Located>,
    pub deny: Vec<Located>,
    pub limits: Vec<(LimitKey, u64, Place)>,
    pub cases: Vec<Case>,
}

/// One `[[case]]`.
#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub name: String,
    pub place: Place,
    pub code: CaseCode,
    pub inputs: Vec<(String, Value)>,
    /// Host functions to stand in for, and what each returns.
    pub functions: Vec<(String, Value)>,
    pub stdin: Option<String>,
    /// The path and the text of each.
    pub files: Vec<(String, String)>,
    pub expect: Status,
    pub error: Option<String>,
    pub limit: Option<Limit>,
    pub stdout: Option<String>,
    pub value: Option<Value>,
}

#[derive(Clone, Debug)]
pub(crate) enum CaseCode {
    Inline(String),
    /// Read only when the case runs, so that an allowlist can be deployed without its cases.
    File(Located),
}

impl File {
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let reader = Reader::new(name, text);
        let table = reader.parse()?;
        // First, since a later version's keys would otherwise be reported as unknown.
        if let Some(item) = table.get("version") {
            check_version(&reader, item)?;
        }
        reader.only_keys(&table, KEYS, |key| match key {
            _ if limit_keys().contains(&key) => Some("under [limits]"),
            "code" | "expect" => Some("under [[case]]"),
            _ => None,
        })?;
        let flag = |item: &Item| match item.get_ref().as_bool() {
            Some(flag) => Ok((flag, reader.place(item))),
            None => Err(reader.mismatch("unrestricted", item, "true or false")),
        };
        Ok(Self {
            description: text_of(&reader, &table, "description")?,
            extends: reader.string(&table, "extends")?,
            unrestricted: table.get("unrestricted").map(flag).transpose()?,
            builtins: reader.strings(&table, "builtins")?,
            modules: reader.strings(&table, "modules")?,
            deny: reader.strings(&table, "deny")?,
            limits: table
                .get("limits")
                .map_or(Ok(Vec::new()), |item| limits(&reader, item))?,
            cases: table
                .get("case")
                .map_or(Ok(Vec::new()), |item| cases(&reader, item))?,
        })
    }
}

fn check_version(reader: &Reader, item: &Item) -> Result<()> {
    match item.get_ref().as_integer() {
        Some(version) if version.as_str().parse() == Ok(1) => Ok(()),
        Some(version) => Err(reader.error(
            item,
            format!("this snipbox reads version 1 of the format, not version {version}"),
        )),
        None => Err(reader.mismatch("version", item, "the number 1")),
    }
}

fn limit_keys() -> [&'static str; LimitKey::ALL.len()] {
    LimitKey::ALL.map(LimitKey::name)
}

/// What a case's `limit` may name.
pub(super) fn stopping_limits() -> Vec<(&'static str, Limit)> {
    Vec::from_iter(
        Limit::ALL
            .iter()
            .map(|(limit, ..)| (limit.as_str(), *limit)),
    )
}

/// In TOML a key below a header belongs to it, which is easy to forget when appending a line.
fn top_level(key: &str) -> Option<&'static str> {
    KEYS.contains(&key)
        .then_some("at the top of the file, above [limits] and [[case]]")
}

fn text_of(reader: &Reader, table: &DeTable, key: &str) -> Result<Option<String>> {
    Ok(reader.string(table, key)?.map(|placed| placed.text))
}

fn limits<'a>(reader: &Reader<'a>, item: &Item<'a>) -> Result<Vec<(LimitKey, u64, Place)>> {
    let table = reader.table("limits", item)?;
    reader.only_keys(table, &limit_keys(), top_level)?;
    let mut limits = Vec::new();
    for key in LimitKey::ALL {
        let Some(item) = table.get(key.name()) else {
            continue;
        };
        let text = match (item.get_ref(), reader.value(item)) {
            (DeValue::String(text), _) => text.to_string(),
            (DeValue::Float(number), _) => number.as_str().to_owned(),
            (_, Ok(Value::Int(number))) => number.0.to_string(),
            _ => return Err(reader.mismatch(key.name(), item, "a string or a number")),
        };
        let amount = key
            .parse(&text)
            .map_err(|error| reader.error(item, error.to_string()))?;
        limits.push((key, amount, reader.place(item)));
    }
    Ok(limits)
}

fn cases<'a>(reader: &Reader<'a>, item: &Item<'a>) -> Result<Vec<Case>> {
    let wanted = "written [[case]], with two pairs of brackets";
    let items = item
        .get_ref()
        .as_array()
        .ok_or_else(|| reader.mismatch("case", item, wanted))?;
    items
        .iter()
        .zip(1..)
        .map(|(item, number)| case(reader, item, number))
        .collect()
}

fn case<'a>(reader: &Reader<'a>, item: &Item<'a>, number: usize) -> Result<Case> {
    let place = reader.place(item);
    let table = reader.table("each case", item)?;
    reader.only_keys(table, CASE_KEYS, |key| match key {
        _ if limit_keys().contains(&key) => Some("under [limits]"),
        _ => top_level(key),
    })?;
    let name = text_of(reader, table, "name")?.unwrap_or_else(|| format!("case {number}"));
    let code = match (
        text_of(reader, table, "code")?,
        reader.string(table, "file")?,
    ) {
        (Some(code), None) => CaseCode::Inline(code),
        (None, Some(file)) => CaseCode::File(file),
        (None, None) => return Err(reader.error(item, "this case needs `code` or `file`")),
        (Some(_), Some(_)) => {
            return Err(reader.error(item, "this case has both `code` and `file`; keep one"));
        }
    };
    Ok(Case {
        name,
        place,
        code,
        inputs: variables(reader, table, "inputs")?,
        functions: variables(reader, table, "functions")?,
        stdin: text_of(reader, table, "stdin")?,
        files: files(reader, table)?,
        expect: choice(reader, table, "expect", STATUSES)?.unwrap_or(Status::Ok),
        error: text_of(reader, table, "error")?,
        limit: choice(reader, table, "limit", &stopping_limits())?,
        stdout: text_of(reader, table, "stdout")?,
        value: table
            .get("value")
            .map(|item| reader.value(item))
            .transpose()?,
    })
}

fn variables<'a>(
    reader: &Reader<'a>,
    case: &DeTable<'a>,
    key: &str,
) -> Result<Vec<(String, Value)>> {
    let Some(item) = case.get(key) else {
        return Ok(Vec::new());
    };
    let wanted = "a table of names and values, such as { price = 3 }";
    let table = item
        .get_ref()
        .as_table()
        .ok_or_else(|| reader.mismatch(key, item, wanted))?;
    let checked = |(name, value): (Located, Value)| {
        if is_dotted_name(&name.text) && !name.text.contains('.') {
            return Ok((name.text, value));
        }
        let cause = format!("{} is not a Python name", quoted(&name.text));
        Err(AllowlistError::new(Some(&name.place), cause))
    };
    reader.values(table)?.into_iter().map(checked).collect()
}

fn files<'a>(reader: &Reader<'a>, case: &DeTable<'a>) -> Result<Vec<(String, String)>> {
    let Some(item) = case.get("files") else {
        return Ok(Vec::new());
    };
    let wanted = r#"a table of paths and texts, such as { "in.csv" = "a,b" }"#;
    let table = item
        .get_ref()
        .as_table()
        .ok_or_else(|| reader.mismatch("files", item, wanted))?;
    let checked = |(path, value): (Located, Value)| {
        let advice = match value {
            Value::Str(text) => return Ok((path.text, text)),
            Value::Dict(_) => "; a path with a dot needs quotes, as in \"in.csv\"",
            _ => "",
        };
        let cause = format!("the file {} must be a string{advice}", quoted(&path.text));
        Err(AllowlistError::new(Some(&path.place), cause))
    };
    reader.values(table)?.into_iter().map(checked).collect()
}

fn choice<T: Copy>(
    reader: &Reader,
    table: &DeTable,
    key: &str,
    choices: &[(&'static str, T)],
) -> Result<Option<T>> {
    let Some(Located { text, place }) = reader.string(table, key)? else {
        return Ok(None);
    };
    if let Some((_, chosen)) = choices.iter().find(|(name, _)| *name == text) {
        return Ok(Some(*chosen));
    }
    let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
    let advice = match closest(&text, names.iter().copied()) {
        Some(meant) => format!("did you mean '{meant}'?"),
        None => format!("write one of {}", names.join(", ")),
    };
    let cause = format!("{key} cannot be {}; {advice}", quoted(&text));
    Err(AllowlistError::new(Some(&place), cause))
}
