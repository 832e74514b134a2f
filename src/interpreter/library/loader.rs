//! Loads library modules. It replaces `importlib`, whose `sys.modules` any library function can be
//! talked into reading: our table of real modules is out of Python's reach.

use std::cell::{Cell, RefCell};

use rustpython_vm::builtins::{PyCode, PyDictRef, PyModule, PyStrRef, PyType};
use rustpython_vm::compiler::Mode;
use rustpython_vm::function::ArgMapping;
use rustpython_vm::scope::Scope;
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, FromArgs, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::{codecs, floor, python_files};
use crate::interpreter::limits::sizes;
use crate::interpreter::{compile, native_types, values};

/// The arguments of `__import__`.
#[derive(FromArgs)]
pub(in crate::interpreter) struct Import {
    #[pyarg(any)]
    pub name: PyStrRef,
    #[pyarg(any, optional)]
    globals: Option<PyDictRef>,
    #[pyarg(any, optional, name = "locals")]
    _locals: Option<PyObjectRef>,
    #[pyarg(any, optional)]
    pub fromlist: Option<PyObjectRef>,
    #[pyarg(any, default)]
    pub level: usize,
}

pub(in crate::interpreter) struct Library {
    /// The real modules, by name.
    pub modules: PyDictRef,
    /// What `Policy` makes its relay function from.
    pub relay_code: PyObjectRef,
    /// `compile::run_code`, as a Python callable.
    pub code_runner: PyObjectRef,
    pub(super) codec_finder: PyObjectRef,
    /// Modules loaded since the snapshot. A snippet may have interfered with their loading.
    provisional: RefCell<Vec<String>>,
    /// Whether a snippet may have reached a library object since the snapshot.
    is_touched: Cell<bool>,
    /// Whether state that must differ from run to run is still the last run's.
    is_stale: Cell<bool>,
    loading: Cell<usize>,
    is_making_native: Cell<bool>,
}

impl Library {
    pub fn new(vm: &VirtualMachine) -> PyResult<Self> {
        let relay =
            compile::compile_text(include_str!("python/relay.py"), Mode::Exec, "<relay>", vm)?;
        let is_relay = |code: &&rustpython_vm::Py<PyCode>| code.obj_name.as_str() == "relay";
        let relay_code = relay
            .constants
            .iter()
            .filter_map(|constant| constant.as_object().downcast_ref::<PyCode>())
            .find(is_relay);
        let run_code = |code,
                        globals,
                        locals: rustpython_vm::function::OptionalArg<ArgMapping>,
                        vm: &VirtualMachine| {
            compile::run_code(code, globals, locals.into_option(), vm)
        };
        Ok(Self {
            modules: vm.ctx.new_dict(),
            relay_code: relay_code
                .ok_or_else(|| vm.new_runtime_error("relay.py defines no relay"))?
                .to_owned()
                .into(),
            code_runner: vm.new_function("run_code", run_code).into(),
            codec_finder: codecs::new_finder(vm),
            provisional: RefCell::default(),
            is_touched: Cell::new(false),
            is_stale: Cell::new(false),
            loading: Cell::new(0),
            is_making_native: Cell::new(false),
        })
    }

    pub fn take_provisional(&self) -> Vec<String> {
        self.provisional.take()
    }

    pub fn take_touched(&self) -> bool {
        self.is_touched.take()
    }

    pub fn mark_stale(&self) {
        self.is_stale.set(true);
    }

    pub fn is_loading(&self) -> bool {
        self.loading.get() > 0
    }

    pub fn is_making_native_module(&self) -> bool {
        self.is_making_native.get()
    }

    pub fn clear(&self) {
        for module in self.modules.values_vec() {
            module.dict().inspect(|members| members.clear());
        }
        self.modules.clear();
    }

    /// The library's `__import__`.
    pub fn import(&self, import: Import, vm: &VirtualMachine) -> PyResult {
        let name = absolute_name(&import, vm);
        let module = self.load(&name, vm)?;
        let members: Vec<PyStrRef> = match import.fromlist {
            Some(names) => names.try_to_value(vm)?,
            None => Vec::new(),
        };
        if members.is_empty() {
            return self.load(name.split('.').next().unwrap_or_default(), vm);
        }
        for member in members {
            let path = format!("{name}.{member}");
            if self.exists(&path, vm) {
                self.load(&path, vm)?;
            }
        }
        Ok(module)
    }

    pub fn exists(&self, module: &str, vm: &VirtualMachine) -> bool {
        floor::is_native(module)
            || python_files::alias(module).is_some()
            || python_files::stand_in(module).is_some()
            || vm.state.frozen.contains_key(module)
    }

    pub fn has_member(&self, module: &str, name: &str, vm: &VirtualMachine) -> bool {
        let members = self.load(module, vm).ok().and_then(|module| module.dict());
        members.is_some_and(|members| members.contains_key(name, vm))
    }

