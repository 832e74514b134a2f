//! Views: new objects of the `module` type that hold only a module's granted names.

use std::rc::Rc;

use rustpython_vm::builtins::{PyCode, PyDictRef, PyStrRef};
use rustpython_vm::function::PySetterValue;
use rustpython_vm::{AsObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::graded::Tests;
use super::importable::ViewMembers;
use super::live_members::SetMember;
use super::policy::Policy;
use super::{denial, graded, live_members};
use crate::allowlist::{Denial, catalogue};
use crate::interpreter::environment::host::report_denial;
use crate::interpreter::library::{Library, is_library_module};
use crate::interpreter::vm::engine_local::{EngineLocal, engine_local};
use crate::interpreter::vm::frames::caller_is_library;
use crate::interpreter::vm::{custom_types, modules, text};

/// Compiles a file of the snippet's, given its path and text, and keeps the text for tracebacks.
pub type CompileFile = fn(&str, &str, &VirtualMachine) -> PyResult<PyRef<PyCode>>;

/// The module views of one run or session.
pub struct Views {
    /// `__main__`, and a view of each module that a snippet has imported.
    pub modules: PyDictRef,
    pub policy: Rc<Policy>,
    pub(super) library: Rc<Library>,
    pub(super) compile_file: CompileFile,
    /// What `warnings` has shown already, by module.
    pub(super) shown_warnings: PyDictRef,
    /// In the views of a grader's tests, what an assignment does.
    set_for_tests: Option<SetMember>,
}

engine_local!(Views);

/// The second set of views, which a grader's tests have.
pub struct TestViews(pub Rc<Views>);

engine_local!(TestViews);

impl Drop for Views {
    fn drop(&mut self) {
        self.modules.clear();
        self.policy.trampoline_globals.clear();
    }
}

impl Views {
    /// Starts with only `__main__`, which has these globals.
    pub fn new(
        globals: PyDictRef,
        compile_file: CompileFile,
        vm: &VirtualMachine,
    ) -> PyResult<Self> {
        let (modules, main) = (vm.ctx.new_dict(), vm.ctx.names.__main__);
        modules.set_item(main, modules::new(main.as_str(), globals, vm)?, vm)?;
        Ok(Self {
            modules,
            policy: Policy::of(vm)?,
            library: Library::of(vm)?,
            compile_file,
            shown_warnings: vm.ctx.new_dict(),
            set_for_tests: None,
        })
    }

    /// A second set, with no module yet.
    pub(super) fn for_tests(
        &self,
        policy: Policy,
        set_member: SetMember,
        vm: &VirtualMachine,
    ) -> Self {
        Self {
            modules: vm.ctx.new_dict(),
            policy: Rc::new(policy),
            library: self.library.clone(),
            compile_file: self.compile_file,
            shown_warnings: self.shown_warnings.clone(),
            set_for_tests: Some(set_member),
        }
    }

    pub(super) fn are_the_tests(&self) -> bool {
        self.set_for_tests.is_some()
    }

    /// The views of a grader's tests while those are acting, and otherwise the snippet's.
    pub(super) fn of_caller(vm: &VirtualMachine) -> PyResult<Rc<Self>> {
        Tests::calling(vm).map_or_else(|| Self::of(vm), |_| Ok(TestViews::of(vm)?.0.clone()))
    }

    /// The caller's view of a module, if the allowlist opens it.
    pub fn find(module: &str, vm: &VirtualMachine) -> PyResult<Option<PyObjectRef>> {
        let views = Self::of_caller(vm).ok().filter(|views| views.has(module));
        views.map(|views| views.get(module, vm)).transpose()
    }

    pub fn main(&self, vm: &VirtualMachine) -> PyResult {
        self.modules.get_item(vm.ctx.names.__main__, vm)
    }

    pub(super) fn has(&self, module: &str) -> bool {
        self.policy.importable.has(module)
    }

    pub(super) fn get(&self, module: &str, vm: &VirtualMachine) -> PyResult {
        let policy = &self.policy;
        let Some(granted) = policy.importable.get(module, &policy.grants, vm) else {
            let message = format!("import of '{module}' is not allowed");
            return Err(denial::import(module, message, module, vm));
        };
        if let Some(view) = self.modules.get_item_opt(module, vm)? {
            return Ok(view);
        }
        let view = self.make(module, granted, vm)?;
        self.modules.set_item(module, view.clone(), vm)?;
        if let Some((parent, child)) = module.rsplit_once('.') {
            let (child, value) = (
                vm.ctx.intern_str(child),
                PySetterValue::Assign(view.clone()),
            );
            self.get(parent, vm)?.generic_setattr(child, value, vm)?;
        }
        Ok(view)
    }

    fn make(&self, module: &str, granted: &ViewMembers, vm: &VirtualMachine) -> PyResult {
        let contents = vm.ctx.new_dict();
        if !granted.members.is_empty() {
            self.fill(&contents, module, granted, vm)?;
        }
        if module == "unittest.mock" && !self.are_the_tests() && Tests::current().is_some() {
            graded::replace_any(&contents, vm)?;
        }
        self.new_view(module, contents, vm)
    }

    fn fill(
        &self,
        contents: &PyDictRef,
        module: &str,
        granted: &ViewMembers,
        vm: &VirtualMachine,
    ) -> PyResult<()> {
        let real = match module {
            "builtins" => Some(self.policy.builtins.clone()),
            _ => self.library.load(module, vm)?.dict(),
        };
        let (real, live) = (
            real.unwrap_or_else(|| vm.ctx.new_dict()),
            live_members::of(module),
        );
        let mut public = Vec::with_capacity(granted.members.len());
        for &name in &granted.members {
            match real.get_item_opt(name, vm)? {
                _ if module == "sys" && name.as_str() == "modules" => {
                    contents.set_item(name, self.modules.clone().into(), vm)?
                }
                // A live member is read through the view's class, and a submodule gets a view of
                // its own.
                Some(member) if live.contains(&name.as_str()) || is_library_module(&member) => {}
                Some(member) => contents.set_item(name, member, vm)?,
                None if module == "builtins" => continue,
                None => {}
            }
            if !name.as_str().starts_with('_') {
                public.push(name.to_object());
            }
        }
        contents.set_item(vm.ctx.names.__all__, vm.ctx.new_list(public).into(), vm)
    }

    /// A view of the builtins for the library's use, where the module itself is not granted.
    pub(super) fn builtins_view(&self, vm: &VirtualMachine) -> PyResult {
        let view = self.new_view("builtins", self.policy.visible_builtins(vm)?, vm)?;
        self.modules.set_item("builtins", view.clone(), vm)?;
        Ok(view)
    }

    /// Whether `module.name` exists, and only the allowlist keeps it from the view.
    pub(super) fn withholds(&self, module: &str, name: &str, vm: &VirtualMachine) -> bool {
        let (grants, path) = (&self.policy.grants, format!("{module}.{name}"));
        let Some(entry) = catalogue::module(module) else {
            // A package that can be imported only because one of its submodules is granted.
            return self.has(module) && !name.starts_with("__") && !grants.opens(&path);
        };
        if entry.provided.contains(&name) {
            return !grants.gives_member(module, name)
                || (module == "builtins" && !grants.has_builtin(name));
        }
        entry.docker_only.contains(&name)
            || match self.library.exists(&path, vm) {
                true => !grants.opens(&path),
                false => self.library.has_member(module, name, vm),
            }
    }

    fn new_view(&self, module: &str, contents: PyDictRef, vm: &VirtualMachine) -> PyResult {
        let view = modules::new(module, contents.clone(), vm)?;
        let getter =
            custom_types::bound_function("__getattr__", missing_member, vm.new_pyobj(module), vm);
        contents.set_item(vm.ctx.names.__getattr__, getter, vm)?;
        if let Some(class) = live_members::class_for(module, self.set_for_tests, vm) {
            view.set_class(class.to_owned(), vm);
        }
        Ok(view)
    }
}

/// A view's `__getattr__`. It fetches a granted submodule, or a member that is made on first use,
/// such as `typing.Pattern`.
fn missing_member(module: PyStrRef, name: PyStrRef, vm: &VirtualMachine) -> PyResult {
    let (views, module, member) = (
        Views::of_caller(vm)?,
        text::lossy(&module),
        text::lossy(&name),
    );
    let path = format!("{module}.{member}");
    if views.has(&path) {
        return views.get(&path, vm);
    }
    let is_provided =
        catalogue::module(&module).is_some_and(|entry| entry.provided.contains(&member.as_str()));
    if is_provided && module != "builtins" && views.policy.grants.gives_member(&module, &member) {
        // A plain string, since a subclass could pass for another name in the module's own code.
        let name = vm.ctx.intern_str(member.as_str());
        let found = views.library.load(&module, vm)?.get_attr(name, vm)?;
        if !is_library_module(&found) {
            return Ok(found);
        }
    }
    let error = vm.new_attribute_error(format!("module '{module}' has no attribute '{member}'"));
    if views.withholds(&module, &member, vm) {
        let is_library = caller_is_library(vm);
        // An error raised in library code has no `obj`, so record what was denied.
        if is_library {
            let path = vm.new_pyobj(path.as_str());
            error.as_object().set_attr(denial::DENIED_PATH, path, vm)?;
        }
        // The library probes for private names and handles the error, which is no denial of the
        // snippet.
        if !(is_library && member.starts_with('_')) {
            report_denial(Denial::Module(path));
        }
    }
    Err(error)
}
