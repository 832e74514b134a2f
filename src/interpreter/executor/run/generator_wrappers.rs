//! Gives a translated generator a Python object, once Python code can see it.
//!
//! That object, the *wrapper*, is a real generator. Its frame's locals are a [`StateHolder`], which
//! has the translated generator's registers. Where it can, the executor resumes the holder directly
//! and only updates the wrapper's flags. Where RustPython resumes the wrapper, the wrapper's
//! bytecode calls the holder.

use std::fmt;
use std::sync::OnceLock;

use rustpython_vm::builtins::{PyBaseExceptionRef, PyCode, PyGenerator, PyStrRef};
use rustpython_vm::bytecode::{CodeFlags, Opcode};
use rustpython_vm::common::lock::PyMutex;
use rustpython_vm::function::{ArgMapping, FuncArgs};
use rustpython_vm::object::{MaybeTraverse, TraverseFn};
use rustpython_vm::protocol::{PyIter, PyIterReturn};
use rustpython_vm::{Context, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine};

use super::exceptions::hide_own_frame;
use super::frame::{Frame, Runner};
use super::generators::Input;
use crate::interpreter::executor::program::assembler::{self, Assembler};
use crate::interpreter::executor::program::op::{Op, Register, Source};
use crate::interpreter::executor::restricted_vm::{Downcast, RestrictedVm};
use crate::interpreter::executor::state::ExecutorState;
use crate::interpreter::executor::values::value::{GeneratorState, Value};
use crate::interpreter::vm::custom_types;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::native_types::NativeType;

/// `Ok` with what a generator yields, or `Err` with what it returns.
pub type Resumed = Result<Value, Value>;

/// A generator's state as a Python object. It is locked while the generator runs.
pub struct StateHolder(PyMutex<GeneratorState>);

impl StateHolder {
    pub fn new(generator: GeneratorState) -> Self {
        Self(PyMutex::new(generator))
    }

    pub fn object_in(&self, register: usize) -> Option<PyObjectRef> {
        Some(self.0.try_lock()?.slots.get(register)?.object()?.to_owned())
    }
}

impl fmt::Debug for StateHolder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("generator_state")
    }
}

impl MaybeTraverse for StateHolder {
    const HAS_TRAVERSE: bool = true;

    /// A running generator is skipped, so the collector takes all that it holds for reachable.
    fn try_traverse(&self, visit: &mut TraverseFn<'_>) {
        self.0
            .try_lock()
            .inspect(|generator| generator.traverse(visit));
    }
}

impl PyPayload for StateHolder {
    fn class(context: &Context) -> NativeType {
        static CLASS: OnceLock<NativeType> = OnceLock::new();
        custom_types::class(
            &CLASS,
            "generator_state",
            context.types.object_type,
            |class, _| {
                class.slots().call.store(Some(call_holder));
            },
        )
    }
}

/// `None` unless the object is a wrapper.
#[inline]
pub fn holder_of(wrapper: &PyObject) -> Option<PyObjectRef> {
    let frame = wrapper
        .downcast_ref::<PyGenerator>()?
        .as_coro()
        .frame_opt()?;
    let holder = frame.iframe().locals.get()?.obj();
    holder
        .downcastable::<StateHolder>()
        .then(|| holder.to_owned())
}

pub fn is_running(wrapper: &PyObject) -> bool {
    holder_of(wrapper).is_some_and(|holder| {
        holder
            .downcast_ref::<StateHolder>()
            .is_some_and(|it| it.0.is_locked())
    })
}

pub fn already_running(vm: RestrictedVm<'_>) -> PyBaseExceptionRef {
    vm.new_value_error("generator already executing")
}

impl Runner<'_> {
    /// `names` are its `__name__` and `__qualname__`, which are otherwise those of its code.
    pub fn wrap_generator(
        self,
        generator: GeneratorState,
        names: Option<(PyStrRef, PyStrRef)>,
    ) -> PyResult {
        let Runner { state, vm } = self;
        // RustPython frees the frames of dead generators only at this kind of checkpoint.
        vm.check_signals_and_free()?;
        let code = &generator.code;
        let (name, qualified) =
            names.unwrap_or_else(|| (code.obj_name.to_owned(), code.qualname.to_owned()));
        let owner = match state.wrapper_function.get() {
            Some(owner) => owner,
            None => {
                let vm = self.write_back();
                let owner = assembler::function(wrapper_code(vm), &state.globals.dict, vm)?;
                state.wrapper_function.get_or_init(|| owner)
            }
        };
        let has_started = generator.position != 0;
        let holder = ArgMapping::new(StateHolder::new(generator).into_ref(vm.ctx()).into());
        let wrapper = vm.new_generator(owner, Some(holder))?;
        let real = wrapper.try_as::<PyGenerator>(vm)?.as_coro();
        real.set_name(name);
        real.set_qualname(qualified);
        if has_started {
            real.frame().set_lasti(AFTER_YIELD);
        }
        Ok(wrapper)
    }

    /// Resumes the holder directly, and keeps the wrapper's flags in step.
    pub fn resume_wrapped(
        self,
        wrapper: &PyObject,
        holder: &PyObject,
        sent: Value,
        is_framed: bool,
    ) -> PyResult<Resumed> {
        let vm = self.vm;
        let real = wrapper.try_as::<PyGenerator>(vm)?.as_coro();
        if real.closed() {
            return Ok(Err(Value::None));
        }
        let holder = holder.try_as::<StateHolder>(vm)?;
        let mut generator = holder.0.try_lock().ok_or_else(|| already_running(vm))?;
        if generator.position == 0 {
            real.frame().set_lasti(AFTER_YIELD);
        }
        let result = self.resume(&mut generator, Input::Send(sent), is_framed);
        if generator.is_finished() {
            real.closed.store(true);
            return result.map(Err);
        }
        result.map(Ok)
    }

    /// The iterator of the `yield from` at which the wrapped generator is suspended.
    pub fn delegate_of(self, wrapper: &PyObject) -> Option<PyObjectRef> {
        let holder = holder_of(wrapper)?.downcast::<StateHolder>().ok()?;
        let generator = holder.0.try_lock()?;
        match self.body_of_generator(&generator.code).ok()?.ops[generator.position as usize] {
            Op::Yield { delegate, .. } => Some(
                generator
                    .slots
                    .get(usize::from(delegate?))?
                    .object()?
                    .to_owned(),
            ),
            _ => None,
        }
    }
}

