//! How a session's run ended. Only checksums are kept: a replay is held to them, and shows nothing.

use crate::request::{Ending, StopPoint};
use crate::value::codec::{DecodeError, Reader, Result, Writer};

#[derive(Clone, Copy)]
pub struct TurnEnd {
    pub how: Ended,
    pub printed: Printed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    /// By itself, with a value or an exception of this checksum.
    With(u32),
    /// By a host function's answer, which is in the journal.
    Finished,
    /// At this point, or else at its first question that the journal lacks.
    Stopped(Option<StopPoint>),
}

/// The length and the checksum of stdout, and of stderr.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Printed([(usize, u32); 2]);

impl Ended {
    /// Of an exception only the class counts, since a later release may reword its message.
    pub fn with(ending: &Ending) -> Option<Self> {
        let mut out = Writer::default();
        match ending {
            Ending::Finished(value) => out.value(value),
            Ending::Raised { exception, .. } => out.put((b'!', &exception.type_name)),
            Ending::Limit(_) | Ending::Crashed(_) => return None,
        };
        Some(Self::With(crc32fast::hash(&out.0)))
    }
}

impl Printed {
    pub fn of(texts: [&str; 2]) -> Self {
        Self::up_to(texts.map(str::len), texts)
    }

    pub fn up_to(lengths: [usize; 2], texts: [&str; 2]) -> Self {
        Self([0, 1].map(|stream| {
            let bytes = texts[stream].as_bytes();
            let bytes = bytes.get(..lengths[stream]).unwrap_or(bytes);
            (bytes.len(), crc32fast::hash(bytes))
        }))
    }

    pub fn is_start_of(self, texts: [&str; 2]) -> bool {
        self == Self::up_to(self.0.map(|it| it.0), texts)
    }
}

impl TurnEnd {
    pub(super) fn put(&self, out: &mut Writer) {
        out.put(self.printed.0);
        match self.how {
            Ended::With(checksum) => out.put((b'e', checksum)),
            Ended::Finished => out.put(b'f'),
            Ended::Stopped(None) => out.put(b'q'),
            Ended::Stopped(Some(StopPoint::Line(line))) => out.put((b'l', line)),
            Ended::Stopped(Some(StopPoint::Output(bytes))) => out.put((b'o', bytes)),
        };
    }

    pub(super) fn take(reader: &mut Reader) -> Result<Self> {
        let printed = Printed(reader.take()?);
        let how = match reader.take()? {
            b'e' => Ended::With(reader.take()?),
            b'f' => Ended::Finished,
            b'q' => Ended::Stopped(None),
            b'l' => Ended::Stopped(Some(StopPoint::Line(reader.take()?))),
            b'o' => Ended::Stopped(Some(StopPoint::Output(reader.take()?))),
            tag => return Err(DecodeError::UnknownTag(tag)),
        };
        Ok(Self { how, printed })
    }
}
