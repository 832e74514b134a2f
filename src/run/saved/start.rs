//! What a saved run starts with, in two parts: its settings, which a session's turns mostly share,
//! and its snippet.

use crate::file_ops::WORKSPACE;
use crate::request::{Request, Transfer};
use crate::run::functions::{Function, Handler};
use crate::run::names::check_global;
use crate::value::codec::{DecodeError, Reader, Result, Writer};
use crate::workspace::place_files;

/// Functions are looked up one by one, so forged bytes must not bring millions.
const MAX_FUNCTIONS: usize = 10_000;

#[derive(Default)]
pub struct Start {
    pub request: Request,
    /// Who answers each of the request's functions.
    pub roles: Vec<Role>,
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

impl Start {
    pub fn new<'f, 'c: 'f>(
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
        let roles = functions.map(role).collect();
        Self { request, roles }
    }

    pub fn functions(&self) -> impl ExactSizeIterator<Item = (&String, Role)> {
        let names = self.request.functions.iter();
        names.zip(self.roles.iter().copied())
    }

    pub fn pauses_at(&self, name: &str) -> bool {
        self.functions()
            .any(|(other, role)| role == Role::Pausing && other == name)
    }

    pub(super) fn put_settings(&self, out: &mut Writer) {
        let (request, environment) = (&self.request, &self.request.environment);
        out.limits(&request.limits)
            .each(self.functions(), |out, (name, role)| {
                let tag = ROLES.iter().find(|it| it.1 == role).map_or(0, |it| it.0);
                out.put((name, tag, environment.awaitable.contains(name)))
            })
            .put(request.own_functions.len())
            .each(&environment.folders, Writer::put);
    }

    pub(super) fn take_settings(reader: &mut Reader) -> Result<Self> {
        let mut start = Self::default();
        start.request.limits = reader.limits()?;
        start.take_functions(reader)?;
        let request = &mut start.request;
        // The run's own functions come first.
        let own = request.functions.get(..reader.take()?);
        request.own_functions = own.ok_or(DecodeError::Malformed)?.to_vec();
        request.environment.folders = reader.each(Reader::take)?;
        request.environment.is_recorded = true;
        Ok(start)
    }

    pub(super) fn put_snippet(&self, out: &mut Writer) {
        let (request, environment) = (&self.request, &self.request.environment);
        let written = match &request.transfer {
            Some(Transfer::Write { path, size }) => Some((path, size)),
            Some(Transfer::Read { .. }) | None => None,
        };
        out.put((&request.code, &request.filename))
            .named_values(&request.inputs)
            .each(&environment.files, |out, (path, bytes)| {
                out.put(path).blob(bytes)
            })
            .put((environment.seed, environment.now, written));
    }

    pub(super) fn take_snippet(&mut self, reader: &mut Reader) -> Result<()> {
        self.take_code_and_inputs(reader)?;
        self.take_files(reader)?;
        let environment = &mut self.request.environment;
        (environment.seed, environment.now) = reader.take()?;
        if let Some((path, size)) = reader.take()? {
            let placed = place_files(vec![(path, Vec::new())])
                .ok()
                .and_then(|mut it| it.pop());
            let (path, _) = placed.ok_or(DecodeError::Malformed)?;
            self.request.transfer = Some(Transfer::Write { path, size });
        }
        self.check_inputs()
    }

    pub(super) fn take_code_and_inputs(&mut self, reader: &mut Reader) -> Result<()> {
        (self.request.code, self.request.filename) = reader.take()?;
        self.request.inputs = reader.each(|it| Ok((global_name(it)?, it.value()?)))?;
        Ok(())
    }

    pub(super) fn check_inputs(&mut self) -> Result<()> {
        for (_, input) in &mut self.request.inputs {
            let checked = std::mem::take(input).checked_as_input();
            *input = checked.map_err(|_| DecodeError::Malformed)?;
        }
        Ok(())
    }

    pub(super) fn take_functions(&mut self, reader: &mut Reader) -> Result<()> {
        let awaitable = &mut self.request.environment.awaitable;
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
        (self.request.functions, self.roles) = functions.into_iter().unzip();
        Ok(())
    }

    pub(super) fn take_files(&mut self, reader: &mut Reader) -> Result<()> {
        let files = reader.each(|it| Ok((it.take()?, it.blob()?.to_vec())))?;
        self.request.environment.files = place_files(files).map_err(|_| DecodeError::Malformed)?;
        Ok(())
    }
}

fn global_name(reader: &mut Reader) -> Result<String> {
    let name: String = reader.take()?;
    check_global(&name, "").map_err(|_| DecodeError::Malformed)?;
    Ok(name)
}
