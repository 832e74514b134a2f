//! Views: new objects of the `module` type that hold only a module's granted names.

use std::rc::Rc;
use std::sync::OnceLock;

use rustpython_vm::builtins::{PyDictRef, PyGetSet, PyModule, PyStrRef};
use rustpython_vm::function::{ItemDoc, PyMethodFlags};
use rustpython_vm::{AsObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine};

use super::denial;
use super::plans::Plan;
use super::policy::Policy;
use crate::allowlist::catalogue;
use crate::interpreter::library::Library;
use crate::interpreter::vm::engine_local::{EngineLocal, engine_local};
use crate::interpreter::vm::native_types::NativeType;
use crate::interpreter::vm::{own_types, text};

const STREAMS: &[&str] = &["stdout", "stderr"];

/// The views of one run or session.
pub struct Views {
    /// `__main__`, and a view of each module that a snippet has imported.
    pub modules: PyDictRef,
    pub policy: Rc<Policy>,
    pub(super) library: Rc<Library>,
}

engine_local!(Views);

impl Drop for Views {
    fn drop(&mut self) {
        self.modules.clear();
        self.policy.relay_globals.clear();
    }
}

impl Views {
    /// No view yet, but for `__main__`, which has these globals.
    pub fn new(globals: PyDictRef, vm: &VirtualMachine) -> PyResult<Self> {
        let modules = vm.ctx.new_dict();
        modules.set_item(
            "__main__",
            vm.new_module("__main__", globals, None).into(),
            vm,
        )?;
        Ok(Self {
            modules,
            policy: Policy::of(vm)?,
            library: Library::of(vm)?,
        })
    }

    pub(super) fn has(&self, module: &str) -> bool {
        self.policy.plans.has(module)
    }

    pub(super) fn get(&self, module: &str, vm: &VirtualMachine) -> PyResult {
        let policy = &self.policy;
        let Some(plan) = policy.plans.get(module, &policy.grants, vm) else {
            let message = format!("import of '{module}' is not allowed");
            return Err(denial::import(module, message, module, vm));
        };
        if let Some(view) = self.modules.get_item_opt(module, vm)? {
            return Ok(view);
        }
        let view: PyObjectRef = self.make(module, plan, vm)?.into();
        self.modules.set_item(module, view.clone(), vm)?;
        if let Some((parent, child)) = module.rsplit_once('.') {
            self.get(parent, vm)?
                .set_attr(vm.ctx.intern_str(child), view.clone(), vm)?;
        }
        Ok(view)
    }

    fn make(&self, module: &str, plan: &Plan, vm: &VirtualMachine) -> PyResult<PyRef<PyModule>> {
        let contents = vm.ctx.new_dict();
        let view = vm.new_module(module, contents.clone(), None);
        let is_whole = plan.members.is_empty() || self.fill(&contents, module, plan, vm)?;
        if plan.has_submodules || !is_whole {
            add_lazy_members(module, &contents, vm)?;
        }
        if module == "sys" {
            view.as_object()
                .set_class(sys_view_class(vm).to_owned(), vm);
        }
        Ok(view)
    }

    /// Says whether the real module had every member yet.
    fn fill(
        &self,
        contents: &PyDictRef,
        module: &str,
        plan: &Plan,
        vm: &VirtualMachine,
    ) -> PyResult<bool> {
        let real = self.library.load(module, vm)?.dict();
        let real = real.unwrap_or_else(|| vm.ctx.new_dict());
        let (mut public, mut is_whole) = (Vec::with_capacity(plan.members.len()), true);
        for &name in &plan.members {
            match real.get_item_opt(name, vm)? {
                _ if module == "sys" && STREAMS.contains(&name.as_str()) => {}
                Some(member) => contents.set_item(name, member, vm)?,
                None => is_whole = false,
            }
            if !name.as_str().starts_with('_') {
                public.push(name.to_object());
            }
        }
        contents.set_item("__all__", vm.ctx.new_list(public).into(), vm)?;
        Ok(is_whole)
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
    let (views, module, member) = (Views::of(vm)?, text::lossy(&module), text::lossy(&name));
    let path = format!("{module}.{member}");
    if views.has(&path) {
        return views.get(&path, vm);
    }
    let is_provided =
        catalogue::module(&module).is_some_and(|entry| entry.provided.contains(&member.as_str()));
    match is_provided && views.policy.grants.has_member(&module, &member) {
        true => views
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
                let require_grant =
                    move |vm: &VirtualMachine| match Policy::of(vm)?.grants.has_member("sys", name)
                    {
                        true => Ok(()),
                        false => Err(vm.new_attribute_error(format!(
                            "module 'sys' has no attribute '{name}'"
                        ))),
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
