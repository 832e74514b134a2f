//! Ctrl-C.

use std::sync::{Mutex, Once, PoisonError};

use snipbox::CancelHandle;

use super::failure::Exit;

static CURRENT: Mutex<Option<CancelHandle>> = Mutex::new(None);

/// A handle that the next Ctrl-C cancels, in place of any earlier one. A second Ctrl-C exits.
pub fn on_ctrl_c() -> CancelHandle {
    static INSTALL: Once = Once::new();
    let handle = CancelHandle::new();
    replace_current(Some(handle.clone()));
    INSTALL.call_once(|| {
        // Without a handler, Ctrl-C still ends the process.
        let _ = ctrlc::set_handler(|| match replace_current(None) {
            Some(handle) => handle.cancel(),
            None => std::process::exit(Exit::Cancelled as i32),
        });
    });
    handle
}

fn replace_current(handle: Option<CancelHandle>) -> Option<CancelHandle> {
    let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
    std::mem::replace(&mut current, handle)
}
