//! Process isolation on Linux. `caller` runs in the user's process, `child` in those that it
//! starts.
//!
//! 1. The caller starts a *template* by exec, with a control socket as its stdin, and sends it a
//!    `Setup`. The template answers with its version and protocol, and boots the interpreter.
//! 2. To request a *fork*, the caller sends the template a socket and a pipe. The fork reads the
//!    caller's messages from the socket, which is also its stderr, and writes its own to the pipe.
//!    Nothing of a run passes through the template, so no later fork can find it in memory.
//! 3. The fork confines itself and says hello with its process id, or else why it could not.
//! 4. A fork that is to serve another run is told to reset, and says hello again when it has.
//!
//! Forks are children of the caller, not of the template. So the caller kills and reaps them
//! itself, and a run outlives the death of its template.

mod caller;
mod child;
mod protocol;

pub(crate) use caller::ProcessBackend;
pub(super) use caller::set_default_worker;

pub(super) fn serve_if_worker() {
    let has_argument = || std::env::args_os().any(|it| it == protocol::TEMPLATE_ARGUMENT);
    if protocol::started_as_template() && has_argument() {
        child::run_template();
    }
    caller::use_this_program_as_worker();
}