    pub fn load(&self, name: &str, vm: &VirtualMachine) -> PyResult {
        self.is_touched.set(true);
        // Every use of `random`'s generator starts with an import of it, or of one of its users.
        if RANDOM_USERS.contains(&name) && !self.is_loading() && self.is_stale.take() {
            super::support::reseed(self, vm)?;
        }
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
        // Loading is not the snippet's recursion.
        let recursion_limit = vm.recursion_limit.replace(
            vm.recursion_limit
                .get()
                .max(vm.current_recursion_depth() + LOADING_DEPTH),
        );
        self.loading.update(|depth| depth + 1);
        let loaded = self.create(name, vm);
        self.loading.update(|depth| depth - 1);
        vm.recursion_limit.set(recursion_limit);
        let module = loaded.inspect_err(|_| drop(self.modules.pop_item(name, vm)))?;
        self.provisional.borrow_mut().push(name.to_owned());
        if let Some((parent, child)) = parent {
            parent.set_attr(vm.ctx.intern_str(child), module.clone(), vm)?;
        }
        Ok(module)
    }

    /// Takes in a module that already exists.
    pub(super) fn adopt(
        &self,
        name: &str,
        module: PyObjectRef,
        vm: &VirtualMachine,
    ) -> PyResult<()> {
        if let Some(members) = module.dict() {
            floor::strip(name, &members, vm)?;
            if floor::is_native(name) || name == "builtins" || name == "sys" {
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
                compile::compile_text(source, Mode::Exec, name, vm)?,
                false,
                vm,
            )?
            .into()
        } else if let Some(definition) = floor::definition(name, vm) {
            let module = definition.create_module(vm)?;
            self.modules.set_item(name, module.clone().into(), vm)?;
            let was_making = self.is_making_native.replace(true);
            let executed = definition.exec_module(vm, &module);
            self.is_making_native.set(was_making);
            native_types::fit_new(vm);
            executed?;
            sizes::limit_functions(&module, vm)?;
            self.adopt(name, module.clone().into(), vm)?;
            module.into()
        } else if let Some(frozen) = vm.state.frozen.get(name) {
            self.execute(
                name,
                PyCode::new_ref_from_frozen(vm, frozen.code),
                frozen.package,
                vm,
            )?
            .into()
        } else {
            let missing = vm.ctx.exceptions.module_not_found_error.to_owned();
            return Err(vm.new_exception_msg(missing, format!("No module named '{name}'").into()));
        };
        if let Some(source) = python_files::patch(name) {
            let globals = vm.ctx.new_dict();
            globals.set_item("__name__", vm.ctx.new_str(name).into(), vm)?;
            run_as_library(
                compile::compile_text(source, Mode::Exec, name, vm)?,
                &globals,
                vm,
            )?;
            globals.get_item("patch", vm)?.call((module.clone(),), vm)?;
        }
        Ok(module)
    }

    fn execute(
        &self,
        name: &str,
        code: PyRef<PyCode>,
        is_package: bool,
        vm: &VirtualMachine,
    ) -> PyResult<PyRef<PyModule>> {
        let globals = vm.ctx.new_dict();
        let module = vm.new_module(name, globals.clone(), None);
        let package = if is_package {
            name
        } else {
            name.rsplit_once('.').map_or("", |(parent, _)| parent)
        };
        globals.set_item("__package__", vm.ctx.new_str(package).into(), vm)?;
        self.modules.set_item(name, module.clone().into(), vm)?;
        run_as_library(code, &globals, vm)?;
        Ok(module)
    }

    /// Whether `object` is the instance behind a module's functions, as `random._inst` is.
    pub fn is_private_object(&self, object: &PyObject, vm: &VirtualMachine) -> bool {
        super::support::shared_generator(self, vm).is_some_and(|generator| generator.is(object))
    }
}

/// The deepest chain of imports in the library takes fewer frames than this.
const LOADING_DEPTH: usize = 100;
const RANDOM_USERS: &[&str] = &["random", "statistics"];

fn run_as_library(code: PyRef<PyCode>, globals: &PyDictRef, vm: &VirtualMachine) -> PyResult<()> {
    globals.set_item("__builtins__", vm.builtins.dict().into(), vm)?;
    vm.run_code_obj(code, Scope::new(None, globals.clone()))
        .map(drop)
}

fn absolute_name(import: &Import, vm: &VirtualMachine) -> String {
    let name = values::lossy(&import.name);
    if import.level == 0 {
        return name;
    }
    let package = import
        .globals
        .as_ref()
        .and_then(|globals| values::text_item(globals, "__package__", vm));
    let package = package.unwrap_or_default();
    let base = package
        .rsplitn(import.level, '.')
        .last()
        .unwrap_or_default();
    if name.is_empty() {
        base.to_owned()
    } else {
        format!("{base}.{name}")
    }
}
