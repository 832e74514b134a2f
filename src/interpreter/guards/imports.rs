//! A snippet's `import`. It hands out views, which hold only granted names, and never a module.

use std::sync::OnceLock;

use rustpython_vm::builtins::{PyDictRef, PyGetSet, PyModule, PyStrRef, PyTuple};
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::function::{ItemDoc, PyMethodFlags};
use rustpython_vm::{AsObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine};

use super::denial;
use super::policy::current_instruction;
use crate::allowlist::catalogue;
use crate::allowlist::names::is_within;
use crate::interpreter::library::Import;
use crate::interpreter::namespace::Namespace;
use crate::interpreter::native_types::NativeType;
use crate::interpreter::state::State;
use crate::interpreter::{own_types, values};

const STREAMS: &[&str] = &["stdout", "stderr"];

pub(super) fn import(import: Import, vm: &VirtualMachine) -> PyResult {
    let state = State::of(vm)?;
    // Native code imports its helpers through the same function, and keeps the module to itself.
    if !matches!(
        current_instruction(vm),
        Some(Instruction::ImportName { .. })
    ) {
        return state.library.import(import, vm);
    }
    let namespace = state
        .namespace()
        .ok_or_else(|| vm.new_runtime_error("no snippet is running"))?;
    let name = values::lossy(&import.name);
    if import.level > 0 {
        let message = "attempted relative import with no known parent package";
        return Err(vm.new_import_error(message, import.name));
    }
    let importer = Importer {
        state: &state,
        namespace: &namespace,
        vm,
    };
    let view = importer.view(&name)?;
    match import
        .fromlist
        .as_ref()
        .and_then(|names| names.downcast_ref::<PyTuple>())
    {
        Some(members) => {
            let mut members = members
                .as_slice()
                .iter()
                .filter_map(|member| values::text(member));
            members.try_for_each(|member| importer.prepare_member(&name, &member))?;
            Ok(view)
        }
        None => importer.view(name.split('.').next().unwrap_or_default()),
    }
}

/// Whether `module.name` exists, and only the allowlist keeps it from the view.
pub(super) fn is_withheld(module: &str, name: &str, state: &State, vm: &VirtualMachine) -> bool {
    let grants = &state.policy().grants;
    let Some(entry) = catalogue::module(module) else {
        // A package that is imported only for a submodule's sake.
        return module != "__main__"
            && !name.starts_with("__")
            && !grants.can_import(&format!("{module}.{name}"));
    };
    if entry.provided.contains(&name) {
        return !grants.has_member(module, name);
    }
    let path = format!("{module}.{name}");
    entry.docker_only.contains(&name)
        || (state.library.exists(&path, vm) && !grants.can_import(&path))
        || (!state.library.exists(&path, vm) && state.library.has_member(module, name, vm))
}

struct Importer<'a> {
    state: &'a State,
    namespace: &'a Namespace,
    vm: &'a VirtualMachine,
}

