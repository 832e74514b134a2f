//! Parses source as the embedded interpreter's Python.

use ruff_python_ast::{Mod, PythonVersion, Stmt};
use ruff_python_parser::Parsed;

pub(super) use crate::parser::TOO_DEEP;

pub(super) fn with_parsed<T: Send>(
    code: &str,
    read: impl FnOnce(&Parsed<Mod>) -> T + Send,
) -> Result<T, String> {
    crate::parser::with_parsed(code, PythonVersion::PY314, read)
}

pub(super) fn statements(parsed: &Parsed<Mod>) -> &[Stmt] {
    parsed
        .syntax()
        .as_module()
        .map_or(&[], |module| &module.body)
}
