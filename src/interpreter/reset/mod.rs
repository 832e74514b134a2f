//! Undoes a run, so that the interpreter can be reused.

pub mod barrier;
mod scopes;
mod snapshot;
#[cfg(test)]
pub mod tests;

use rustpython_vm::{Interpreter, PyResult, VirtualMachine};

use super::guards::Policy;
use super::library::{self, Library, changes, codecs};
use super::limits::collector;
use super::run::Namespace;
use super::vm::engine_local::EngineLocal;
use crate::allocator;
use crate::config::Limits;
use scopes::Scopes;
use snapshot::Snapshot;

/// The state of the library before any snippet has changed it.
#[derive(Default)]
pub struct Baseline {
    pub snapshot: Snapshot,
    scopes: Scopes,
}

impl Baseline {
    pub fn take(library: &Library, vm: &VirtualMachine) -> PyResult<Self> {
        let snapshot = Snapshot::take(library, vm)?;
        barrier::watch(snapshot.ids());
        Ok(Self {
            snapshot,
            scopes: Scopes::default(),
        })
    }

    pub fn release(&mut self) {
        *self = Self::default();
        barrier::watch(Default::default());
    }

    /// Forgets the globals and undoes all that snippets did. Returns whether that worked.
    pub fn restore(&mut self, library: &Library, interpreter: &Interpreter) -> bool {
        changes::as_if_suspended(|| self.undo_run(library, interpreter))
    }

    fn undo_run(&mut self, library: &Library, interpreter: &Interpreter) -> bool {
        Namespace::close();
        if barrier::take_was_written() {
            return false;
        }
        let mut loaded = Vec::new();
        let used = library.usage.take();
        if !used.is_empty() {
            library.mark_for_reseed();
            loaded = library.take_provisional();
            let scope = self.scopes.of(used, &self.snapshot, library);
            codecs::unregister(&interpreter.global_state);
            let restore = |vm: &VirtualMachine| {
                (
                    library::reset_settings(vm),
                    self.snapshot.restore(scope, vm),
                    codecs::register(vm),
                )
            };
            if !matches!(interpreter.enter(restore), (_, restored, Ok(())) if restored.is_complete)
            {
                return false;
            }
        }
        let is_clean = match collector::add_leftovers() || !loaded.is_empty() {
            true => self.free_leftovers(library, interpreter),
            false => true,
        };
        allocator::open_account();
        is_clean && (loaded.is_empty() || self.extend(&loaded, library, interpreter))
    }

    /// Frees what finished runs have left, and returns whether the library is intact afterwards.
    pub fn free_leftovers(&self, library: &Library, interpreter: &Interpreter) -> bool {
        let mut roots = vec![library.modules.clone().into()];
        roots.extend(Policy::current().iter().flat_map(|policy| policy.objects()));
        collector::free_leftovers(&interpreter.global_state, roots);
        // The collector cannot see into abstract classes' registries, so those were emptied too.
        interpreter.enter(|vm| self.snapshot.restore_abstract_classes(true, vm).is_some())
    }

    /// Imports `modules` while no snippet can interfere, and takes a new baseline that includes
    /// them. Returns whether that worked.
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
            let extended = Self::take(library, vm);
            library.take_provisional();
            library.usage.take();
            extended
        });
        let Ok(extended) = extended else { return false };
        *self = extended;
        collector::collect(&interpreter.global_state);
        collector::freeze(&interpreter.global_state);
        allocator::open_account();
        true
    }
}
