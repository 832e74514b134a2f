//! Keeps a program's bytecode across a reset, so that each of its tests need not compile it.

use rustpython_vm::builtins::PyCode;
use rustpython_vm::compiler::CodeObject;
use rustpython_vm::{PyRef, VirtualMachine};

use super::Source;
use crate::interpreter::environment::host::HostConnection;
use crate::interpreter::vm::engine_local::{EngineLocal, engine_local};

/// What is kept counts toward no later run's memory, so it must be small.
const MAX_TEXT: usize = 64 << 10;

/// Bytecode holds no Python object, so no run can leave anything in it.
pub struct Repeated {
    pub source: Source,
    pub pieces: Vec<CodeObject>,
}

engine_local!(Repeated);

impl Repeated {
    /// Whether the current run's caller will send this text again.
    pub fn is_wanted(text: &str) -> bool {
        text.len() <= MAX_TEXT && HostConnection::current().is_some_and(|it| it.is_repeated)
    }

    /// New code objects for the text, if it is the one that was kept. Any other is forgotten.
    pub fn find(
        text: &str,
        path: &str,
        vm: &VirtualMachine,
    ) -> Option<(Source, Vec<PyRef<PyCode>>)> {
        let kept = Self::current()?;
        let is_same = kept.source.text == text && kept.source.path == path;
        if !is_same || !Self::is_wanted(text) {
            Self::uninstall();
        }
        let new = |piece: &CodeObject| PyCode::new_ref_from_bytecode(vm, piece.clone());
        is_same.then(|| (kept.source.clone(), kept.pieces.iter().map(new).collect()))
    }
}
