//! Messages to bytes.

use super::{FromWorker, SIZE_BYTES, ToWorker};
use crate::allowlist::Denial;
use crate::config::Limit;
use crate::isolation::WorkerEvent;
use crate::outcome::Stream;
use crate::request::{Ending, EnvironmentQuestion, EnvironmentReply, HostReply, Notice, Question};
use crate::value::codec::Writer;

impl ToWorker {
    /// The whole frame.
    pub fn encode(&self) -> Vec<u8> {
        frame(|out| match self {
            Self::Setup(json) => handshake(out, b'S', json),
            Self::Run(request) => out
                .put((b'R', &request.code, &request.filename))
                .named_values(&request.inputs)
                .put((&request.functions, &request.own_functions))
                .limits(&request.limits)
                .each(&request.harness, |out, harness| {
                    out.put((harness.kind, &harness.tests, &harness.marked_tests))
                        .value(&harness.settings)
                })
                .put((&request.environment, request.is_executor_off))
                .put(&request.transfer),
            Self::Reset { may_poll } => out.put((b'Z', may_poll)),
            Self::Reply(id, HostReply::Environment(EnvironmentReply::Stdin(bytes))) => {
                out.put((b'I', id.0)).blob(bytes)
            }
            Self::Reply(id, HostReply::Environment(reply)) => out.put((b'M', id.0, reply)),
            Self::Reply(id, HostReply::Return(value)) => out.put((b'V', id.0)).value(value),
            Self::Reply(id, HostReply::Raise { kind, message }) => {
                out.put((b'X', id.0, kind, message))
            }
            Self::Reply(id, HostReply::Finish) => out.put((b'F', id.0)),
        })
    }
}

impl FromWorker {
    /// The whole frame.
    pub fn encode(&self) -> Vec<u8> {
        frame(|out| match self {
            Self::Hello(text) => handshake(out, b'h', text),
            Self::Event(WorkerEvent::Output((Stream::Stdout, bytes))) => out.put(b'1').raw(bytes),
            Self::Event(WorkerEvent::Output((Stream::Stderr, bytes))) => out.put(b'2').raw(bytes),
            Self::Event(WorkerEvent::Question(id, asked)) => {
                put_question(out.put((b'q', id.0)), asked)
            }
            Self::Event(WorkerEvent::Withdrawn(id)) => out.put((b'w', id.0)),
            Self::Event(WorkerEvent::Notice(Notice::Denied(it))) => {
                put_denial(out.put(b'd'), Some(it))
            }
            Self::Event(WorkerEvent::Notice(Notice::Exited(code))) => {
                out.put((b'e', code.to_le_bytes()))
            }
            Self::Event(WorkerEvent::Notice(notice)) => out.put((b'n', notice)),
            Self::Event(WorkerEvent::Ended(ended)) => put_ending(out, ended),
        })
    }
}

fn frame(write: impl FnOnce(&mut Writer) -> &mut Writer) -> Vec<u8> {
    let mut out = Writer(Vec::with_capacity(128));
    write(out.raw(&[0; SIZE_BYTES]));
    let size = (out.0.len() - SIZE_BYTES) as u64;
    out.0[..SIZE_BYTES].copy_from_slice(&size.to_le_bytes());
    out.0
}

fn handshake<'a>(out: &'a mut Writer, tag: u8, text: &str) -> &'a mut Writer {
    let size = (text.len() as u64).to_le_bytes();
    out.put((tag, size)).raw(text.as_bytes())
}

fn put_question<'a>(out: &'a mut Writer, question: &Question) -> &'a mut Writer {
    match question {
        Question::Call(call) => out.put(b'c').call(call),
        Question::Environment(EnvironmentQuestion::Stdin(most)) => out.put((b'i', most)),
        Question::Environment(question) => out.put((b'm', question)),
    }
}

fn put_ending<'a>(out: &'a mut Writer, ending: &Ending) -> &'a mut Writer {
    match ending {
        Ending::Finished(value) => out.put(b'v').value(value),
        Ending::Raised { exception, denial } => {
            let places = [exception.line, exception.column, exception.end_column];
            out.put((b'x', &exception.type_name, &exception.message))
                .put((places.map(Option::unwrap_or_default), &exception.traceback));
            put_denial(out, denial.as_ref())
        }
        Ending::Limit(Limit::MaxMemory) => out.raw(b"lm"),
        Ending::Limit(Limit::MaxOutput) => out.raw(b"lo"),
        Ending::Limit(Limit::MaxSource) => out.raw(b"ls"),
        // The parent enforces the other limits itself, so a worker reports only its timeout.
        Ending::Limit(_) => out.raw(b"lt"),
        Ending::Crashed(reason) => out.put((b'k', reason)),
    }
}

fn put_denial<'a>(out: &'a mut Writer, denial: Option<&Denial>) -> &'a mut Writer {
    match denial {
        None => out.put(b'-'),
        Some(Denial::Builtin(name)) => out.put((b'b', name)),
        Some(Denial::Module(name)) => out.put((b'm', name)),
        Some(Denial::Attribute(name)) => out.put((b'a', name)),
    }
}
