//! Enforces the executor's first rule: write back before other code runs.
//!
//! The executor keeps globals, instance attributes and its count of calls outside the places where
//! RustPython reads them. Every RustPython function that can run other code takes a
//! `&VirtualMachine`, so the executor does not hold one. It holds a [`RestrictedVm`], which gives
//! the real VM only after a write-back, or for an operand that is proved [`CacheSafe`]. Code that
//! forgets does not compile.
//!
//! Ask for the real VM in the call that needs it, as in `object.repr(runner.write_back())`. One
//! that is kept while translated code runs no longer stands for a write-back.
//!
//! The other methods are the exceptions to the rule. Add one only if it reads and changes no global
//! and no instance's dict, and reaches Python code only through `hooks`, which write back.

use rustpython_vm::builtins::{PyBaseExceptionRef, PyDict, PyFunction, PyStr, PyType};
use rustpython_vm::frame::FrameObjectRef;
use rustpython_vm::function::{ArgMapping, Callee, FuncArgs, PySetterValue};
use rustpython_vm::{
    AsObject, Context, Py, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine, signal,
};

use super::classes::CacheSafe;
use crate::interpreter::guards::given_builtins::has_foreign_builtins;
use crate::interpreter::library::corrections::numbers::real;
use crate::interpreter::limits::{depth, memory, stack, stop};
use crate::interpreter::vm::ownership::{Part, is_snippet_function, part_of};
use crate::interpreter::vm::{descriptors, text};

/// RustPython's VM, limited to what is safe while the executor's caches hold values.
#[derive(Clone, Copy)]
pub struct RestrictedVm<'a>(&'a VirtualMachine);

/// All of the executor's caches. It is a trait only so that this file need not import them.
pub trait Caches {
    /// Puts every cached value where RustPython reads it, and empties the caches.
    fn write_back(&self, vm: RestrictedVm<'_>);
}

impl<'a> RestrictedVm<'a> {
    #[inline(always)]
    pub fn new(vm: &'a VirtualMachine) -> Self {
        Self(vm)
    }

    /// Writes `caches` back, and gives the VM that can run any code.
    #[inline(always)]
    pub fn write_back(self, caches: &impl Caches) -> &'a VirtualMachine {
        caches.write_back(self);
        self.0
    }

    /// Gives the real VM with no write-back, for an operation on the objects that `_proof` is of.
    #[inline(always)]
    pub fn for_cache_safe(self, _proof: CacheSafe) -> &'a VirtualMachine {
        self.0
    }
}

macro_rules! error_constructors {
    ($($name:ident)*) => {$(
        pub fn $name(self, message: &str) -> PyBaseExceptionRef {
            self.0.$name(message)
        }
    )*};
}

/// Making and reading objects of native types.
impl<'a> RestrictedVm<'a> {
    #[inline(always)]
    pub fn ctx(self) -> &'a Context {
        &self.0.ctx
    }

    #[inline(always)]
    pub fn is_none(self, object: &PyObject) -> bool {
        self.0.is_none(object)
    }

    #[inline]
    pub fn option_if_none(self, object: PyObjectRef) -> Option<PyObjectRef> {
        self.0.option_if_none(object)
    }

    #[inline]
    pub fn unwrap_or_none(self, object: Option<PyObjectRef>) -> PyObjectRef {
        self.0.unwrap_or_none(object)
    }

    /// Converts an `int` of any size or subclass. `None` if it is too large for a float.
    pub fn int_to_float(self, int: &PyObject) -> Option<f64> {
        real(int, self.0)?.ok()
    }

    pub fn new_cell(self, value: Option<PyObjectRef>) -> PyResult {
        let (class, arguments) = (self.ctx().types.cell_type, Vec::from_iter(value));
        let new = class.slots().new.load().expect("cells can be made");
        new(class.to_owned(), FuncArgs::from(arguments), self.0)
    }

    /// Calls a generator function of the executor's own. That makes a frame, and does not run it.
    pub fn new_generator(self, function: &Py<PyFunction>, locals: Option<ArgMapping>) -> PyResult {
        function.invoke_with_locals(FuncArgs::default(), locals, self.0)
    }

    /// The `__name__` of a native function or a native type.
    pub fn native_name(self, object: &PyObject) -> Option<String> {
        text::of(&*object.get_attr(self.ctx().names.__name__, self.0).ok()?)
    }

    /// `__get__` of a native descriptor that only reads a field or binds a method. `None` if the
    /// object is no descriptor.
    #[inline(always)]
    pub fn native_get(
        self,
        descriptor: &PyObject,
        instance: Option<&PyObject>,
        class: Option<&Py<PyType>>,
    ) -> Option<PyResult> {
        let get = descriptor.class().slots().descr_get.load()?;
        let class = class.map(AsObject::as_object);
        Some(get(descriptor, instance, class, self.0))
    }

    /// `__set__` or `__delete__` of a native descriptor that only writes a field.
    #[inline(always)]
    pub fn native_set(
        self,
        descriptor: &PyObject,
        instance: PyObjectRef,
        value: PySetterValue,
    ) -> PyResult<()> {
        descriptors::write(descriptor, instance, value, self.0)
    }
}

