//! Reads the client's messages, one a line. A line that is no message gets an error in reply.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId};
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use snipbox::Limits;

use crate::cli::files::RestOfLine;

const MAX_LINE: u64 = 16 << 20;

pub enum Line {
    Message(Box<ClientJsonRpcMessage>),
    Refused(ErrorData, Option<RequestId>),
    /// Blank, a notification that we cannot read, or a response: we ask the client nothing.
    Ignored,
}

/// `None` at the end of the input.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Line>> {
    let mut bytes = Vec::new();
    let length = input.take(MAX_LINE).read_until(b'\n', &mut bytes)? as u64;
    let line = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    if length < MAX_LINE || line.ends_with(b"\n") {
        return Ok((length > 0).then(|| parse(line)));
    }
    // The line is too long. Scan the rest for its id, which some clients put last.
    let mut rest = RestOfLine::new(input);
    let envelope = Envelope::of(BufReader::new(line.chain(&mut rest)));
    io::copy(&mut rest, &mut io::sink())?;
    let cause = format!(
        "the message is longer than {}",
        Limits::format_size(MAX_LINE)
    );
    Ok(Some(
        envelope.refuse(ErrorData::invalid_request(cause, None)),
    ))
}

fn parse(line: &[u8]) -> Line {
    if line.trim_ascii().is_empty() {
        return Line::Ignored;
    }
    let error = match serde_json::from_slice::<ClientJsonRpcMessage>(line) {
        Ok(request @ JsonRpcMessage::Request(_)) => return Line::Message(request.into()),
        Ok(other @ JsonRpcMessage::Notification(_)) if !Envelope::of(line).has_id => {
            return Line::Message(other.into());
        }
        Err(error) if !error.is_data() => {
            let cause = format!(
                "the message cannot be read: {error}. It must be JSON in UTF-8, with no half of a \
                 surrogate pair, nested less than 128 deep"
            );
            ErrorData::parse_error(cause, None)
        }
        _ => ErrorData::invalid_request(
            "a request is one object with \"jsonrpc\": \"2.0\", a string or an integer as its id, a \
             method, and an object as its params",
            None,
        ),
    };
    Envelope::of(line).refuse(error)
}

/// What can be told of a message without reading its params, up to the first fault.
#[derive(Default)]
struct Envelope {
    id: Option<RequestId>,
    has_id: bool,
    has_method: bool,
    is_response: bool,
    is_whole: bool,
}

impl Envelope {
    /// serde_json skips a value at any depth, and without decoding its strings.
    fn of(line: impl Read) -> Self {
        let mut envelope = Self::default();
        let read = serde_json::Deserializer::from_reader(line).deserialize_map(&mut envelope);
        envelope.is_whole = read.is_ok();
        envelope
    }

    fn refuse(self, error: ErrorData) -> Line {
        let is_notification = self.is_whole && self.has_method && !self.has_id;
        match is_notification || (self.is_response && !self.has_method) {
            true => Line::Ignored,
            false => Line::Refused(error, self.id),
        }
    }
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            self.has_method |= key == "method";
            self.is_response |= key == "result" || key == "error";
            if key == "id" {
                self.has_id = true;
                self.id = Some(fields.next_value()?);
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
