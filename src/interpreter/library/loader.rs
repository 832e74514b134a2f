//! Loads library modules. It replaces `importlib`, whose `sys.modules` any library function can be
//! talked into reading: our table of real modules is out of Python's reach.

use std::cell::{Cell, RefCell};

use rustpython_vm::builtins::{PyCode, PyDictRef, PyModule, PyModuleDef, PyType};
use rustpython_vm::compiler::Mode;
use rustpython_vm::function::IntoFuncArgs;
use rustpython_vm::scope::Scope;
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::usage::ModuleUsage;
use super::{changes, native_modules, python_files, shared_generator};
use crate::allocator;
use crate::interpreter::environment::{clock, random};
use crate::interpreter::limits::stop;
use crate::interpreter::vm::engine_local::{EngineLocal, engine_local};
use crate::interpreter::vm::{code, modules, ownership, type_lock};

/// Applies the overrides to a native module that has just been created, and to its types.
pub type ApplyOverrides = fn(&Py<PyModule>, &VirtualMachine) -> PyResult<()>;

/// Gives the handle that Python code holds in place of the real module of this name.
pub type HandleOf = fn(&str, PyObjectRef, &VirtualMachine) -> PyResult;
/// Gives the snippet's view of a module, if the allowlist opens it.
pub type FindView = fn(&str, &VirtualMachine) -> PyResult<Option<PyObjectRef>>;

pub struct Library {
    /// The real modules, by name. Python code holds only their handles.
    pub modules: PyDictRef,
    /// The builtins as RustPython made them, before the guards replaced any.
    pub native_builtins: PyDictRef,
    /// The functions of `_snipbox` without the wrappers that check their callers.
    pub unchecked_natives: PyDictRef,
    pub find_view: Cell<Option<FindView>>,
    apply_overrides: ApplyOverrides,
    handle_of: HandleOf,
    /// Modules loaded since the snapshot. A snippet may have interfered with their loading, so the
    /// reset loads them again.
    provisional: RefCell<Vec<String>>,
    pub usage: ModuleUsage,
    /// Whether the generator behind `random`'s functions still has an earlier run's state.
    needs_reseed: Cell<bool>,
    is_making_native: Cell<bool>,
}

engine_local!(Library);

impl Library {
    pub(super) fn new(
        apply_overrides: ApplyOverrides,
        handle_of: HandleOf,
        vm: &VirtualMachine,
    ) -> Self {
        Self {
            modules: vm.ctx.new_dict(),
            native_builtins: vm.ctx.new_dict(),
            unchecked_natives: vm.ctx.new_dict(),
            find_view: Cell::default(),
            apply_overrides,
            handle_of,
            provisional: RefCell::default(),
            usage: ModuleUsage::default(),
            needs_reseed: Cell::new(true),
            is_making_native: Cell::new(false),
        }
    }

    pub fn take_provisional(&self) -> Vec<String> {
        self.provisional.take()
    }

    pub fn mark_for_reseed(&self) {
        self.needs_reseed.set(true);
    }

    pub fn is_loading(&self) -> bool {
        self.usage.is_loading()
    }

    pub fn is_making_native_module(&self) -> bool {
        self.is_making_native.get()
    }

    pub fn clear(&self) {
        for module in self.modules.values_vec() {
            module.dict().inspect(|members| members.clear());
        }
        self.modules.clear();
        self.native_builtins.clear();
        self.unchecked_natives.clear();
    }

    pub fn exists(&self, module: &str, vm: &VirtualMachine) -> bool {
        native_modules::is_native(module)
            || python_files::alias(module).is_some()
            || python_files::stand_in(module).is_some()
            || vm.state.frozen.contains_key(module)
    }

    pub fn has_member(&self, module: &str, name: &str, vm: &VirtualMachine) -> bool {
        let members = self.load(module, vm).ok().and_then(|module| module.dict());
        members.is_some_and(|members| members.contains_key(name, vm))
    }

    pub fn load(&self, name: &str, vm: &VirtualMachine) -> PyResult {
        self.usage.record(name);
        let module = self.find_or_create(name, vm)?;
        if self.needs_reseed.get() && shared_generator::is_used_by(name) && !self.is_loading() {
            self.needs_reseed
                .set(!shared_generator::reseed(&self.modules, vm)?);
        }
        Ok(module)
    }

