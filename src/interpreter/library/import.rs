//! The `import` statements of the library itself.

use rustpython_vm::builtins::{PyDictRef, PyStrRef};
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::{FromArgs, PyObjectRef, PyResult, VirtualMachine};

use super::deferred;
use super::handle::Handle;
use super::loader::Library;
use crate::interpreter::vm::disabled_guard::is_guard_disabled;
use crate::interpreter::vm::frames::{caller_is_library, caller_mentions, current_instruction};
use crate::interpreter::vm::text;

/// A patch may put a dict of this name in its module. The module's imports then find what that maps
/// their names to.
const SUBSTITUTES: &str = "__substitutes__";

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
    /// The library's `__import__`, which native code calls too.
    pub fn import(&self, import: Import, vm: &VirtualMachine) -> PyResult {
        let name = absolute_name(&import, vm);
        let is_statement = caller_is_library(vm)
            && matches!(
                current_instruction(vm),
                Some(Instruction::ImportName { .. })
            );
        if is_statement && let Some(other) = self.in_place_of(&name, &import, vm)? {
            return Ok(other);
        }
        let is_for_python = is_statement || caller_mentions(vm.ctx.names.__import__, vm);
        if !is_for_python && !Handle::is_imported_by_native_code(&name) {
            let message = format!("import of '{name}' is not allowed");
            return Err(vm.new_import_error(message, import.name));
        }
        let mut found = (name.as_str(), self.load(&name, vm)?);
        let members: Vec<PyStrRef> = match import.fromlist {
            Some(names) => names.try_to_value(vm)?,
            None => Vec::new(),
        };
        if let ([], Some((top, _))) = (&members[..], name.split_once('.')) {
            found = (top, self.load(top, vm)?);
        }
        for member in &members {
            let path = format!("{name}.{member}");
            if self.exists(&path, vm) {
                self.load(&path, vm)?;
            }
        }
        let (name, module) = found;
        match &members[..] {
            // For `import *`, RustPython reads the real module's dict, and no variable ever holds
            // the module.
            [all] if is_statement && all.as_bytes() == b"*" => Ok(module),
            _ if is_for_python => Handle::of(name, module, vm),
            _ => Ok(Handle::for_native_code(name, Some(module), vm)),
        }
    }

    /// The substitute or the lazy handle that a plain `import name` gets without loading the
    /// module, if there is one.
    fn in_place_of(
        &self,
        name: &str,
        import: &Import,
        vm: &VirtualMachine,
    ) -> PyResult<Option<PyObjectRef>> {
        let (Some(globals), None) = (&import.globals, &import.fromlist) else {
            return Ok(None);
        };
        if let Some(substitutes) = globals.get_item_opt(SUBSTITUTES, vm)?
            && !is_guard_disabled(SUBSTITUTES)
        {
            let substitutes: PyDictRef = substitutes.try_into_value(vm)?;
            return substitutes.get_item_opt(name, vm);
        }
        let is_deferred = self.is_loading()
            && text::item(globals, "__name__", vm)
                .is_some_and(|importer| deferred::is_deferred(&importer, name));
        Ok(is_deferred.then(|| Handle::deferred(name, vm)))
    }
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
