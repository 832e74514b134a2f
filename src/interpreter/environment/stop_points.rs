//! The places in a recorded session's run, between its questions, where a replay can be stopped.

use rustpython_vm::{PyResult, VirtualMachine};

use super::host::HostConnection;
use crate::allocator::uncounted;
use crate::interpreter::limits::stop::{self, Halt};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::request::{Notice, StopPoint};

/// How many more bytes may be printed before the run is to stop.
pub(super) fn room_after(printed: u64, connection: &HostConnection) -> Option<u64> {
    match connection.stop_at? {
        StopPoint::Output(bytes) => Some(bytes.saturating_sub(printed)),
        StopPoint::Line(_) => None,
    }
}

/// Whether each top-level statement is to be a piece of its own.
pub fn are_wanted() -> bool {
    HostConnection::current().is_some_and(|it| it.has_stop_points)
}

pub fn expect_pieces(lines: impl Iterator<Item = u32>) {
    if let Some(connection) = HostConnection::current().filter(|it| it.has_stop_points) {
        connection.lines_ahead.replace(lines.collect());
    }
}

/// Tells the caller that the snippet's next piece starts, or ends the run if that is the place.
pub fn before_piece(vm: &VirtualMachine) -> PyResult<()> {
    // The audit runs code with no caller.
    let Some(connection) = HostConnection::current() else {
        return Ok(());
    };
    let Some(line) = connection.lines_ahead.borrow_mut().pop_front() else {
        return Ok(());
    };
    if matches!(connection.stop_at, Some(StopPoint::Line(stop)) if stop <= line) {
        return Err(stop::raise(Halt::Finished, vm));
    }
    stop::check(vm)?;
    uncounted(|| connection.host.tell(Notice::Statement(line)));
    Ok(())
}
