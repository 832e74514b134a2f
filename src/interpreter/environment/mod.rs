//! A snippet's environment: streams, files, the clock, randomness and the connection to the host.

pub mod addresses;
pub mod c_locale;
pub mod clock;
pub mod files;
pub mod host;
pub mod local_time;
pub mod random;
pub mod stop_points;
pub mod streams;

use std::cell::Cell;
use std::rc::Rc;

use rustpython_vm::builtins::PyDict;
use rustpython_vm::{Py, PyResult, VirtualMachine};

use super::limits::spared;
use super::vm::custom_types::define;
use super::vm::engine_local::EngineLocal;
use crate::request::Environment;
use files::Files;
use host::{Host, HostConnection, Rights};

thread_local! {
    static IS_IN_SESSION: Cell<bool> = const { Cell::new(false) };
}

/// Whether a session's run came before the next one. If not, a fork's warm-up may have.
pub fn is_in_session() -> bool {
    IS_IN_SESSION.get()
}

/// Adds the native functions that the library is built on.
pub fn define_natives(natives: &Py<PyDict>, vm: &VirtualMachine) -> PyResult<()> {
    define! { vm, natives:
        "sleep" => clock::sleep,
        "spare_on_stop" => spared::add,
        "start_time" => clock::start_time,
        "urandom" => random::urandom,
    }
    files::natives::define(natives, vm)
}

/// Sets up the environment for a run.
pub fn begin(host: Rc<dyn Host>, environment: &Environment, rights: Rights) {
    HostConnection::new(host, environment, rights).install();
    environment.seed.inspect(|seed| random::seed(*seed));
    if !IS_IN_SESSION.replace(environment.is_in_session) {
        clock::note_start();
    }
    environment.now.inspect(|now| clock::start_at(*now));
    if environment.is_recorded {
        addresses::hide();
    }
    Files::current().inspect(|files| files.reopen_standard_streams());
}

/// Sends the host the files that the run changed, and disconnects from it.
pub fn end() {
    if let (Some(connection), Some(files)) = (HostConnection::uninstall(), Files::current()) {
        files.send_changes(&*connection.host);
    }
}

/// Forgets what the runs of one session have shared.
pub fn reset() {
    Files::uninstall();
    spared::forget_all();
    IS_IN_SESSION.set(false);
    addresses::show_real();
    random::unseed();
    clock::use_real_time();
}
