//! The `import` statements of the library itself.

use rustpython_vm::builtins::{PyDictRef, PyStrRef};
use rustpython_vm::{FromArgs, PyObjectRef, PyResult, VirtualMachine};

use super::deferred;
use super::loader::Library;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::{modules, own_types, text};

/// The arguments of `__import__`.
#[derive(FromArgs)]
pub struct Import {
    #[pyarg(any)]
    pub name: PyStrRef,
    #[pyarg(any, optional)]
    pub globals: Option<PyDictRef>,
    #[pyarg(any, optional, name = "locals")]
    _locals: Option<PyObjectRef>,
    #[pyarg(any, optional)]
    pub fromlist: Option<PyObjectRef>,
    #[pyarg(any, default)]
    pub level: usize,
}

impl Library {
    /// The library's `__import__`.
    pub fn import(&self, import: Import, vm: &VirtualMachine) -> PyResult {
        let name = absolute_name(&import, vm);
        let importer = || text::item(import.globals.as_ref()?, "__name__", vm);
        if self.is_loading()
            && import.fromlist.is_none()
            && importer().is_some_and(|importer| deferred::is_deferred(&importer, &name))
        {
            return lazy_module(&name, vm);
        }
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
}

/// Stands for a module, and loads it when a member is first wanted.
fn lazy_module(name: &str, vm: &VirtualMachine) -> PyResult {
    let member = |module: PyStrRef, member: PyStrRef, vm: &VirtualMachine| {
        Library::of(vm)?
            .load(&text::lossy(&module), vm)?
            .get_attr(&member, vm)
    };
    let members = vm.ctx.new_dict();
    members.set_item(
        "__getattr__",
        own_types::bound_function("__getattr__", member, vm.new_pyobj(name), vm),
        vm,
    )?;
    modules::new(name, members, vm)
}

pub fn absolute_name(import: &Import, vm: &VirtualMachine) -> String {
    let name = text::lossy(&import.name);
    if import.level == 0 {
        return name;
    }
    let package = import
        .globals
        .as_ref()
        .and_then(|globals| text::item(globals, "__package__", vm));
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
