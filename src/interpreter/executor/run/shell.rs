//! Gives one of our generators an object: a real generator, its *shell*, that holds its *core*.
//!
//! Where we can, we resume the core and only keep the shell's state in step. Where RustPython
//! resumes the shell, the shell's code calls the core.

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
use crate::interpreter::executor::machine::Machine;
use crate::interpreter::executor::program::assembly::{self, Assembly};
use crate::interpreter::executor::program::op::{Op, Register, Source};
use crate::interpreter::executor::values::value::{Suspended, Value};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::native_types::NativeType;
use crate::interpreter::vm::own_types;

/// What a generator yields, or else what it returns.
pub type Step = Result<Value, Value>;

/// It is locked while it runs.
pub struct Core(PyMutex<Suspended>);

impl Core {
    pub fn new(generator: Suspended) -> Self {
        Self(PyMutex::new(generator))
    }

    pub fn object_in(&self, register: usize) -> Option<PyObjectRef> {
        Some(self.0.try_lock()?.slots.get(register)?.object()?.to_owned())
    }
}

impl fmt::Debug for Core {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("generator_core")
    }
}

impl MaybeTraverse for Core {
    const HAS_TRAVERSE: bool = true;

    /// What a running one holds counts as reachable.
    fn try_traverse(&self, visit: &mut TraverseFn<'_>) {
        self.0
            .try_lock()
            .inspect(|generator| generator.traverse(visit));
    }
}

impl PyPayload for Core {
    fn class(context: &Context) -> NativeType {
        static CLASS: OnceLock<NativeType> = OnceLock::new();
        own_types::class(
            &CLASS,
            "generator_core",
            context.types.object_type,
            |class, _| {
                class.slots().call.store(Some(call_core));
            },
        )
    }
}

#[inline]
pub fn core_of(shell: &PyObject) -> Option<PyObjectRef> {
    let frame = shell.downcast_ref::<PyGenerator>()?.as_coro().frame_opt()?;
    let core = frame.iframe().locals.get()?.obj();
    core.downcastable::<Core>().then(|| core.to_owned())
}

pub fn is_running(shell: &PyObject) -> bool {
    core_of(shell).is_some_and(|core| {
        core.downcast_ref::<Core>()
            .is_some_and(|it| it.0.is_locked())
    })
}

pub fn already_running(vm: &VirtualMachine) -> PyBaseExceptionRef {
    vm.new_value_error("generator already executing")
}

impl Runner<'_> {
    /// Without `names`, it has those of its code.
    pub fn new_shell(self, generator: Suspended, names: Option<(PyStrRef, PyStrRef)>) -> PyResult {
        let Runner { machine, vm } = self;
        // RustPython frees a generator's frame only at this kind of checkpoint.
        vm.check_signals()?;
        let code = &generator.code;
        let (name, qualified) =
            names.unwrap_or_else(|| (code.obj_name.to_owned(), code.qualname.to_owned()));
        let owner = match machine.shell_maker.get() {
            Some(owner) => owner,
            None => {
                let owner = assembly::function(shell_code(vm), &machine.globals.dict, vm)?;
                machine.shell_maker.get_or_init(|| owner)
            }
        };
        let has_started = generator.position != 0;
        let core = ArgMapping::new(Core::new(generator).into_pyobject(vm));
        let shell = owner.invoke_with_locals(FuncArgs::default(), Some(core), vm)?;
        let state = shell.try_downcast_ref::<PyGenerator>(vm)?.as_coro();
        state.set_name(name);
        state.set_qualname(qualified);
        if has_started {
            state.frame().set_lasti(AFTER_YIELD);
        }
        Ok(shell)
    }

    pub fn resume_shell(
        self,
        shell: &PyObject,
        core: &PyObject,
        sent: Value,
        is_framed: bool,
    ) -> PyResult<Step> {
        let vm = self.vm;
        let state = shell.try_downcast_ref::<PyGenerator>(vm)?.as_coro();
        if state.closed() {
            return Ok(Err(Value::None));
        }
        let core = core.try_downcast_ref::<Core>(vm)?;
        let mut generator = core.0.try_lock().ok_or_else(|| already_running(vm))?;
        if generator.position == 0 {
            state.frame().set_lasti(AFTER_YIELD);
        }
        let result = self.resume(&mut generator, Input::Send(sent), is_framed);
        if generator.is_finished() {
            state.closed.store(true);
            return result.map(Err);
        }
        result.map(Ok)
    }

    /// The iterator of the `yield from` at which it stands.
    pub fn delegate_of(self, shell: &PyObject) -> Option<PyObjectRef> {
        let core = core_of(shell)?.downcast::<Core>().ok()?;
        let generator = core.0.try_lock()?;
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
    /// A step of a `yield from`. Says whether the delegate has finished.
    pub fn send(&mut self, to: Register, delegate: Register, from: Source) -> PyResult<bool> {
        let (runner, vm, sent) = (self.runner, self.runner.vm, self.take(from));
        let delegate = self.peek_object(delegate.into());
        let step = match core_of(&delegate).filter(|_| matches!(sent, Value::None)) {
            Some(core) => runner.resume_shell(&delegate, &core, sent, false)?,
            None => {
                runner.publish();
                let step = match sent {
                    Value::None => PyIter::new(&*delegate).next(vm),
                    sent => PyIterReturn::from_pyresult(
                        vm.call_method(&delegate, "send", (sent.into_object(vm),)),
                        vm,
                    ),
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

/// Takes whether to throw, and the value or exception. Gives a pair: true, false or `None` for a
/// yield, a return or an exception, and that value. To raise would add the shell to the traceback.
fn call_core(core: &PyObject, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let (is_thrown, input): (bool, PyObjectRef) = arguments.bind(vm)?;
    let input = match is_thrown {
        true => Input::Throw(
            input
                .try_downcast(vm)
                .inspect(|raised: &PyBaseExceptionRef| hide_own_frame(raised))?,
        ),
        false => Input::Send(Value::from_object(input, vm)),
    };
    let machine = Machine::of(vm)?;
    let runner = Runner {
        machine: &machine,
        vm,
    };
    let mut generator = core
        .try_downcast_ref::<Core>(vm)?
        .0
        .try_lock()
        .ok_or_else(|| already_running(vm))?;
    let result = runner.without_counting_a_frame(|| runner.resume(&mut generator, input, false));
    let (kind, value) = match result {
        Ok(value) => (Value::bool(!generator.is_finished()), value.into_object(vm)),
        Err(raised) => (Value::None, raised.into()),
    };
    Ok(vm.new_tuple((kind.into_object(vm), value)).into())
}

/// Where a shell stands between two steps.
const AFTER_YIELD: u32 = 16;

fn shell_code(vm: &VirtualMachine) -> PyRef<PyCode> {
    use Opcode::*;
    let mut code = Assembly::default();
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
    // These skip to the `PopTop` and to the `ReturnValue`.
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
