//! Writes or reads one file in memory for a session's caller. No Python runs.

use rustpython_vm::{PyResult, VirtualMachine};

use super::failure::{Failure, Result};
use super::{Files, send_file};
use crate::file_ops::{Errno, MAX_TRANSFER, WORKSPACE};
use crate::interpreter::environment::clock;
use crate::interpreter::environment::host::{self, HostConnection};
use crate::interpreter::limits::{self, memory};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::request::{EnvironmentQuestion, EnvironmentReply, Transfer};
use crate::value::Value;

/// Gives the value that the run ends with, as [`Transfer`] describes it.
pub fn perform(transfer: &Transfer, vm: &VirtualMachine) -> PyResult<Value> {
    let done = match transfer {
        Transfer::Write { path, size } => write(path, *size, vm),
        Transfer::Read { path } => read(path, vm),
    };
    match done {
        Ok(()) => Ok(Value::None),
        Err(Failure::System(errno)) => Ok((errno as usize).into()),
        Err(failure) => Err(failure.into_exception(&[], vm)),
    }
}

/// The bytes come in pieces, once it is known that they fit. So a file that is too large cannot
/// cost the session its worker.
fn write(path: &str, size: u64, vm: &VirtualMachine) -> Result<()> {
    // Room for the pieces on their way, and for a snippet to run afterwards.
    let spare = limits::current().max_memory / 8;
    let mut bytes = Vec::new();
    if !memory::fits(size.saturating_add(spare)) || bytes.try_reserve_exact(size as usize).is_err()
    {
        return Err(Errno::NoSpace.into());
    }
    let question = || EnvironmentQuestion::Stdin(MAX_TRANSFER.min(spare as usize / 8 + 1));
    while (bytes.len() as u64) < size {
        let pick = |reply| match reply {
            EnvironmentReply::Stdin(piece) if !piece.is_empty() => Some(piece),
            _ => None,
        };
        bytes.extend_from_slice(&host::ask(question, pick, vm)?);
    }
    let (files, now) = (Files::get(vm)?, clock::read(vm)?.wall);
    Ok(files.memory.borrow_mut().replace_file(path, bytes, now)?)
}

/// It must leave no trace, so it does not make the file system, which reads the clock.
fn read(path: &str, vm: &VirtualMachine) -> Result<()> {
    let files = Files::current().ok_or(Errno::NotFound)?;
    let (memory, connection) = (files.memory.borrow(), HostConnection::of(vm)?);
    let name = path.strip_prefix(WORKSPACE).unwrap_or(path);
    let name = name.trim_start_matches('/');
    send_file(name, memory.whole_file(path)?, &*connection.host);
    Ok(())
}
