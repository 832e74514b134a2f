//! The pieces that a saved run is written in. Numbers, text and tuples have postcard's stable
//! encoding. No type of ours is derived, so that none can change the format by changing.

use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use crate::request::HostCall;
use crate::value::{Integer, Value};

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn put(&mut self, piece: impl Serialize) -> &mut Self {
        let extended = postcard::to_extend(&piece, std::mem::take(&mut self.0));
        self.0 = extended.expect("numbers, text and tuples always fit in a vector");
        self
    }

    pub fn blob(&mut self, bytes: &[u8]) -> &mut Self {
        self.put(bytes.len()).0.extend_from_slice(bytes);
        self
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
            Value::None => self.put(b'N'),
            Value::Bool(truth) => self.put((b'B', truth)),
            Value::Int(int) => self.put(b'I').blob(&int.to_signed_bytes()),
            Value::Float(number) => self.put((b'F', number)),
            Value::Str(text) => self.put((b'S', text)),
            Value::Bytes(bytes) => self.put(b'Y').blob(bytes),
            Value::List(items) => self.put(b'L').each(items, Self::value),
            Value::Tuple(items) => self.put(b'T').each(items, Self::value),
            Value::Set(items) => self.put(b'E').each(items, Self::value),
            Value::Dict(pairs) => self
                .put(b'D')
                .each(pairs, |out, (key, value)| out.value(key).value(value)),
            Value::Other { type_name, repr } => self.put((b'O', type_name, repr)),
        }
    }

    pub fn named_values(&mut self, values: &[(String, Value)]) -> &mut Self {
        self.each(values, |out, (name, value)| out.put(name).value(value))
    }

    pub fn call(&mut self, call: &HostCall) -> &mut Self {
        self.put(&call.name)
            .each(&call.args, Self::value)
            .named_values(&call.kwargs)
    }
}

/// Each method gives `None` for bytes that a [`Writer`] cannot have written.
pub struct Reader<'a> {
    pub rest: &'a [u8],
    /// How many more items it may read. One byte can stand for a far larger item.
    room: u64,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], max_memory: u64) -> Self {
        Self {
            rest: bytes,
            room: max_memory / (Value::NODE_COST / 2),
        }
    }

    pub fn take<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let (piece, rest) = postcard::take_from_bytes(self.rest).ok()?;
        self.rest = rest;
        Some(piece)
    }

    pub fn blob(&mut self) -> Option<&'a [u8]> {
        self.take::<&Bytes>().map(|bytes| &**bytes)
    }

    pub fn each<T>(&mut self, mut take: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count: u64 = self.take()?;
        self.room = self.room.checked_sub(count)?;
        (0..count).map(|_| take(self)).collect()
    }

    pub fn value(&mut self) -> Option<Value> {
        self.value_within(Value::MAX_DEPTH)
    }

    fn value_within(&mut self, depth: usize) -> Option<Value> {
        let inner = |reader: &mut Self| reader.value_within(depth.checked_sub(1)?);
        Some(match self.take()? {
            b'N' => Value::None,
            b'B' => Value::Bool(self.take()?),
            b'I' => Value::Int(Integer::from_signed_bytes(self.blob()?)),
            b'F' => Value::Float(self.take()?),
            b'S' => Value::Str(self.take()?),
            b'Y' => Value::Bytes(self.blob()?.to_vec()),
            b'L' => Value::List(self.each(inner)?),
            b'T' => Value::Tuple(self.each(inner)?),
            b'E' => Value::Set(self.each(inner)?),
            b'D' => Value::Dict(self.each(|reader| Some((inner(reader)?, inner(reader)?)))?),
            b'O' => Value::Other {
                type_name: self.take()?,
                repr: self.take()?,
            },
            _ => return None,
        })
    }

    pub fn named_values(&mut self) -> Option<Vec<(String, Value)>> {
        self.each(|reader| Some((reader.take()?, reader.value()?)))
    }

    pub fn call(&mut self) -> Option<HostCall> {
        Some(HostCall {
            name: self.take()?,
            args: self.each(Self::value)?,
            kwargs: self.named_values()?,
        })
    }
}
