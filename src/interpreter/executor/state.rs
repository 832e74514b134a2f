//! All that the executor keeps for one run or session: its translations and its caches.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use rustpython_vm::builtins::{PyCode, PyDictRef, PyFunction};
use rustpython_vm::bytecode::CodeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyRef};

use super::classes::ClassCache;
use super::program::address_map::AddressMap;
use super::program::body::Body;
use super::program::builtin_registry::BuiltinRegistry;
use super::program::globals::GlobalCache;
use super::program::instances::InstanceCache;
use super::program::retained::RetainedFunctions;
use super::restricted_vm::{Caches, RestrictedVm};
use super::translate::analysis::{Analysis, is_self_contained};
use super::translate::{TranslationContext, translate};

use crate::interpreter::guards::is_evaluated;
use crate::interpreter::vm::engine_local::engine_local;
use crate::interpreter::vm::ownership::Part;

/// Identifies a fallback function: the opcode, its argument, its name's address, and a bit for each
/// null among its inputs.
pub type FallbackKey = (u8, u32, usize, u64);
/// `None` for code that stays with RustPython.
type Translation = Option<Rc<Body>>;

pub struct ExecutorState {
    pub globals: GlobalCache,
    pub instances: InstanceCache,
    pub retained: RetainedFunctions,
    pub registry: BuiltinRegistry,
    pub classes: ClassCache,
    /// False from the first snippet that needs a real frame for every call.
    pub is_enabled: Cell<bool>,
    /// The snippet uses `is` or `id`, so two copies of an unboxed number must not become two
    /// objects.
    pub keeps_identity: Cell<bool>,
    /// How many calls under way have no real frame. They count toward the recursion limit.
    pub frameless_calls: Cell<isize>,
    /// The address of the placeholder frame that was pushed last.
    pub innermost_placeholder: Cell<usize>,
    /// Counts checkpoints. Each time it wraps around, the checkpoint is a thorough one.
    pub ticks: Cell<u8>,
    /// The functions in which RustPython runs one instruction for the executor.
    pub fallback_functions: RefCell<HashMap<FallbackKey, PyRef<PyFunction>>>,
    /// The generator function that makes wrappers: see `run/generator_wrappers.rs`.
    pub wrapper_function: OnceCell<PyRef<PyFunction>>,
    /// For tests: each code object that was offered for translation, by name.
    #[cfg(test)]
    pub translated: RefCell<Vec<(&'static str, Translation)>>,
    /// By the code's address. An entry holds its code, so that the address is not reused.
    by_code: RefCell<AddressMap<(PyRef<PyCode>, Translation)>>,
    /// The size of `by_code` at which dead code is next dropped.
    next_purge: Cell<usize>,
    /// A small cache in front of `by_code`, by the function's version. RustPython changes a
    /// function's version with its code, and no two functions share one. Zero is no version.
    by_version: [RefCell<(u32, Translation)>; 64],
}

engine_local!(ExecutorState);

impl Caches for ExecutorState {
    #[inline]
    fn write_back(&self, vm: RestrictedVm<'_>) {
        vm.set_frameless_calls(self.frameless_calls.get());
        self.globals.write_back(vm);
        self.instances.write_back(vm);
    }
}

impl ExecutorState {
    pub fn new(globals: PyDictRef, builtins: PyDictRef) -> Self {
        Self {
            globals: GlobalCache::new(globals, builtins),
            instances: InstanceCache::default(),
            retained: RetainedFunctions::default(),
            registry: BuiltinRegistry::default(),
            classes: ClassCache::default(),
            is_enabled: Cell::new(true),
            keeps_identity: Cell::default(),
            frameless_calls: Cell::default(),
            innermost_placeholder: Cell::default(),
            ticks: Cell::default(),
            fallback_functions: RefCell::default(),
            wrapper_function: OnceCell::new(),
            #[cfg(test)]
            translated: RefCell::default(),
            by_code: RefCell::default(),
            next_purge: Cell::default(),
            by_version: [const { RefCell::new((0, None)) }; _],
        }
    }

    /// Turns off, for the rest of the session, each optimisation that the snippet could observe.
    pub fn restrict_for(&self, analysis: &Analysis) {
        self.is_enabled.update(|is_enabled| {
            is_enabled && !analysis.leaks_variable_reader() && !analysis.reads_the_stack
        });
        self.keeps_identity
            .update(|keeps| keeps || analysis.tests_identity);
        self.globals
            .is_exposed
            .update(|is_exposed| is_exposed || analysis.reaches_globals);
        self.retained
            .are_lifetimes_observed
            .update(|are_lifetimes_observed| are_lifetimes_observed || analysis.observes_lifetimes);
        self.forget_functions();
    }

