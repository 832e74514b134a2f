//! Bytes to messages. Memory grows with the bytes that arrived, never with a size that they claim.

use malachite_bigint::BigInt;

use super::{Caps, Down, SIZE_BYTES, Up, WireError};
use crate::allowlist::{Denial, LimitKey, Limits};
use crate::isolation::Event;
use crate::outcome::{Exception, Limit, Stream};
use crate::request::{
    CallId, Ending, EnvironmentQuestion, EnvironmentReply, HostCall, HostReply, Notice, Question,
    Request,
};
use crate::value::{Integer, Value};

type Result<T> = std::result::Result<T, WireError>;

/// Finds the messages in a stream that arrives in pieces.
#[derive(Debug)]
pub(crate) struct Decoder {
    caps: Caps,
    buffer: Vec<u8>,
    /// Where the next frame starts in `buffer`.
    start: usize,
}

impl Decoder {
    pub fn new(caps: Caps) -> Self {
        Self {
            caps,
            buffer: Vec::new(),
            start: 0,
        }
    }

    pub fn set_caps(&mut self, caps: Caps) {
        self.caps = caps;
    }

    /// Adds bytes. Take every complete message before adding more, and the buffer stays bounded.
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..self.start);
        self.start = 0;
        self.buffer.extend_from_slice(bytes);
    }

    /// The next message to the parent, or `None` until all of it has arrived.
    pub fn next_up(&mut self) -> Result<Option<Up>> {
        self.next(|fields| fields.up())
    }

    /// The next message from the parent, or `None` until all of it has arrived.
    pub fn next_down(&mut self) -> Result<Option<Down>> {
        self.next(|fields| fields.down())
    }

    fn next<T>(&mut self, read: impl FnOnce(&mut Fields) -> Result<T>) -> Result<Option<T>> {
        let Some((size, rest)) = self.buffer[self.start..].split_first_chunk() else {
            return Ok(None);
        };
        let size = u64::from_le_bytes(*size);
        let size = match usize::try_from(size) {
            Ok(fitting) if size <= self.caps.frame => fitting,
            _ => return Err(WireError::TooLarge),
        };
        let Some(bytes) = rest.get(..size) else {
            return Ok(None);
        };
        let mut fields = Fields {
            bytes,
            left: self.caps,
        };
        let message = read(&mut fields)?;
        if !fields.bytes.is_empty() {
            return Err(WireError::WrongLength);
        }
        self.start += SIZE_BYTES + size;
        // A worker's buffer counts toward its memory, so a large frame is not kept.
        if self.start == self.buffer.len() && self.start > 1 << 16 {
            *self = Self::new(self.caps);
        }
        Ok(Some(message))
    }
}

/// The unread part of one frame.
struct Fields<'a> {
    bytes: &'a [u8],
    left: Caps,
}

impl<'a> Fields<'a> {
    fn down(&mut self) -> Result<Down> {
        Ok(match self.tag()? {
            b'S' => Down::Setup(self.text()?),
            b'R' => Down::Run(Request {
                code: self.text()?,
                filename: self.text()?,
                inputs: self.named_values()?,
                functions: self.each(Self::text)?,
                own_functions: self.each(Self::text)?,
                limits: self.limits()?,
                environment: self.packed()?,
                is_executor_off: self.number()? != 0,
            }),
            b'Z' => Down::Reset {
                may_poll: self.tag()? != 0,
            },
            b'I' => Down::Reply(
                self.id()?,
                HostReply::Environment(EnvironmentReply::Stdin(self.blob()?.to_vec())),
            ),
            b'M' => Down::Reply(self.id()?, HostReply::Environment(self.packed()?)),
            b'V' => Down::Reply(self.id()?, HostReply::Return(self.value()?)),
            b'X' => Down::Reply(
                self.id()?,
                HostReply::Raise {
                    kind: self.text()?,
                    message: self.text()?,
                },
            ),
            b'F' => Down::Reply(self.id()?, HostReply::Finish),
            tag => return Err(WireError::UnknownTag(tag)),
        })
    }

    fn up(&mut self) -> Result<Up> {
        Ok(Up::Event(match self.tag()? {
            b'h' => return Ok(Up::Hello(self.text()?)),
            b'1' => Event::Output((Stream::Stdout, std::mem::take(&mut self.bytes).to_vec())),
            b'2' => Event::Output((Stream::Stderr, std::mem::take(&mut self.bytes).to_vec())),
            b'q' => Event::Asked(self.id()?, self.question()?),
            b'w' => Event::Withdrawn(self.id()?),
            b'd' => Event::Told(Notice::Denied(self.denial()?.ok_or(WireError::Malformed)?)),
            b'n' => Event::Told(self.packed()?),
            b'v' => Event::Ended(Ending::Finished(self.value()?)),
            b'x' => Event::Ended(Ending::Raised {
                exception: Box::new(self.exception()?),
                denial: self.denial()?,
            }),
            b'l' => Event::Ended(Ending::Limit(self.limit()?)),
            b'k' => Event::Ended(Ending::Crashed(self.text()?)),
            tag => return Err(WireError::UnknownTag(tag)),
        }))
    }

    fn question(&mut self) -> Result<Question> {
        Ok(match self.tag()? {
            b'c' => Question::Call(HostCall {
                name: self.text()?,
                args: self.each(Self::value)?,
                kwargs: self.named_values()?,
            }),
            b'i' => {
                let most = self.number()?.try_into().unwrap_or(usize::MAX);
                Question::Environment(EnvironmentQuestion::Stdin(most))
            }
            b'm' => Question::Environment(self.packed()?),
            tag => return Err(WireError::UnknownTag(tag)),
        })
    }