impl Importer<'_> {
    fn is_granted(&self, module: &str) -> bool {
        self.state.policy().grants.can_import(module)
            && catalogue::modules().any(|(known, _)| is_within(known, module))
    }

    fn view(&self, module: &str) -> PyResult {
        let vm = self.vm;
        if !self.is_granted(module) {
            return Err(denial::import(
                module,
                format!("import of '{module}' is not allowed"),
                module,
                vm,
            ));
        }
        if let Some(view) = self.namespace.modules.get_item_opt(module, vm)? {
            return Ok(view);
        }
        let view: PyObjectRef = self.new_view(module)?.into();
        self.namespace.modules.set_item(module, view.clone(), vm)?;
        if let Some((parent, child)) = module.rsplit_once('.') {
            self.view(parent)?
                .set_attr(vm.ctx.intern_str(child), view.clone(), vm)?;
        }
        Ok(view)
    }

    fn new_view(&self, module: &str) -> PyResult<PyRef<PyModule>> {
        let vm = self.vm;
        let contents = vm.ctx.new_dict();
        let view = vm.new_module(module, contents.clone(), None);
        let policy = self.state.policy();
        let provided = catalogue::module(module).map_or(&[][..], |entry| &entry.provided);
        let granted: Vec<_> = provided
            .iter()
            .filter(|name| policy.grants.has_member(module, name))
            .collect();
        let is_child = |known: &str| {
            known
                .rsplit_once('.')
                .is_some_and(|(parent, _)| parent == module)
        };
        if catalogue::modules().any(|(known, _)| is_child(known) && policy.grants.can_import(known))
        {
            add_lazy_members(module, &contents, vm)?;
        }
        if granted.is_empty() {
            return Ok(view);
        }
        let real = self
            .state
            .library
            .load(module, vm)?
            .dict()
            .unwrap_or_else(|| vm.ctx.new_dict());
        let (mut public, mut has_lazy) = (Vec::new(), false);
        for &name in granted {
            let key = vm.ctx.intern_str(name);
            match real.get_item_opt(key, vm)? {
                _ if module == "sys" && STREAMS.contains(&name) => {}
                Some(member) => contents.set_item(key, member, vm)?,
                None => has_lazy = true,
            }
            if !name.starts_with('_') {
                public.push(key.to_object());
            }
        }
        contents.set_item("__all__", vm.ctx.new_list(public).into(), vm)?;
        if has_lazy {
            add_lazy_members(module, &contents, vm)?;
        }
        if module == "sys" {
            view.as_object()
                .set_class(sys_view_class(vm).to_owned(), vm);
        }
        Ok(view)
    }

    /// For `from module import member`.
    fn prepare_member(&self, module: &str, member: &str) -> PyResult<()> {
        let path = format!("{module}.{member}");
        if self.is_granted(&path) {
            return self.view(&path).map(drop);
        }
        match member != "*" && is_withheld(module, member, self.state, self.vm) {
            true => Err(denial::import(
                &path,
                format!("import of '{member}' from '{module}' is not allowed"),
                module,
                self.vm,
            )),
            false => Ok(()),
        }
    }
}

fn add_lazy_members(module: &str, contents: &PyDictRef, vm: &VirtualMachine) -> PyResult<()> {
    let definition = vm.ctx.new_method_def(
        "__getattr__",
        lazy_member,
        PyMethodFlags::empty(),
        ItemDoc::NONE,
    );
    let getter = definition.build_function(vm, Some(vm.ctx.new_str(module).into()));
    contents.set_item("__getattr__", getter.into(), vm)
}

/// Fetches a granted submodule, or a member that is made on first use, such as `typing.Pattern`.
fn lazy_member(module: PyStrRef, name: PyStrRef, vm: &VirtualMachine) -> PyResult {
    let (state, module, member) = (State::of(vm)?, values::lossy(&module), values::lossy(&name));
    if let Some(namespace) = state.namespace() {
        let (importer, path) = (
            Importer {
                state: &state,
                namespace: &namespace,
                vm,
            },
            format!("{module}.{member}"),
        );
        if importer.is_granted(&path) {
            return importer.view(&path);
        }
    }
    let is_provided =
        catalogue::module(&module).is_some_and(|entry| entry.provided.contains(&member.as_str()));
    match is_provided && state.policy().grants.has_member(&module, &member) {
        true => state
            .library
            .load(&module, vm)?
            .get_attr(vm.ctx.intern_str(member), vm),
        false => {
            Err(vm.new_attribute_error(format!("module '{module}' has no attribute '{member}'")))
        }
    }
}

/// The class of a view of `sys`. Its `stdout` and `stderr` are the real module's, so that
/// assigning to them reaches `print`.
fn sys_view_class(vm: &VirtualMachine) -> NativeType {
    static CLASS: OnceLock<NativeType> = OnceLock::new();
    own_types::class(
        &CLASS,
        "module",
        vm.ctx.types.module_type,
        |class, context| {
            for &name in STREAMS {
                let require_grant = move |vm: &VirtualMachine| match State::of(vm)?
                    .policy()
                    .grants
                    .has_member("sys", name)
                {
                    true => Ok(()),
                    false => {
                        Err(vm
                            .new_attribute_error(format!("module 'sys' has no attribute '{name}'")))
                    }
                };
                let get = move |_: PyObjectRef, vm: &VirtualMachine| {
                    require_grant(vm).and_then(|()| vm.sys_module.get_attr(name, vm))
                };
                let set = move |_: PyObjectRef, stream: PyObjectRef, vm: &VirtualMachine| {
                    require_grant(vm).and_then(|()| vm.sys_module.set_attr(name, stream, vm))
                };
                let accessor = PyGetSet::new(name, class, context)
                    .with_get(get)
                    .with_set(set);
                class.set_str_attr(name, accessor.into_ref(context), context);
            }
        },
    )
}
