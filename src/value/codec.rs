//! The binary form of values, for workers' messages and for saved runs alike. Users store saved
//! runs, so a change here needs a new version of their format, and of the workers' protocol.
//!
//! Numbers, text and tuples have postcard's stable encoding:
//!
//! | field | layout |
//! |---|---|
//! | `tag` | one byte |
//! | `number` | unsigned LEB128: seven bits in each byte, lowest first, with the top bit set if more follow |
//! | `blob` | a `number`, then that many bytes |
//! | `text` | a `blob` of strict UTF-8 |
//! | `[x]` | a `number`, then that many of `x` |
//!
//! | tag of a `value` | fields |
//! |---|---|
//! | `N` None | |
//! | `B` bool | one byte, 0 or 1 |
//! | `I` int | `blob`: two's complement, little-endian |
//! | `F` float | 8 bytes, little-endian |
//! | `S` str, `Y` bytes | `text`, `blob` |
//! | `L` list, `T` tuple, `E` set | `[value]` |
//! | `D` dict, `R` record | `[value value]` |
//! | `U` named tuple | `[value]`, `[text]` names |
//! | `X` date, time, decimal or UUID | `text` type, `[value]` [fields](super::fields), each with one of the first six tags |
//! | `O` other | `text` type, `text` repr |

use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::{Integer, Value};

/// Why bytes cannot be read. Nothing after them can be either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("a message is too large")]
    TooLarge,
    #[error("a value is nested too deeply")]
    TooDeep,
    #[error("a message is shorter or longer than its fields")]
    WrongLength,
    #[error("a message has the unknown tag {0:#04x}")]
    UnknownTag(u8),
    #[error("a message has text that is not UTF-8")]
    NotText,
    #[error("a message is malformed")]
    Malformed,
}

pub type Result<T> = std::result::Result<T, DecodeError>;

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn put(&mut self, field: impl Serialize) -> &mut Self {
        let extended = postcard::to_extend(&field, std::mem::take(&mut self.0));
        self.0 = extended.expect("plain data can be written to memory");
        self
    }

    /// Bytes without their length.
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn blob(&mut self, bytes: &[u8]) -> &mut Self {
        self.put(bytes.len()).raw(bytes)
    }

    pub fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        put: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        let items = items.into_iter();
        self.put(items.len());
        items.fold(self, put)
    }

    pub fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::None => self.raw(b"N"),
            Value::Bool(flag) => self.raw(&[b'B', (*flag).into()]),
            Value::Int(int) => self.raw(b"I").blob(&int.to_signed_bytes()),
            Value::Float(number) => self.raw(b"F").raw(&number.to_le_bytes()),
            Value::Str(text) => self.raw(b"S").blob(text.as_bytes()),
            Value::Bytes(bytes) => self.raw(b"Y").blob(bytes),
            Value::List(items) => self.raw(b"L").each(items, Self::value),
            Value::Tuple(items) => self.raw(b"T").each(items, Self::value),
            Value::Set(items) => self.raw(b"E").each(items, Self::value),
            Value::Dict(pairs) => self.raw(b"D").pairs(pairs),
            Value::Record(pairs) => self.raw(b"R").pairs(pairs),
            Value::NamedTuple(items, names) => self
                .raw(b"U")
                .each(items, Self::value)
                .each(names, Self::put),
            Value::Other { type_name, repr } => self.put((b'O', type_name, repr)),
            Value::Date(_)
            | Value::Time(_)
            | Value::DateTime(_)
            | Value::TimeDelta(_)
            | Value::Decimal(_)
            | Value::Uuid(_) => self
                .put((b'X', value.type_name()))
                .each(&value.to_fields().unwrap_or_default(), Self::value),
        }
    }

    fn pairs(&mut self, pairs: &[(Value, Value)]) -> &mut Self {
        self.each(pairs, |out, (key, value)| out.value(key).value(value))
    }

    /// `[text value]`.
    pub fn named_values(&mut self, values: &[(String, Value)]) -> &mut Self {
        self.each(values, |out, (name, value)| out.put(name).value(value))
    }
}

/// Reads bytes that are not trusted. Memory grows with the bytes that are there, never with a
/// length that they claim.
pub struct Reader<'a> {
    pub rest: &'a [u8],
    /// What is left for lists and values, counted as for [`Value::size_budget`]. One byte can
    /// stand for a far larger item.
    budget: u64,
}

