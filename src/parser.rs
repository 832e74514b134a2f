//! Parses source that may be hostile.

use std::thread;

use ruff_python_ast::{Mod, PythonVersion};
use ruff_python_parser::{Mode, ParseOptions, Parsed, parse_unchecked};

use crate::nesting::could_nest_too_deeply;

/// Enough to build and to drop any tree that `could_nest_too_deeply` lets through.
const STACK_SIZE: usize = 128 << 20;

pub(crate) const TOO_DEEP: &str = "the code is nested too deeply";

/// Calls `read` with the tree and its errors, or says why the code could not be parsed at all.
pub(crate) fn with_parsed<T: Send>(
    code: &str,
    version: PythonVersion,
    read: impl FnOnce(&Parsed<Mod>) -> T + Send,
) -> Result<T, String> {
    let parse = || {
        if u32::try_from(code.len()).is_err() || could_nest_too_deeply(code) {
            return Err(TOO_DEEP.to_owned());
        }
        let options = ParseOptions::from(Mode::Module).with_target_version(version);
        Ok(read(&parse_unchecked(code, options)))
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn_scoped(scope, parse);
        let reason = match thread.map(|thread| thread.join()) {
            Ok(Ok(result)) => return result,
            Ok(Err(_)) => "the parser failed".to_owned(),
            Err(error) => error.to_string(),
        };
        Err(format!("the code could not be read: {reason}"))
    })
}
