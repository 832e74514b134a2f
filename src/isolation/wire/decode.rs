//! Bytes to messages.

use super::{Caps, FromWorker, SIZE_BYTES, ToWorker, WireError};
use crate::allowlist::Denial;
use crate::config::Limit;
use crate::isolation::WorkerEvent;
use crate::outcome::{Exception, Stream};
use crate::request::{
    CallId, Ending, EnvironmentQuestion, EnvironmentReply, HarnessRequest, HostReply, Notice,
    Question, Request,
};
use crate::value::codec::{Reader, Result};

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
    pub fn next_from_worker(&mut self) -> Result<Option<FromWorker>> {
        self.next(from_worker)
    }

    /// The next message from the parent, or `None` until all of it has arrived.
    pub fn next_to_worker(&mut self) -> Result<Option<ToWorker>> {
        self.next(to_worker)
    }

    fn next<T>(&mut self, read: impl FnOnce(&mut Reader) -> Result<T>) -> Result<Option<T>> {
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
        let message = Reader::new(bytes, self.caps.values).whole(read)?;
        self.start += SIZE_BYTES + size;
        // A worker's buffer counts toward its memory, so a large frame is not kept.
        if self.start == self.buffer.len() && self.start > 1 << 16 {
            *self = Self::new(self.caps);
        }
        Ok(Some(message))
    }
}

fn to_worker(frame: &mut Reader) -> Result<ToWorker> {
    Ok(match frame.take()? {
        b'S' => ToWorker::Setup(handshake(frame)?),
        b'R' => ToWorker::Run(Request {
            code: frame.take()?,
            filename: frame.take()?,
            inputs: frame.named_values()?,
            functions: frame.take()?,
            own_functions: frame.take()?,
            limits: frame.limits()?,
            harness: frame.each(harness)?.pop(),
            environment: frame.take()?,
            is_executor_off: frame.take()?,
            transfer: frame.take()?,
        }),
        b'Z' => ToWorker::Reset {
            may_poll: frame.take()?,
        },
        b'I' => {
            let (id, stdin) = (id(frame)?, EnvironmentReply::Stdin(frame.blob()?.to_vec()));
            ToWorker::Reply(id, HostReply::Environment(stdin))
        }
        b'M' => ToWorker::Reply(id(frame)?, HostReply::Environment(frame.take()?)),
        b'V' => ToWorker::Reply(id(frame)?, HostReply::Return(frame.value()?)),
        b'X' => {
            let (id, kind, message) = frame.take()?;
            ToWorker::Reply(CallId(id), HostReply::Raise { kind, message })
        }
        b'F' => ToWorker::Reply(id(frame)?, HostReply::Finish),
        tag => return Err(WireError::UnknownTag(tag)),
    })
}

fn harness(frame: &mut Reader) -> Result<Box<HarnessRequest>> {
    Ok(Box::new(HarnessRequest {
        kind: frame.take()?,
        tests: frame.take()?,
        marked_tests: frame.take()?,
        settings: frame.value()?,
    }))
}

fn from_worker(frame: &mut Reader) -> Result<FromWorker> {
    Ok(FromWorker::Event(match frame.take()? {
        b'h' => return handshake(frame).map(FromWorker::Hello),
        b'1' => WorkerEvent::Output((Stream::Stdout, std::mem::take(&mut frame.rest).to_vec())),
        b'2' => WorkerEvent::Output((Stream::Stderr, std::mem::take(&mut frame.rest).to_vec())),
        b'q' => WorkerEvent::Question(id(frame)?, question(frame)?),
        b'w' => WorkerEvent::Withdrawn(id(frame)?),
        b'd' => WorkerEvent::Notice(Notice::Denied(denial(frame)?.ok_or(WireError::Malformed)?)),
        b'e' => WorkerEvent::Notice(Notice::Exited(i32::from_le_bytes(frame.take()?))),
        b'n' => WorkerEvent::Notice(frame.take()?),
        b'v' => WorkerEvent::Ended(Ending::Finished(frame.value()?)),
        b'x' => WorkerEvent::Ended(Ending::Raised {
            exception: Box::new(exception(frame)?),
            denial: denial(frame)?,
        }),
        b'l' => WorkerEvent::Ended(Ending::Limit(limit(frame)?)),
        b'k' => WorkerEvent::Ended(Ending::Crashed(frame.take()?)),
        tag => return Err(WireError::UnknownTag(tag)),
    }))
}

/// The text of a setup or a hello.
fn handshake(frame: &mut Reader) -> Result<String> {
    if u64::from_le_bytes(frame.take()?) != frame.rest.len() as u64 {
        return Err(WireError::WrongLength);
    }
    String::from_utf8(std::mem::take(&mut frame.rest).to_vec()).map_err(|_| WireError::NotText)
}

fn id(frame: &mut Reader) -> Result<CallId> {
    frame.take().map(CallId)
}

fn question(frame: &mut Reader) -> Result<Question> {
    Ok(match frame.take()? {
        b'c' => Question::Call(frame.call()?),
        b'i' => Question::Environment(EnvironmentQuestion::Stdin(frame.take()?)),
        b'm' => Question::Environment(frame.take()?),
        tag => return Err(WireError::UnknownTag(tag)),
    })
}

fn exception(frame: &mut Reader) -> Result<Exception> {
    let place = |number: u32| (number != 0).then_some(number);
    Ok(Exception {
        type_name: frame.take()?,
        message: frame.take()?,
        line: place(frame.take()?),
        column: place(frame.take()?),
        end_column: place(frame.take()?),
        traceback: frame.take()?,
        hint: None,
    })
}

fn denial(frame: &mut Reader) -> Result<Option<Denial>> {
    Ok(match frame.take()? {
        b'-' => None,
        b'b' => Some(Denial::Builtin(frame.take()?)),
        b'm' => Some(Denial::Module(frame.take()?)),
        b'a' => Some(Denial::Attribute(frame.take()?)),
        tag => return Err(WireError::UnknownTag(tag)),
    })
}

fn limit(frame: &mut Reader) -> Result<Limit> {
    Ok(match frame.take()? {
        b't' => Limit::Timeout,
        b'm' => Limit::MaxMemory,
        b'o' => Limit::MaxOutput,
        b's' => Limit::MaxSource,
        tag => return Err(WireError::UnknownTag(tag)),
    })
}
