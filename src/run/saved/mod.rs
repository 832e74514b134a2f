//! A paused run as data. An interpreter's heap cannot be saved, so this is what the run began with
//! and a journal of all that it has been told, from which another worker can reach the same place.
//!
//! Users store these bytes. A change to what is written needs a new version, and the old one must
//! still be read: `tests/suite/library/saved` has a sample of each.

mod bytes;
mod envelope;
mod journal;

use std::time::Duration;

use self::bytes::{Reader, Writer};
use super::functions::{Answerer, Function};
use super::names::check_global;
use crate::allowlist::{LimitKey, Limits};
use crate::error::Error;
use crate::file_ops::WORKSPACE;
use crate::request::{Environment, HostCall, Request};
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

/// How things stood when the run paused.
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
            // They are written there, once.
            environment.files = Vec::new();
        }
        let role = |function: &Function| match function.answerer {
            Answerer::Closure(_) | Answerer::Overlapping(_) => Role::Closure,
            Answerer::Driver => Role::Declared,
            Answerer::Resumer => Role::Pausing,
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

    /// The call that it paused at, if the whole journal can be read and has that.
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
        out.each(LimitKey::ALL, |out, key| {
            out.put((key.name(), key.get(&request.limits)))
        })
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

    /// Trusts none of `bytes`, and takes no more memory for values than `max_memory`.
    pub fn from_bytes(bytes: &[u8], max_memory: u64) -> Result<Self, Error> {
        let body = envelope::open(bytes).map_err(|reason| Error::Saved { reason })?;
        let mut reader = Reader::new(body, max_memory);
        let saved = Self::read(&mut reader).filter(|_| reader.rest.is_empty());
        saved.ok_or_else(unreadable)
    }

    fn read(reader: &mut Reader) -> Option<Self> {
        let mut limits = Limits::default();
        reader.each(|reader| {
            let (name, amount): (&str, u64) = reader.take()?;
            let key = LimitKey::ALL.into_iter().find(|key| key.name() == name);
            key.map(|key| key.set(&mut limits, amount))
        })?;
        let (code, filename) = reader.take()?;
        let inputs = reader.each(|it| Some((name(it)?, it.value()?.into_snippet().ok()?)))?;
        let mut awaitable = Vec::new();
        let functions = reader.each(|reader| {
            let (name, (tag, is_awaitable)): (_, (u8, bool)) = (name(reader)?, reader.take()?);
            awaitable.extend(is_awaitable.then(|| name.clone()));
            Some((name, ROLES.iter().find(|it| it.0 == tag)?.1))
        })?;
        if functions.len() > MAX_FUNCTIONS {
            return None;
        }
        let (functions, roles) = functions.into_iter().unzip();
        let files = reader.each(|it| Some((it.take()?, it.blob()?.to_vec())))?;
        let environment = Box::new(Environment {
            files: place_files(files).ok()?,
            folders: reader.each(Reader::take)?,
            awaitable,
            seed: Some(reader.take()?),
            now: reader.take()?,
            is_recorded: true,
            is_in_session: false,
        });
        Some(Self {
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

fn name(reader: &mut Reader) -> Option<String> {
    reader
        .take()
        .filter(|name: &String| check_global(name, "").is_ok())
}

pub fn unreadable() -> Error {
    let reason = "it is damaged, or its values need more than this sandbox's max_memory".into();
    Error::Saved { reason }
}