    /// Seeds the generator behind `random`'s functions now, or else when it is first used.
    pub fn reseed(&self, vm: &VirtualMachine) -> PyResult<()> {
        self.needs_reseed
            .set(!shared_generator::reseed(&self.modules, vm)?);
        Ok(())
    }

    fn find_or_create(&self, name: &str, vm: &VirtualMachine) -> PyResult {
        if let Some(module) = self.modules.get_item_opt(name, vm)? {
            return Ok(module);
        }
        let parent = name
            .rsplit_once('.')
            .map(|(parent, child)| self.load(parent, vm).map(|parent| (parent, child)))
            .transpose()?;
        if let Some(module) = self.modules.get_item_opt(name, vm)? {
            return Ok(module);
        }
        // The frames of a loading module do not count toward the snippet's recursion limit.
        let recursion_limit = vm.recursion_limit.replace(
            vm.recursion_limit
                .get()
                .max(vm.current_recursion_depth() + LOADING_DEPTH),
        );
        // List the module in the order in which loading started: some import cycles work from one
        // end only, and the reset reloads in this order.
        let place = self.provisional.borrow().len();
        let create = || random::outside_run(|| clock::outside_run(|| self.create(name, vm)));
        let load = || changes::suspend_during(|| self.usage.while_loading(name, create), vm);
        // A package that is stopped half way cannot be loaded again beside its submodules.
        let loaded = stop::sheltered(load);
        vm.recursion_limit.set(recursion_limit);
        let module = loaded.inspect_err(|_| {
            // Drop the half-loaded module, which may lack its patch.
            drop(self.modules.pop_item(name, vm));
            if let Some((parent, child)) = &parent {
                drop(parent.del_attr(vm.ctx.intern_str(*child), vm));
            }
        })?;
        self.provisional.borrow_mut().insert(place, name.to_owned());
        if let Some((parent, child)) = parent {
            let handle = (self.handle_of)(name, module.clone(), vm)?;
            parent.set_attr(vm.ctx.intern_str(child), handle, vm)?;
        }
        Ok(module)
    }

    /// The members of `_snipbox`: native functions for our own Python files, which
    /// `python/_snipbox.pyi` describes. Each part of the interpreter adds its own.
    pub fn snipbox_natives(&self, vm: &VirtualMachine) -> PyResult<PyDictRef> {
        const NAME: &str = "_snipbox";
        if let Some(members) = self
            .modules
            .get_item_opt(NAME, vm)?
            .and_then(|module| module.dict())
        {
            return Ok(members);
        }
        let members = vm.ctx.new_dict();
        self.add_module(NAME, modules::new(NAME, members.clone(), vm)?, vm)?;
        Ok(members)
    }

    /// Calls a function of one of our own Python files.
    pub fn call(
        module: &str,
        function: &'static str,
        arguments: impl IntoFuncArgs,
        vm: &VirtualMachine,
    ) -> PyResult {
        Self::of(vm)?
            .load(module, vm)?
            .get_attr(function, vm)?
            .call(arguments, vm)
    }

    /// Adds a module that already exists, after removing what reaches the host.
    pub fn add_module(&self, name: &str, module: PyObjectRef, vm: &VirtualMachine) -> PyResult<()> {
        if let Some(members) = module.dict() {
            native_modules::strip(name, &members, vm)?;
            if native_modules::is_native(name) || name == "builtins" || name == "sys" {
                // Native code keeps such classes for the whole process.
                for class in members
                    .values_vec()
                    .iter()
                    .filter_map(|member| member.downcast_ref::<PyType>())
                {
                    class.slots().flags.insert(PyTypeFlags::IMMUTABLETYPE);
                }
            }
        }
        self.modules.set_item(name, module, vm)
    }