impl<'a> Reader<'a> {
    pub fn new(rest: &'a [u8], budget: u64) -> Self {
        Self { rest, budget }
    }

    /// Reads all the bytes with `read`.
    pub fn whole<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = read(&mut self)?;
        let is_at_end = self.rest.is_empty();
        is_at_end.then_some(result).ok_or(DecodeError::WrongLength)
    }

    pub fn take<T: Deserialize<'a>>(&mut self) -> Result<T> {
        let (field, rest) = postcard::take_from_bytes(self.rest).map_err(|error| match error {
            postcard::Error::DeserializeUnexpectedEnd => DecodeError::WrongLength,
            postcard::Error::DeserializeBadUtf8 => DecodeError::NotText,
            _ => DecodeError::Malformed,
        })?;
        self.rest = rest;
        Ok(field)
    }

    pub fn blob(&mut self) -> Result<&'a [u8]> {
        self.take::<&Bytes>().map(|bytes| &**bytes)
    }

    pub fn each<T>(&mut self, mut take: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count: usize = self.take()?;
        if count > self.rest.len() {
            return Err(DecodeError::WrongLength);
        }
        self.charge(count as u64 * Value::NODE_COST)?;
        let mut items = Vec::with_capacity(count.min(256));
        for _ in 0..count {
            items.push(take(self)?);
        }
        Ok(items)
    }

    pub fn value(&mut self) -> Result<Value> {
        self.value_within(Value::MAX_DEPTH)
    }

    pub fn named_values(&mut self) -> Result<Vec<(String, Value)>> {
        self.each(|reader| Ok((reader.take()?, reader.value()?)))
    }

    /// The list that holds a value pays for its node, and a value pays for its own contents.
    fn value_within(&mut self, depth: usize) -> Result<Value> {
        let inner = |reader: &mut Self| reader.value_within(depth - 1);
        let leaf = match self.take()? {
            b'L' | b'T' | b'E' | b'D' | b'R' | b'U' if depth == 0 => {
                return Err(DecodeError::TooDeep);
            }
            b'L' => return self.each(inner).map(Value::List),
            b'T' => return self.each(inner).map(Value::Tuple),
            b'E' => return self.each(inner).map(Value::Set),
            b'U' => {
                let (items, names) = (self.each(inner)?, self.each(Self::take::<String>)?);
                self.charge(names.iter().map(|name| name.len() as u64).sum())?;
                return Ok(Value::NamedTuple(items, names.into()));
            }
            tag @ (b'D' | b'R') => {
                let pairs = self.each(|reader| {
                    reader.charge(Value::NODE_COST)?;
                    Ok((inner(reader)?, inner(reader)?))
                });
                return pairs.map(if tag == b'D' {
                    Value::Dict
                } else {
                    Value::Record
                });
            }
            b'O' => Value::other(self.take()?, self.take()?),
            b'X' => {
                // The count is read as a byte, which bounds the fields without a charge.
                let (type_name, count): (&str, u8) = self.take()?;
                let fields = (0..count).map(|_| self.take().and_then(|tag| self.scalar(tag)));
                let fields = fields.collect::<Result<Vec<_>>>()?;
                Value::from_fields(type_name, &fields).map_err(|_| DecodeError::Malformed)?
            }
            tag => self.scalar(tag)?,
        };
        self.charge(leaf.contents_cost())?;
        Ok(leaf)
    }

    fn scalar(&mut self, tag: u8) -> Result<Value> {
        Ok(match tag {
            b'N' => Value::None,
            b'B' => Value::Bool(self.take()?),
            b'I' => Value::Int(Integer::from_signed_bytes(self.blob()?)),
            b'F' => Value::Float(self.take()?),
            b'S' => Value::Str(self.take()?),
            b'Y' => Value::Bytes(self.blob()?.to_vec()),
            _ => return Err(DecodeError::UnknownTag(tag)),
        })
    }

    fn charge(&mut self, cost: u64) -> Result<()> {
        self.budget = self.budget.checked_sub(cost).ok_or(DecodeError::TooLarge)?;
        Ok(())
    }
}