impl Frame<'_> {
    /// One step of a `yield from`. Says whether the delegate has finished.
    pub fn send(&mut self, to: Register, delegate: Register, from: Source) -> PyResult<bool> {
        let (runner, vm, sent) = (self.runner, self.runner.vm, self.take(from));
        let delegate = self.peek_object(delegate.into());
        let step = match holder_of(&delegate).filter(|_| matches!(sent, Value::None)) {
            Some(holder) => runner.resume_wrapped(&delegate, &holder, sent, false)?,
            None => {
                let step = match sent {
                    Value::None => PyIter::new(&*delegate).next(runner.write_back()),
                    sent => {
                        let (sent, vm) = (sent.into_object(vm), runner.write_back());
                        PyIterReturn::from_pyresult(vm.call_method(&delegate, "send", (sent,)), vm)
                    }
                };
                match step? {
                    PyIterReturn::Return(item) => Ok(Value::from_object(item, vm)),
                    PyIterReturn::StopIteration(result) => {
                        Err(Value::from_object(vm.unwrap_or_none(result), vm))
                    }
                }
            }
        };
        let has_finished = step.is_err();
        self.set(to, step.unwrap_or_else(|result| result));
        Ok(has_finished)
    }
}

/// The holder's `__call__`, for the wrapper's bytecode. Takes whether to throw, and the value or
/// exception. Gives `(True, yielded)`, `(False, returned)` or `(None, exception)`. It does not
/// raise the exception, which would add the wrapper to the traceback.
fn call_holder(holder: &PyObject, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let (is_thrown, input): (bool, PyObjectRef) = arguments.bind(vm)?;
    let input = match is_thrown {
        true => Input::Throw(
            input
                .try_downcast(vm)
                .inspect(|raised: &PyBaseExceptionRef| hide_own_frame(raised))?,
        ),
        false => Input::Send(Value::from_object(input, RestrictedVm::new(vm))),
    };
    let state = ExecutorState::of(vm)?;
    let runner @ Runner { vm, .. } = Runner::new(&state, vm);
    let mut generator = holder
        .try_as::<StateHolder>(vm)?
        .0
        .try_lock()
        .ok_or_else(|| already_running(vm))?;
    let result = runner.without_counting_a_frame(|_| runner.resume(&mut generator, input, false));
    let (kind, value) = match result {
        Ok(value) => (Value::bool(!generator.is_finished()), value.into_object(vm)),
        Err(raised) => (Value::None, raised.into()),
    };
    Ok(vm.ctx().new_tuple(vec![kind.into_object(vm), value]).into())
}

/// The instruction at which a wrapper is suspended between two steps.
const AFTER_YIELD: u32 = 16;

/// A loop that calls the holder with what was sent or thrown in, and then yields, returns or
/// re-raises according to [`call_holder`]'s answer.
fn wrapper_code(vm: &VirtualMachine) -> PyRef<PyCode> {
    use Opcode::*;
    let mut code = Assembler::default();
    code.add(ReturnGenerator, 0);
    let sent = code.here();
    code.add(LoadSmallInt, 0);
    let call = code.here();
    code.add_all(&[
        (LoadLocals, 0),
        (Swap, 3),
        (Call, 1),
        (UnpackSequence, 2),
        (Copy, 1),
    ]);
    // These jump to the `PopTop` and to the `ReturnValue` below.
    code.add_all(&[(PopJumpIfNone, 6), (PopJumpIfFalse, 3)]);
    let yielding = code.here();
    code.add(YieldValue, 0);
    assert_eq!(code.here(), AFTER_YIELD);
    code.jump_back(sent);
    code.add_all(&[(ReturnValue, 0), (PopTop, 0), (Reraise, 0)]);
    code.catch(0, code.here());
    code.catch(yielding, code.here());
    code.add(LoadSmallInt, 1);
    code.jump_back(call);
    code.finish(CodeFlags::GENERATOR, (0, 4), None, vm)
}
