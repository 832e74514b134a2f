//! Views: new objects of the `module` type that hold only a module's granted names.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use rustpython_vm::builtins::{PyDictRef, PyGetSet, PyModule, PyStrInterned, PyStrRef};
use rustpython_vm::function::{ItemDoc, PyMethodFlags};
use rustpython_vm::{AsObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine};

use super::denial;
use crate::allowlist::names::ancestors;
use crate::allowlist::{Grants, catalogue};
use crate::interpreter::namespace::Namespace;
use crate::interpreter::native_types::NativeType;
use crate::interpreter::state::State;
use crate::interpreter::{own_types, values};

const STREAMS: &[&str] = &["stdout", "stderr"];

/// The modules that an allowlist lets a snippet import, each with its plan once that is known.
#[derive(Default)]
pub(super) struct Plans(BTreeMap<&'static str, OnceCell<Plan>>);

/// What goes into each view of one module.
struct Plan {
    members: Vec<&'static PyStrInterned>,
    has_submodules: bool,
}

impl Plans {
    pub fn new(grants: &Grants) -> Self {
        let known = catalogue::modules().flat_map(|(module, _)| ancestors(module));
        let granted = known.filter(|module| grants.can_import(module));
        Self(granted.map(|module| (module, OnceCell::new())).collect())
    }

    fn get(&self, module: &str, grants: &Grants, vm: &VirtualMachine) -> Option<&Plan> {
        Some(self.0.get(module)?.get_or_init(|| {
            let provided = catalogue::module(module).map_or(&[][..], |entry| &entry.provided);
            let granted = provided
                .iter()
                .filter(|name| grants.has_member(module, name));
            let is_child = |other: &&str| ancestors(other).nth(1) == Some(module);
            Plan {
                members: granted.map(|name| vm.ctx.intern_str(*name)).collect(),
                has_submodules: self.0.keys().any(is_child),
            }
        }))
    }
}

/// The views of one run or session.
pub(super) struct Views<'a> {
    state: &'a State,
    namespace: &'a Namespace,
    vm: &'a VirtualMachine,
}

impl<'a> Views<'a> {
    pub fn new(state: &'a State, namespace: &'a Namespace, vm: &'a VirtualMachine) -> Self {
        Self {
            state,
            namespace,
            vm,
        }
    }

    pub fn has(&self, module: &str) -> bool {
        self.state.policy().plans.0.contains_key(module)
    }

    pub fn get(&self, module: &str) -> PyResult {
        let (vm, policy) = (self.vm, self.state.policy());
        let Some(plan) = policy.plans.get(module, &policy.grants, vm) else {
            let message = format!("import of '{module}' is not allowed");
            return Err(denial::import(module, message, module, vm));
        };
        if let Some(view) = self.namespace.modules.get_item_opt(module, vm)? {
            return Ok(view);
        }
        let view: PyObjectRef = self.make(module, plan)?.into();
        self.namespace.modules.set_item(module, view.clone(), vm)?;
        if let Some((parent, child)) = module.rsplit_once('.') {
            self.get(parent)?
                .set_attr(vm.ctx.intern_str(child), view.clone(), vm)?;
        }
        Ok(view)
    }

    fn make(&self, module: &str, plan: &Plan) -> PyResult<PyRef<PyModule>> {
        let vm = self.vm;
        let contents = vm.ctx.new_dict();
        let view = vm.new_module(module, contents.clone(), None);
        let is_whole = plan.members.is_empty() || self.fill(&contents, module, plan)?;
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
    fn fill(&self, contents: &PyDictRef, module: &str, plan: &Plan) -> PyResult<bool> {
        let vm = self.vm;
        let real = self.state.library.load(module, vm)?.dict();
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
    let (state, module, member) = (State::of(vm)?, values::lossy(&module), values::lossy(&name));
    if let Some(namespace) = state.namespace() {
        let (views, path) = (
            Views::new(&state, &namespace, vm),
            format!("{module}.{member}"),
        );
        if views.has(&path) {
            return views.get(&path);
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
