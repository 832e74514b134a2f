//! Typed access to TOML, with errors that name the place.

use std::cell::RefCell;

use malachite_bigint::BigInt;
use num_traits::Num;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::AllowlistError;
use super::names::closest;
use crate::escape::quoted;
use crate::source::{Locator, Place};
use crate::value::{Integer, Value};

pub(super) type Result<T> = std::result::Result<T, AllowlistError>;
pub(super) type Item<'a> = Spanned<DeValue<'a>>;

/// A string from a file, and its place there.
#[derive(Clone, Debug)]
pub(crate) struct Located {
    pub text: String,
    pub place: Place,
}

pub(super) struct Reader<'a> {
    text: &'a str,
    locator: RefCell<Locator<'a>>,
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a str, text: &'a str) -> Self {
        Self {
            text,
            locator: Locator::new(file, text).into(),
        }
    }

    pub fn parse(&self) -> Result<DeTable<'a>> {
        DeTable::parse(self.text)
            .map(Spanned::into_inner)
            .map_err(|error| {
                let offset = error.span().map_or(0, |span| span.start);
                let place = self.locator.borrow_mut().place(offset);
                let line = self
                    .text
                    .lines()
                    .nth(place.line as usize - 1)
                    .unwrap_or_default();
                let advice = if line.contains(['“', '”', '‘', '’']) {
                    "; use straight quotes, not curly ones"
                } else if line.contains('\u{a0}') {
                    "; the line holds a no-break space"
                } else {
                    ""
                };
                AllowlistError::new(
                    Some(&place),
                    format!("invalid TOML: {}{advice}", error.message()),
                )
            })
    }

    pub fn place<T>(&self, item: &Spanned<T>) -> Place {
        self.locator.borrow_mut().place(item.span().start)
    }

    pub fn error<T>(&self, item: &Spanned<T>, cause: impl Into<String>) -> AllowlistError {
        AllowlistError::new(Some(&self.place(item)), cause)
    }

    pub fn mismatch(&self, key: &str, item: &Item, wanted: &str) -> AllowlistError {
        let found = item.get_ref().type_str();
        let article = if found.starts_with(['a', 'i']) {
            "an"
        } else {
            "a"
        };
        self.error(
            item,
            format!("{key} must be {wanted}, not {article} {found}"),
        )
    }

    /// Refuses the first key of `table` that is not `known`. `elsewhere` may say where it belongs.
    pub fn only_keys(
        &self,
        table: &DeTable,
        known: &[&str],
        elsewhere: impl Fn(&str) -> Option<&'static str>,
    ) -> Result<()> {
        let unknown = table
            .keys()
            .filter(|key| !known.contains(&key.get_ref().as_ref()));
        let Some(key) = unknown.min_by_key(|key| key.span().start) else {
            return Ok(());
        };
        let name = key.get_ref();
        let advice = match (elsewhere(name), closest(name, known.iter().copied())) {
            (Some(home), _) => format!("it belongs {home}"),
            (None, Some(meant)) => format!("did you mean '{meant}'?"),
            (None, None) => format!("the keys here are {}", known.join(", ")),
        };
        Err(self.error(key, format!("unknown key {}; {advice}", quoted(name))))
    }

    pub fn table<'t>(&self, key: &str, item: &'t Item<'a>) -> Result<&'t DeTable<'a>> {
        item.get_ref()
            .as_table()
            .ok_or_else(|| self.mismatch(key, item, "a table"))
    }

    pub fn string(&self, table: &DeTable, key: &str) -> Result<Option<Located>> {
        table
            .get(key)
            .map(|item| self.placed(key, item))
            .transpose()
    }

    pub fn strings(&self, table: &DeTable, key: &str) -> Result<Vec<Located>> {
        let Some(item) = table.get(key) else {
            return Ok(Vec::new());
        };
        let wanted = "a list of names in square brackets";
        let items = item
            .get_ref()
            .as_array()
            .ok_or_else(|| self.mismatch(key, item, wanted))?;
        let key = format!("each entry of {key}");
        items.iter().map(|item| self.placed(&key, item)).collect()
    }

    fn placed(&self, key: &str, item: &Item) -> Result<Located> {
        let text = item
            .get_ref()
            .as_str()
            .ok_or_else(|| self.mismatch(key, item, "a string"))?;
        Ok(Located {
            text: text.to_owned(),
            place: self.place(item),
        })
    }

    /// The Python value that a TOML value stands for.
    pub fn value(&self, item: &Item) -> Result<Value> {
        let bad_number = || self.error(item, "this is not a valid number");
        Ok(match item.get_ref() {
            DeValue::String(text) => Value::Str(text.to_string()),
            DeValue::Boolean(flag) => Value::Bool(*flag),
            DeValue::Integer(number) => {
                let number = BigInt::from_str_radix(number.as_str(), number.radix());
                Value::Int(Integer(number.map_err(|_| bad_number())?))
            }
            DeValue::Float(number) => {
                Value::Float(number.as_str().parse().map_err(|_| bad_number())?)
            }
            DeValue::Datetime(_) => {
                return Err(self.error(
                    item,
                    "a snippet gets no dates from TOML; write it in quotes",
                ));
            }
            DeValue::Array(items) => Value::List(
                items
                    .iter()
                    .map(|item| self.value(item))
                    .collect::<Result<_>>()?,
            ),
            DeValue::Table(table) => {
                let pairs = self.values(table)?.into_iter();
                Value::Dict(
                    pairs
                        .map(|(key, value)| (Value::Str(key.text), value))
                        .collect(),
                )
            }
        })
    }

    /// A table's keys and values, in the order of the file.
    pub fn values(&self, table: &DeTable) -> Result<Vec<(Located, Value)>> {
        let mut pairs: Vec<_> = table.iter().collect();
        pairs.sort_by_key(|(key, _)| key.span().start);
        let read = |(key, item): (&Spanned<toml::de::DeString>, _)| {
            let key = Located {
                text: key.get_ref().to_string(),
                place: self.place(key),
            };
            Ok((key, self.value(item)?))
        };
        pairs.into_iter().map(read).collect()
    }
}
