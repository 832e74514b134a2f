//! Messages to bytes.

use super::{Down, SIZE_BYTES, Up};
use crate::allowlist::{Denial, LimitKey};
use crate::isolation::Event;
use crate::outcome::{Limit, Stream};
use crate::request::{
    CallId, Ending, EnvironmentQuestion, EnvironmentReply, HostReply, Notice, Question,
};
use crate::value::Value;

impl Down {
    /// The whole frame.
    pub fn encode(&self) -> Vec<u8> {
        let mut frame = Frame::new();
        match self {
            Self::Setup(json) => frame.tag(b'S').text(json),
            Self::Run(request) => frame
                .tag(b'R')
                .text(&request.code)
                .text(&request.filename)
                .named_values(&request.inputs)
                .each(&request.functions, |frame, name| frame.text(name))
                .each(&request.own_functions, |frame, name| frame.text(name))
                .each(&LimitKey::ALL, |frame, key| {
                    frame.text(key.name()).number(key.get(&request.limits))
                })
                .packed(&request.environment)
                .size(request.is_executor_off.into()),
            Self::Reset { may_poll } => frame.tag(b'Z').tag((*may_poll).into()),
            Self::Reply(id, HostReply::Environment(EnvironmentReply::Stdin(bytes))) => {
                frame.tag(b'I').id(*id).blob(bytes)
            }
            Self::Reply(id, HostReply::Environment(reply)) => frame.tag(b'M').id(*id).packed(reply),
            Self::Reply(id, HostReply::Return(value)) => frame.tag(b'V').id(*id).value(value),
            Self::Reply(id, HostReply::Raise { kind, message }) => {
                frame.tag(b'X').id(*id).text(kind).text(message)
            }
            Self::Reply(id, HostReply::Finish) => frame.tag(b'F').id(*id),
        };
        frame.finish()
    }
}

impl Up {
    /// The whole frame.
    pub fn encode(&self) -> Vec<u8> {
        let mut frame = Frame::new();
        match self {
            Self::Hello(text) => frame.tag(b'h').text(text),
            Self::Event(Event::Output((Stream::Stdout, bytes))) => frame.tag(b'1').raw(bytes),
            Self::Event(Event::Output((Stream::Stderr, bytes))) => frame.tag(b'2').raw(bytes),
            Self::Event(Event::Asked(id, question)) => frame.tag(b'q').id(*id).question(question),
            Self::Event(Event::Withdrawn(id)) => frame.tag(b'w').id(*id),
            Self::Event(Event::Told(Notice::Denied(denial))) => {
                frame.tag(b'd').denial(Some(denial))
            }
            Self::Event(Event::Told(notice)) => frame.tag(b'n').packed(notice),
            Self::Event(Event::Ended(ending)) => frame.ending(ending),
        };
        frame.finish()
    }
}

struct Frame(Vec<u8>);

impl Frame {
    fn new() -> Self {
        let mut bytes = Vec::with_capacity(128);
        bytes.extend([0; SIZE_BYTES]);
        Self(bytes)
    }

    fn finish(mut self) -> Vec<u8> {
        let size = (self.0.len() - SIZE_BYTES) as u64;
        self.0[..SIZE_BYTES].copy_from_slice(&size.to_le_bytes());
        self.0
    }

    fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn tag(&mut self, tag: u8) -> &mut Self {
        self.raw(&[tag])
    }

    fn number(&mut self, number: u64) -> &mut Self {
        self.raw(&number.to_le_bytes())
    }

    fn size(&mut self, size: usize) -> &mut Self {
        self.number(size as u64)
    }

    fn id(&mut self, CallId(id): CallId) -> &mut Self {
        self.number(id)
    }

    fn blob(&mut self, bytes: &[u8]) -> &mut Self {
        self.size(bytes.len()).raw(bytes)
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.blob(text.as_bytes())
    }

    fn place(&mut self, place: Option<u32>) -> &mut Self {
        self.raw(&place.unwrap_or(0).to_le_bytes())
    }

    fn each<T>(
        &mut self,
        items: &[T],
        write: impl for<'a> Fn(&'a mut Self, &T) -> &'a mut Self,
    ) -> &mut Self {
        items.iter().fold(self.size(items.len()), write)
    }

    fn named_values(&mut self, pairs: &[(String, Value)]) -> &mut Self {
        self.each(pairs, |frame, (name, value)| frame.text(name).value(value))
    }

    fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::None => self.tag(b'N'),
            Value::Bool(true) => self.tag(b'T'),
            Value::Bool(false) => self.tag(b'F'),
            Value::Int(integer) => self.tag(b'i').blob(&integer.0.to_signed_bytes_le()),
            Value::Float(float) => self.tag(b'f').raw(&float.to_le_bytes()),
            Value::Str(text) => self.tag(b's').text(text),
            Value::Bytes(bytes) => self.tag(b'b').blob(bytes),
            Value::List(items) => self.tag(b'l').each(items, Self::value),
            Value::Tuple(items) => self.tag(b't').each(items, Self::value),
            Value::Set(items) => self.tag(b'e').each(items, Self::value),
            Value::Dict(pairs) => self
                .tag(b'd')
                .each(pairs, |frame, (key, value)| frame.value(key).value(value)),
            Value::Other { type_name, repr } => self.tag(b'o').text(type_name).text(repr),
        }
    }

    fn question(&mut self, question: &Question) -> &mut Self {
        match question {
            Question::Call(call) => self
                .tag(b'c')
                .text(&call.name)
                .each(&call.args, Self::value)
                .named_values(&call.kwargs),
            Question::Environment(EnvironmentQuestion::Stdin(most)) => self.tag(b'i').size(*most),
            Question::Environment(question) => self.tag(b'm').packed(question),
        }
    }

    /// The rest of the frame.
    fn packed(&mut self, message: &impl serde::Serialize) -> &mut Self {
        let frame = postcard::to_extend(message, std::mem::take(&mut self.0));
        self.0 = frame.expect("plain data can be written to memory");
        self
    }

    fn ending(&mut self, ending: &Ending) -> &mut Self {
        match ending {
            Ending::Finished(value) => self.tag(b'v').value(value),
            Ending::Raised { exception, denial } => self
                .tag(b'x')
                .text(&exception.type_name)
                .text(&exception.message)
                .place(exception.line)
                .place(exception.column)
                .place(exception.end_column)
                .text(&exception.traceback)
                .denial(denial.as_ref()),
            Ending::Limit(limit) => self.tag(b'l').tag(match limit {
                Limit::MaxMemory => b'm',
                Limit::MaxOutput => b'o',
                Limit::MaxSource => b's',
                // The caller keeps the others itself.
                _ => b't',
            }),
            Ending::Crashed(reason) => self.tag(b'k').text(reason),
        }
    }

    fn denial(&mut self, denial: Option<&Denial>) -> &mut Self {
        match denial {
            None => self.tag(b'-'),
            Some(Denial::Builtin(name)) => self.tag(b'b').text(name),
            Some(Denial::Module(name)) => self.tag(b'm').text(name),
            Some(Denial::Attribute(name)) => self.tag(b'a').text(name),
        }
    }
}