/// Dicts, with keys that are hashed natively.
impl RestrictedVm<'_> {
    #[inline(always)]
    pub fn get_by_str(self, dict: &Py<PyDict>, key: &Py<PyStr>) -> PyResult<Option<PyObjectRef>> {
        dict.inner_getitem_opt(key, self.0)
    }

    #[inline(always)]
    pub fn get_by_int(self, dict: &Py<PyDict>, key: usize) -> PyResult<Option<PyObjectRef>> {
        dict.inner_getitem_opt(&key, self.0)
    }

    #[inline(always)]
    pub fn set_by_str(
        self,
        dict: &Py<PyDict>,
        key: &Py<PyStr>,
        value: PyObjectRef,
    ) -> PyResult<()> {
        dict.inner_setitem(key, value, self.0)
    }

    /// Looks in a dict that the engine made, such as the builtins, through any subclass's guard.
    pub fn get_guarded(self, dict: &Py<PyDict>, key: &Py<PyStr>) -> PyResult<Option<PyObjectRef>> {
        dict.get_item_opt(key, self.0)
    }
}

/// The parts of a function.
impl RestrictedVm<'_> {
    #[inline]
    pub fn part_of(self, function: &PyObject, part: Part) -> Option<PyObjectRef> {
        part_of(function, part, self.0)
    }

    /// Whether it is a snippet's function, and not the standard library's.
    pub fn is_snippet_function(self, function: &PyObject) -> bool {
        is_snippet_function(function, self.0)
    }

    pub fn has_foreign_builtins(self, function: &PyObject) -> bool {
        has_foreign_builtins(function, self.0)
    }

    /// Whether it is the dict of unguarded builtins, which the standard library's functions have.
    pub fn is_real_builtins(self, builtins: &PyObject) -> bool {
        builtins.is(&self.0.builtins.dict())
    }
}

/// Exceptions.
impl RestrictedVm<'_> {
    error_constructors!(new_recursion_error new_runtime_error new_system_error new_type_error new_value_error);

    pub fn new_stop_iteration(self, value: Option<PyObjectRef>) -> PyBaseExceptionRef {
        self.0.new_stop_iteration(value)
    }

    /// The exception that the innermost real frame is handling.
    #[inline]
    pub fn current_exception(self) -> Option<PyBaseExceptionRef> {
        self.0.current_exception()
    }

    #[inline]
    pub fn set_exception(self, exception: Option<PyBaseExceptionRef>) {
        self.0.set_exception(exception);
    }

    /// The exception that this frame or an outer one is handling. RustPython shows those of outer
    /// frames only through `sys.exception`.
    pub fn handled_exception(self) -> Option<PyBaseExceptionRef> {
        self.current_exception().or_else(|| {
            let methods = self.0.sys_module.def?.methods;
            let function = methods.iter().find(|it| it.name == "exception")?;
            let found = (function.func)(self.0, FuncArgs::default(), Callee::named(function.name));
            found.ok()?.downcast().ok()
        })
    }
}

/// Limits and frames.
impl RestrictedVm<'_> {
    /// The usual checkpoint: one load, unless a limit has sent a signal.
    #[inline(always)]
    pub fn check_signals(self) -> PyResult<()> {
        signal::check_signals(self.0)
    }

    /// A slower checkpoint, at which RustPython also frees the memory that it has put off freeing.
    #[inline(always)]
    pub fn check_signals_and_free(self) -> PyResult<()> {
        self.0.check_signals()
    }

    /// Raises if the run has been stopped, even if its signal was missed.
    #[inline(always)]
    pub fn check_stop(self) -> PyResult<()> {
        stop::check(self.0)
    }

    #[inline(always)]
    pub fn check_stack(self) -> PyResult<()> {
        stack::check(self.0)
    }

    /// Stops the run unless `bytes` more fit in `max_memory`.
    #[inline(always)]
    pub fn reserve_memory(self, bytes: usize) -> PyResult<()> {
        memory::reserve(bytes as u64, self.0)
    }

    /// Whether one more call stays within the recursion limit.
    #[inline(always)]
    pub fn has_room_for_a_call(self, frameless_calls: isize) -> bool {
        let frames = self.0.current_recursion_depth();
        frames.wrapping_add_signed(frameless_calls) < depth::limit(self.0)
    }

    /// Lowers RustPython's recursion limit by the calls that it has no frame for.
    #[inline(always)]
    pub fn set_frameless_calls(self, calls: isize) {
        depth::set_hidden(calls, self.0);
    }

    /// Runs `work` with `frame` as the innermost real frame, handling the exception `handling`.
    #[inline(always)]
    pub fn with_frame<T>(
        self,
        frame: &FrameObjectRef,
        handling: Option<PyBaseExceptionRef>,
        work: impl FnOnce() -> PyResult<T>,
    ) -> PyResult<T> {
        // The caller has checked the recursion limit, so RustPython must not refuse the frame.
        let vm = self.0;
        let mut limit = Some(vm.recursion_limit.replace(usize::MAX));
        let mut restore_limit = || limit.take().inspect(|limit| vm.recursion_limit.set(*limit));
        let result = vm.resume_gen_frame(frame, handling, |_| {
            restore_limit();
            work()
        });
        restore_limit();
        result
    }
}

/// RustPython's downcasts, which want the VM only to find a class or to make an error.
pub trait Downcast {
    /// The object, if its class is `T`'s and not a subclass.
    fn exact<T: PyPayload>(&self, vm: RestrictedVm<'_>) -> Option<&Py<T>>;

    /// The object, if it is a `T`, or else a `TypeError`.
    fn try_as<T: PyPayload>(&self, vm: RestrictedVm<'_>) -> PyResult<&Py<T>>;
}

impl Downcast for PyObject {
    #[inline(always)]
    fn exact<T: PyPayload>(&self, vm: RestrictedVm<'_>) -> Option<&Py<T>> {
        self.downcast_ref_if_exact(vm.0)
    }

    #[inline(always)]
    fn try_as<T: PyPayload>(&self, vm: RestrictedVm<'_>) -> PyResult<&Py<T>> {
        self.try_downcast_ref(vm.0)
    }
}