    #[inline(always)]
    pub fn has_room_for_a_call(&self, vm: RestrictedVm<'_>) -> bool {
        vm.has_room_for_a_call(self.frameless_calls.get())
    }

    /// The function's translation. `None` leaves the function to RustPython.
    #[inline(always)]
    pub fn body_of(&self, function: &Py<PyFunction>, vm: RestrictedVm<'_>) -> Translation {
        let version = function.func_version();
        match &*self.by_version[version as usize % self.by_version.len()].borrow() {
            (known, body) if *known == version => return body.clone().filter(|_| version != 0),
            _ => {}
        }
        self.look_up_body(function, vm)
    }

    #[inline(never)]
    fn look_up_body(&self, function: &Py<PyFunction>, vm: RestrictedVm<'_>) -> Translation {
        let body = self.find_body(function.as_object(), vm);
        let version = function.get_version_for_current_state();
        self.by_version[version as usize % self.by_version.len()].replace((version, body.clone()));
        body
    }

    /// Translates only a snippet's functions. The standard library's need real frames for the
    /// guards, and only the snippet's own globals are cached.
    fn find_body(&self, function: &PyObject, vm: RestrictedVm<'_>) -> Translation {
        let builtins = vm
            .part_of(function, Part::Builtins)
            .filter(|_| self.is_enabled.get())?;
        let has_snippet_scope = builtins.is(&self.globals.builtins)
            && vm.part_of(function, Part::Globals)?.is(&self.globals.dict);
        if !has_snippet_scope && vm.is_real_builtins(&builtins) {
            return None;
        }
        let code = vm
            .part_of(function, Part::Code)?
            .downcast::<PyCode>()
            .ok()?;
        code.flags
            .contains(CodeFlags::OPTIMIZED | CodeFlags::NEWLOCALS)
            .then_some(())?;
        // Evaluated code that uses no global, such as the methods that `dataclass` writes.
        let is_generated = || {
            is_evaluated(&code) && is_self_contained(&code) && !vm.has_foreign_builtins(function)
        };
        (has_snippet_scope || is_generated()).then(|| self.translation(&code, vm))?
    }

    /// The translation of a function's code, which is made on first use.
    #[inline]
    pub fn translation(&self, code: &Py<PyCode>, vm: RestrictedVm<'_>) -> Translation {
        if let Some((_, body)) = self.by_code.borrow().get(&code.get_id()) {
            return body.clone();
        }
        self.add_translation(code, vm)
    }

    #[cold]
    fn add_translation(&self, code: &Py<PyCode>, vm: RestrictedVm<'_>) -> Translation {
        self.purge_if_due();
        // Code from `eval` or `exec` was not there when the snippet was analysed.
        if is_evaluated(code) {
            self.restrict_for(&Analysis::of([code]));
        }
        let body = self.translate(code, vm);
        self.by_code
            .borrow_mut()
            .insert(code.get_id(), (code.to_owned(), body.clone()));
        body
    }

    /// Translates without remembering the result, as suits module-level code, which runs once.
    pub fn translate(&self, code: &Py<PyCode>, vm: RestrictedVm<'_>) -> Translation {
        let context = TranslationContext {
            globals: &self.globals,
            keeps_identity: self.keeps_identity.get(),
            translate_inner: &|inner| self.translation(inner, vm).is_some(),
            vm: vm.write_back(self),
        };
        let body = translate(code, context).map(Rc::new);
        #[cfg(test)]
        self.translated
            .borrow_mut()
            .push((code.obj_name.as_str(), body.clone()));
        body
    }

    /// Drops the code that nothing else refers to. A session, or `eval` in a loop, would otherwise
    /// pile it up without bound.
    fn purge_if_due(&self) {
        const FEW: usize = 64;
        if self.by_code.borrow().len() < self.next_purge.get().max(FEW) {
            return;
        }
        self.forget_functions();
        let is_dead = |_: &usize, (code, body): &mut (PyRef<PyCode>, Translation)| {
            code.as_object().strong_count() == 1 + usize::from(body.is_some())
        };
        let dead: Vec<_> = self.by_code.borrow_mut().extract_if(is_dead).collect();
        drop(dead);
        self.next_purge.set(2 * self.by_code.borrow().len());
    }

    fn forget_functions(&self) {
        self.by_version.iter().for_each(|known| drop(known.take()));
    }
}
