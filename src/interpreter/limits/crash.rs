//! Keeps a panic inside RustPython from reaching the host program.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::stop;
use crate::request::Ending;

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    static MESSAGE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `work`, and returns the message of a panic in it instead of printing it.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    install_hook();
    let was_catching = IS_CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    result.map_err(|_| MESSAGE.take().unwrap_or_else(|| "no message".to_owned()))
}

fn install_hook() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_CATCHING.get() {
                return previous(info);
            }
            let message = info.payload_as_str().unwrap_or("no message").to_owned();
            // A second panic, in a `__del__` that the unwinding runs, would abort the process.
            if let Some(first) = MESSAGE.replace(Some(message)) {
                stop::abandon(Ending::Crashed(format!(
                    "the interpreter panicked: {first}"
                )));
            }
            stop::halt(stop::Halt::Interrupted);
        }));
    });
}
