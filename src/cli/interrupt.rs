//! Ctrl-C, SIGTERM and SIGHUP, and the sandbox that must be cleaned up however a command ends.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use snipbox::{CancelHandle, Error, Isolation, Sandbox, SandboxBuilder};

use super::failure::Exit;
use super::terminal;

static CURRENT: Mutex<Option<CancelHandle>> = Mutex::new(None);
static OPEN: Mutex<Option<Sandbox>> = Mutex::new(None);
static BEFORE_EXIT: Mutex<Option<Box<dyn FnOnce() + Send>>> = Mutex::new(None);
static ON_TERMINATION: Mutex<Option<CancelHandle>> = Mutex::new(None);
static TERMINATED: AtomicBool = AtomicBool::new(false);

/// A handle that the next Ctrl-C cancels, in place of any earlier one. A second Ctrl-C exits.
///
/// SIGTERM and SIGHUP do the same, but the command must then end: see [`is_terminated`].
pub fn on_ctrl_c() -> CancelHandle {
    static INSTALL: Once = Once::new();
    let handle = CancelHandle::new();
    *lock(&CURRENT) = Some(handle.clone());
    INSTALL.call_once(|| {
        // Without their handlers, the signals still end the process.
        let _ = ctrlc::set_handler(cancel_or_exit);
        #[cfg(unix)]
        let _ = watch_for_termination();
    });
    if is_terminated() {
        handle.cancel();
    }
    handle
}

/// A handle that SIGTERM and SIGHUP cancel from now on, in place of ending the command. It may then
/// take as long as it needs. Call [`on_ctrl_c`] first.
pub fn on_termination() -> CancelHandle {
    lock(&ON_TERMINATION).insert(CancelHandle::new()).clone()
}

pub async fn cancelled(handle: &CancelHandle) {
    while !handle.is_cancelled() {
        tokio::time::sleep(std::time::Duration::from_millis(250)).await;
    }
}

/// With nothing left to cancel, the next Ctrl-C exits.
pub fn nothing_runs() {
    *lock(&CURRENT) = None;
}

/// Calls `hook` if a signal makes the process exit, since no destructor runs then.
#[cfg(unix)]
pub fn before_exit(hook: impl FnOnce() + Send + 'static) {
    *lock(&BEFORE_EXIT) = Some(Box::new(hook));
}

/// Whether SIGTERM or SIGHUP came.
pub fn is_terminated() -> bool {
    TERMINATED.load(Ordering::SeqCst)
}

#[cfg(unix)]
fn watch_for_termination() -> std::io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGTERM};

    /// How long a command has to end by itself. It may be held up by a reader or a download.
    const GRACE: std::time::Duration = std::time::Duration::from_secs(3);

    let ignored = ignored_signals();
    let wanted = [SIGTERM, SIGHUP]
        .into_iter()
        .filter(|signal| ignored >> (signal - 1) & 1 == 0);
    let mut signals = signal_hook::iterator::Signals::new(wanted)?;
    let watch = move || {
        // Only the first counts: `timeout` and a closing terminal both send theirs twice.
        signals.forever().next();
        if let Some(handle) = &*lock(&ON_TERMINATION) {
            return handle.cancel();
        }
        TERMINATED.store(true, Ordering::SeqCst);
        cancel_or_exit();
        std::thread::sleep(GRACE);
        exit_now()
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// A bit for each signal that was inherited as ignored, as under `nohup`. Zero outside Linux.
#[cfg(unix)]
fn ignored_signals() -> u128 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok())
        .unwrap_or(0)
}

fn cancel_or_exit() {
    let current = lock(&CURRENT).take();
    match current {
        Some(handle) => handle.cancel(),
        None => exit_now(),
    }
}

fn exit_now() -> ! {
    if let Some(hook) = lock(&BEFORE_EXIT).take() {
        hook();
    }
    clean_up();
    std::process::exit(Exit::Cancelled as i32)
}

fn clean_up() {
    // Held throughout, so that an exit on a signal waits for a clean-up that is under way.
    let mut open = lock(&OPEN);
    if let Some(Err(error)) = open.take().map(|sandbox| sandbox.cleanup()) {
        terminal::warning(&error.to_string());
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A command's one sandbox. Its temporary workspace goes with this value, or on a signal's exit.
pub struct OpenSandbox(Sandbox);

impl OpenSandbox {
    /// Call [`on_ctrl_c`] first, so that no signal falls between creating and registering the workspace.
    pub fn build(builder: SandboxBuilder) -> Result<Self, Error> {
        let sandbox = builder.build()?;
        *lock(&OPEN) = Some(sandbox.clone());
        Ok(Self(sandbox))
    }
}

impl Deref for OpenSandbox {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Drop for OpenSandbox {
    fn drop(&mut self) {
        clean_up();
        if self.isolation() == Isolation::InProcess {
            // The process is about to exit, which is quicker than tearing an interpreter down.
            std::mem::forget(self.0.clone());
        }
    }
}
