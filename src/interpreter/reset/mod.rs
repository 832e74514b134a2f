//! Undoes a run, so that the interpreter can stay warm.

mod snapshot;

use rustpython_vm::{Interpreter, PyResult, VirtualMachine};

use super::library::{self, Library, codecs};
use super::limits::collector;
use super::run::Namespace;
use crate::allocator;
use crate::allowlist::Limits;
use snapshot::Snapshot;

/// The library as no snippet has touched it.
#[derive(Default)]
pub struct Baseline {
    pub snapshot: Snapshot,
}

impl Baseline {
    pub fn take(library: &Library, vm: &VirtualMachine) -> PyResult<Self> {
        Snapshot::take(library, vm).map(|snapshot| Self { snapshot })
    }

    /// Forgets the globals and undoes all that snippets did. Says whether that worked.
    pub fn restore(&mut self, library: &Library, interpreter: &Interpreter) -> bool {
        Namespace::close();
        let mut is_clean = true;
        if library.take_touched() {
            library::reset_settings(&interpreter.global_state);
            let loaded = library.take_provisional();
            is_clean = interpreter.enter(|vm| self.snapshot.restore(vm)).is_whole;
            library.mark_stale();
            if is_clean && !loaded.is_empty() {
                is_clean = interpreter.enter(|vm| codecs::forget(vm).is_ok());
                collector::collect_leftovers(&interpreter.global_state);
                is_clean &= self.extend(&loaded, library, interpreter);
            }
        }
        collector::collect_between_runs(&interpreter.global_state);
        is_clean
    }

    /// Imports `modules` while no snippet can interfere, and keeps them. Says whether that worked.
    pub fn extend(
        &mut self,
        modules: &[String],
        library: &Library,
        interpreter: &Interpreter,
    ) -> bool {
        let extended = interpreter.enter(|vm| {
            vm.recursion_limit
                .set(Limits::default().max_recursion as usize);
            for name in modules {
                library.load(name, vm)?;
            }
            library.take_provisional();
            library.take_touched();
            Self::take(library, vm)
        });
        let Ok(extended) = extended else { return false };
        *self = extended;
        collector::collect(&interpreter.global_state);
        interpreter.global_state.gc.freeze();
        allocator::open_account();
        true
    }
}