    fn packed<T: serde::de::DeserializeOwned>(&mut self) -> Result<T> {
        let (message, rest) =
            postcard::take_from_bytes(self.bytes).map_err(|_| WireError::Malformed)?;
        self.bytes = rest;
        Ok(message)
    }

    fn limits(&mut self) -> Result<Limits> {
        let mut limits = Limits::default();
        for _ in 0..self.size()? {
            let (name, mut keys) = (self.blob()?, LimitKey::ALL.into_iter());
            let key = keys.find(|key| key.name().as_bytes() == name);
            let key = key.ok_or(WireError::UnknownLimit)?;
            key.set(&mut limits, self.number()?);
        }
        Ok(limits)
    }

    fn exception(&mut self) -> Result<Exception> {
        Ok(Exception {
            type_name: self.text()?,
            message: self.text()?,
            line: self.place()?,
            column: self.place()?,
            end_column: self.place()?,
            traceback: self.text()?,
            hint: None,
        })
    }

    fn denial(&mut self) -> Result<Option<Denial>> {
        Ok(match self.tag()? {
            b'-' => None,
            b'b' => Some(Denial::Builtin(self.text()?)),
            b'm' => Some(Denial::Module(self.text()?)),
            b'a' => Some(Denial::Attribute(self.text()?)),
            tag => return Err(WireError::UnknownTag(tag)),
        })
    }

    fn limit(&mut self) -> Result<Limit> {
        Ok(match self.tag()? {
            b't' => Limit::Timeout,
            b'm' => Limit::MaxMemory,
            b'o' => Limit::MaxOutput,
            b's' => Limit::MaxSource,
            tag => return Err(WireError::UnknownTag(tag)),
        })
    }

    fn value(&mut self) -> Result<Value> {
        self.charge(Value::NODE_COST)?;
        Ok(match self.tag()? {
            b'N' => Value::None,
            b'T' => Value::Bool(true),
            b'F' => Value::Bool(false),
            b'i' => Value::Int(Integer(BigInt::from_signed_bytes_le(self.charged_blob()?))),
            b'f' => Value::Float(f64::from_le_bytes(self.array()?)),
            b's' => Value::Str(as_text(self.charged_blob()?)?),
            b'b' => Value::Bytes(self.charged_blob()?.to_vec()),
            b'l' => Value::List(self.nested(Self::value)?),
            b't' => Value::Tuple(self.nested(Self::value)?),
            b'e' => Value::Set(self.nested(Self::value)?),
            b'd' => Value::Dict(self.nested(|fields| Ok((fields.value()?, fields.value()?)))?),
            b'o' => Value::Other {
                type_name: as_text(self.charged_blob()?)?,
                repr: as_text(self.charged_blob()?)?,
            },
            tag => return Err(WireError::UnknownTag(tag)),
        })
    }

    fn named_values(&mut self) -> Result<Vec<(String, Value)>> {
        self.each(|fields| Ok((fields.text()?, fields.value()?)))
    }

    fn nested<T>(&mut self, read: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.left.depth = self.left.depth.checked_sub(1).ok_or(WireError::TooDeep)?;
        let items = self.each(read);
        self.left.depth += 1;
        items
    }

    fn each<T>(&mut self, read: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = self.size()?;
        let mut items = Vec::with_capacity(count.min(256));
        for _ in 0..count {
            items.push(read(self)?);
        }
        Ok(items)
    }

    fn charge(&mut self, cost: u64) -> Result<()> {
        let left = self.left.values.checked_sub(cost);
        self.left.values = left.ok_or(WireError::TooLarge)?;
        Ok(())
    }

    fn charged_blob(&mut self) -> Result<&'a [u8]> {
        let bytes = self.blob()?;
        // A small number's bytes are part of its node.
        self.charge(bytes.len().saturating_sub(size_of::<u128>()) as u64)?;
        Ok(bytes)
    }

    fn text(&mut self) -> Result<String> {
        as_text(self.blob()?)
    }

    fn blob(&mut self) -> Result<&'a [u8]> {
        let size = self.size()?;
        let (blob, rest) = self.bytes.split_at(size);
        self.bytes = rest;
        Ok(blob)
    }

    /// A count of bytes or items, which cannot be more than the bytes that are left.
    fn size(&mut self) -> Result<usize> {
        usize::try_from(self.number()?)
            .ok()
            .filter(|size| *size <= self.bytes.len())
            .ok_or(WireError::WrongLength)
    }

    fn id(&mut self) -> Result<CallId> {
        self.number().map(CallId)
    }

    fn number(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn place(&mut self) -> Result<Option<u32>> {
        Ok(Some(u32::from_le_bytes(self.array()?)).filter(|place| *place != 0))
    }

    fn tag(&mut self) -> Result<u8> {
        self.array().map(|[tag]| tag)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let split = self.bytes.split_first_chunk();
        let (array, rest) = split.ok_or(WireError::WrongLength)?;
        self.bytes = rest;
        Ok(*array)
    }
}

fn as_text(bytes: &[u8]) -> Result<String> {
    let text = str::from_utf8(bytes).map_err(|_| WireError::NotText)?;
    Ok(text.to_owned())
}
