//! A paused run as data. An interpreter's heap cannot be saved, so this is what the run began with
//! and a journal of all that it got from outside, which another worker can replay.
//!
//! Users store these bytes. A change to what is written needs a new version, and the old one must
//! still be read: `tests/suite/library/saved` has a sample of each. Values are written by
//! `value/codec.rs`, and calls and limits by `isolation/wire/shared.rs`.

mod envelope;
mod journal;
mod version_1;

use std::time::Duration;

use super::functions::{Function, Handler};
use super::names::check_global;
use crate::error::Error;
use crate::file_ops::WORKSPACE;
use crate::request::{Environment, HostCall, Request};
use crate::value::codec::{self, DecodeError, Reader, Writer};
use crate::workspace::{Changes, place_files};
pub use journal::{Entry, Journal, fingerprint, is_same_call};

/// Functions are looked up one by one, so forged bytes must not bring millions.
const MAX_FUNCTIONS: usize = 10_000;

pub struct Saved {
    pub request: Request,
    /// Who answers each of the request's functions.
    pub roles: Vec<Role>,
    pub journal: Journal,
    pub pause: Pause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Closure,
    Declared,
    Pausing,
}

const ROLES: [(u8, Role); 3] = [
    (b'c', Role::Closure),
    (b'd', Role::Declared),
    (b'p', Role::Pausing),
];

/// The run's state at the pause, which a replay is checked against.
#[derive(Default)]
pub struct Pause {
    /// The number of the call to answer, from 0.
    pub call: u64,
    pub spent: Duration,
    /// Stdout and stderr.
    pub printed: [String; 2],
    pub unread_stdin: Vec<u8>,
    pub changes: Changes,
}

impl Saved {
    /// For a run that is about to start.
    pub fn begin<'f, 'c: 'f>(
        request: &Request,
        functions: impl Iterator<Item = &'f Function<'c>>,
    ) -> Self {
        let mut request = request.clone();
        let environment = &mut request.environment;
        if environment.folders.iter().any(|folder| folder == WORKSPACE) {
            // The files are written to the workspace once, so a replay needs no copy.
            environment.files = Vec::new();
        }
        let role = |function: &Function| match function.handler {
            Handler::Closure(_) | Handler::AwaitableClosure(_) => Role::Closure,
            Handler::Declared => Role::Declared,
            Handler::Pausing => Role::Pausing,
        };
        Self {
            request,
            roles: functions.map(role).collect(),
            journal: Journal::default(),
            pause: Pause::default(),
        }
    }

    pub fn functions(&self) -> impl ExactSizeIterator<Item = (&String, Role)> {
        self.request
            .functions
            .iter()
            .zip(self.roles.iter().copied())
    }

    pub fn pauses_at(&self, name: &str) -> bool {
        self.functions()
            .any(|(other, role)| role == Role::Pausing && other == name)
    }

    /// The call that it paused at, if that is in the journal and every entry can be read.
    pub fn paused_call(&self) -> Option<HostCall> {
        let (mut calls, mut end, mut found) = (0.., 0, None);
        for (entry, next) in self.journal.entries(0, self.request.limits.max_memory) {
            end = next;
            if let Entry::Call(call) = entry
                && calls.next() == Some(self.pause.call)
            {
                found = Some(call);
            }
        }
        found.filter(|call| end == self.journal.size() && self.pauses_at(&call.name))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (request, pause) = (&self.request, &self.pause);
        let environment = &request.environment;
        let mut out = Writer::default();
        out.limits(&request.limits)
            .put((&request.code, &request.filename))
            .named_values(&request.inputs)
            .each(self.functions(), |out, (name, role)| {
                let tag = ROLES.iter().find(|it| it.1 == role).map_or(0, |it| it.0);
                out.put((name, tag, environment.awaitable.contains(name)))
            })
            .each(&environment.files, |out, (path, bytes)| {
                out.put(path).blob(bytes)
            })
            .each(&environment.folders, Writer::put)
            .put((environment.seed.unwrap_or_default(), environment.now))
            .blob(&self.journal.0.0)
            .put((pause.call, pause.spent.as_nanos() as u64, &pause.printed))
            .blob(&pause.unread_stdin)
            .put((pause.changes.written, pause.changes.made))
            .each(pause.changes.paths(), Writer::put);
        envelope::seal(&out.0)
    }

    /// Checks all of `bytes`. `max_memory` bounds the memory that their values may take.
    pub fn from_bytes(bytes: &[u8], max_memory: u64) -> Result<Self, Error> {
        let (version, body) = envelope::open(bytes).map_err(|reason| Error::Saved { reason })?;
        let saved = journal::reader(body, max_memory).whole(Self::read);
        let mut saved = saved.map_err(|_| unreadable())?;
        if version == 1 {
            version_1::migrate(&mut saved, max_memory).map_err(|_| unreadable())?;
        }
        for (_, input) in &mut saved.request.inputs {
            let checked = std::mem::take(input).checked_as_input();
            *input = checked.map_err(|_| unreadable())?;
        }
        Ok(saved)
    }

    fn read(reader: &mut Reader) -> codec::Result<Self> {
        let limits = reader.limits()?;
        let (code, filename) = reader.take()?;
        let inputs = reader.each(|it| Ok((global_name(it)?, it.value()?)))?;
        let mut awaitable = Vec::new();
        let functions = reader.each(|reader| {
            let name = global_name(reader)?;
            let (tag, is_awaitable): (u8, bool) = reader.take()?;
            awaitable.extend(is_awaitable.then(|| name.clone()));
            let role = ROLES.iter().find(|it| it.0 == tag);
            Ok((name, role.ok_or(DecodeError::UnknownTag(tag))?.1))
        })?;
        if functions.len() > MAX_FUNCTIONS {
            return Err(DecodeError::TooLarge);
        }
        let (functions, roles) = functions.into_iter().unzip();
        let files = reader.each(|it| Ok((it.take()?, it.blob()?.to_vec())))?;
        let environment = Box::new(Environment {
            files: place_files(files).map_err(|_| DecodeError::Malformed)?,
            folders: reader.each(Reader::take)?,
            awaitable,
            seed: Some(reader.take()?),
            now: reader.take()?,
            is_recorded: true,
            ..Environment::default()
        });
        Ok(Self {
            request: Request {
                code,
                filename,
                inputs,
                functions,
                limits,
                environment,
                ..Request::default()
            },
            roles,
            journal: Journal(Writer(reader.blob()?.to_vec())),
            pause: Pause {
                call: reader.take()?,
                spent: Duration::from_nanos(reader.take()?),
                printed: reader.take()?,
                unread_stdin: reader.blob()?.to_vec(),
                changes: Changes::restored(
                    reader.take()?,
                    reader.take()?,
                    reader.each(Reader::take)?,
                ),
            },
        })
    }
}

fn global_name(reader: &mut Reader) -> codec::Result<String> {
    let name: String = reader.take()?;
    check_global(&name, "").map_err(|_| DecodeError::Malformed)?;
    Ok(name)
}

pub fn unreadable() -> Error {
    let reason = "it is damaged, or its values need more than this sandbox's max_memory".into();
    Error::Saved { reason }
}