    fn create(&self, name: &str, vm: &VirtualMachine) -> PyResult {
        let module: PyObjectRef = if let Some(target) = python_files::alias(name) {
            let module = self.load(target, vm)?;
            self.modules.set_item(name, module.clone(), vm)?;
            module
        } else if let Some(source) = python_files::stand_in(name) {
            self.execute(
                name,
                code::compile(source, Mode::Exec, name, vm)?,
                false,
                vm,
            )?
        } else if let Some(definition) = native_modules::definition(name, vm) {
            // Uncounted: the whole process shares its types, and other threads wait while they are
            // created.
            allocator::uncounted(|| self.create_native(name, definition, vm))?
        } else if let Some(frozen) = vm.state.frozen.get(name) {
            self.execute(
                name,
                PyCode::new_ref_from_frozen(vm, frozen.code),
                frozen.package,
                vm,
            )?
        } else {
            let missing = vm.ctx.exceptions.module_not_found_error.to_owned();
            return Err(vm.new_exception_msg(missing, format!("No module named '{name}'").into()));
        };
        if let Some(source) = python_files::patch(name) {
            let globals = vm.ctx.new_dict();
            globals.set_item("__name__", vm.ctx.new_str(name).into(), vm)?;
            run_as_library(code::compile(source, Mode::Exec, name, vm)?, &globals, vm)?;
            let handle = (self.handle_of)(name, module.clone(), vm)?;
            globals.get_item("patch", vm)?.call((handle,), vm)?;
        }
        Ok(module)
    }

    fn create_native(
        &self,
        name: &str,
        definition: &'static PyModuleDef,
        vm: &VirtualMachine,
    ) -> PyResult {
        let _lock = type_lock::acquire();
        let module = definition.create_module(vm)?;
        self.modules.set_item(name, module.clone().into(), vm)?;
        // Initialise the module under a library frame: it imports through the innermost frame's
        // `__import__`, which must not be a snippet's.
        let execute = |module: PyRef<PyModule>, vm: &VirtualMachine| {
            module
                .def
                .map_or(Ok(()), |definition| definition.exec_module(vm, &module))
        };
        let globals = vm.ctx.new_dict();
        globals.set_item("execute", vm.new_function("execute", execute).into(), vm)?;
        globals.set_item("module", module.clone().into(), vm)?;
        let call = code::compile("execute(module)", Mode::Eval, name, vm)?;
        let was_making = self.is_making_native.replace(true);
        let executed = run_as_library(call, &globals, vm);
        self.is_making_native.set(was_making);
        (self.apply_overrides)(&module, vm)?;
        executed?;
        self.add_module(name, module.clone().into(), vm)?;
        Ok(module.into())
    }

    fn execute(
        &self,
        name: &str,
        code: PyRef<PyCode>,
        is_package: bool,
        vm: &VirtualMachine,
    ) -> PyResult {
        let globals = vm.ctx.new_dict();
        let module = modules::new(name, globals.clone(), vm)?;
        let package = if is_package {
            name
        } else {
            name.rsplit_once('.').map_or("", |(parent, _)| parent)
        };
        globals.set_item("__package__", vm.ctx.new_str(package).into(), vm)?;
        // A module that calls `__import__` itself passes a name that a snippet may have chosen, so
        // it gets the snippet's import.
        if name != "encodings"
            && let Some(as_snippet) = self.snipbox_natives(vm)?.get_item_opt("__import__", vm)?
        {
            globals.set_item("__import__", as_snippet, vm)?;
        }
        self.modules.set_item(name, module.clone(), vm)?;
        // Set it on its package before it runs, since a sibling that it imports may import it back.
        if let Some((parent, child)) = name.rsplit_once('.') {
            self.modules.get_item(parent, vm)?.set_attr(
                vm.ctx.intern_str(child),
                (self.handle_of)(name, module.clone(), vm)?,
                vm,
            )?;
        }
        run_as_library(code, &globals, vm)?;
        Ok(module)
    }

    /// Whether `object` is the instance behind a module's functions, as `random._inst` is.
    pub fn is_private_object(&self, object: &PyObject, vm: &VirtualMachine) -> bool {
        shared_generator::find(&self.modules, vm).is_some_and(|generator| generator.is(object))
    }
}

/// The deepest chain of imports in the library takes fewer frames than this.
const LOADING_DEPTH: usize = 100;

fn run_as_library(code: PyRef<PyCode>, globals: &PyDictRef, vm: &VirtualMachine) -> PyResult<()> {
    ownership::mark_library_code(&code);
    globals.set_item("__builtins__", vm.builtins.dict().into(), vm)?;
    vm.run_code_obj(code, Scope::new(None, globals.clone()))
        .map(drop)
}
