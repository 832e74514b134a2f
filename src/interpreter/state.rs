//! What the native functions of one engine share. They find it through their thread.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustpython_vm::builtins::PyDictRef;
use rustpython_vm::{AsObject, PyPayload, PyResult, VirtualMachine, frame};

use super::Host;
use super::guards::Policy;
use super::library::Library;
use super::namespace::Namespace;
use crate::allowlist::Limits;

thread_local! {
    static STATE: RefCell<Option<Rc<State>>> = const { RefCell::new(None) };
}

pub(super) struct State {
    pub library: Library,
    pub limits: Cell<Limits>,
    /// The builtins as RustPython made them, before we replaced any.
    pub native_builtins: PyDictRef,
    policy: RefCell<Rc<Policy>>,
    namespace: RefCell<Option<Rc<Namespace>>>,
    host: RefCell<Option<Rc<dyn Host>>>,
}

impl State {
    /// Makes this thread an engine's.
    pub fn install(vm: &VirtualMachine) -> PyResult<Rc<Self>> {
        let state = Rc::new(Self {
            library: Library::new(vm)?,
            limits: Cell::default(),
            native_builtins: vm.builtins.dict().copy().into_ref(&vm.ctx),
            policy: RefCell::new(Rc::new(Policy::empty(vm))),
            namespace: RefCell::default(),
            host: RefCell::default(),
        });
        STATE.set(Some(state.clone()));
        Ok(state)
    }

    /// Lets go of the library, so that a collection can free it.
    pub fn uninstall(&self) {
        STATE.set(None);
        self.library.clear();
        self.native_builtins.clear();
        self.policy().builtins.clear();
    }

    /// `None` on a thread where some other user of RustPython runs: native types are shared by the
    /// whole process, so their guards are called there too.
    pub fn current() -> Option<Rc<Self>> {
        STATE
            .try_with(|state| state.borrow().clone())
            .ok()
            .flatten()
    }

    /// For functions that only an engine hands out.
    pub fn of(vm: &VirtualMachine) -> PyResult<Rc<Self>> {
        Self::current().ok_or_else(|| vm.new_runtime_error("called outside the sandbox"))
    }

    pub fn policy(&self) -> Rc<Policy> {
        self.policy.borrow().clone()
    }

    pub fn set_policy(&self, policy: Policy) {
        self.policy.replace(Rc::new(policy));
    }

    pub fn namespace(&self) -> Option<Rc<Namespace>> {
        self.namespace.borrow().clone()
    }

    pub fn namespace_or(
        &self,
        new: impl FnOnce() -> PyResult<Namespace>,
    ) -> PyResult<Rc<Namespace>> {
        if let Some(namespace) = self.namespace() {
            return Ok(namespace);
        }
        let namespace = Rc::new(new()?);
        self.namespace.replace(Some(namespace.clone()));
        Ok(namespace)
    }

    pub fn take_namespace(&self) -> Option<Rc<Namespace>> {
        self.namespace.take()
    }

    pub fn host(&self) -> Option<Rc<dyn Host>> {
        self.host.borrow().clone()
    }

    pub fn set_host(&self, host: Option<Rc<dyn Host>>) {
        self.host.replace(host);
    }
}

/// Whether the innermost Python frame runs library code, or there is none.
///
/// This never proves that the library *meant* the call: a snippet can hand it a native callable.
/// So what a library frame may fetch has to be harmless in a snippet's hands as well.
pub(super) fn caller_is_library(vm: &VirtualMachine) -> bool {
    frame::current_builtins().is_none_or(|builtins| builtins.is(&vm.builtins.dict()))
}

/// Whether the innermost Python frame belongs to one of these library modules.
pub(super) fn caller_is_one_of(modules: &[&str], vm: &VirtualMachine) -> bool {
    caller_is_library(vm)
        && frame::current_globals()
            .and_then(|globals| super::values::text_item(&globals, "__name__", vm))
            .is_some_and(|name| modules.contains(&name.as_str()))
}

/// The innermost Python frame, and the index of the instruction that it is running.
pub(super) fn caller_position(vm: &VirtualMachine) -> Option<(frame::FrameObjectRef, usize)> {
    let frame = frame::current_thread_frame_materialize(vm)?;
    // The frame object's own counter is a stale copy; only the attribute finds the live one.
    let offset: usize = frame
        .as_object()
        .get_attr("f_lasti", vm)
        .ok()?
        .try_into_value(vm)
        .ok()?;
    Some((frame, offset / 2))
}
