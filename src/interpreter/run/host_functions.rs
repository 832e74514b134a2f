//! The snippet's side of a host function.

use std::cell::Cell;

use rustpython_vm::builtins::{PyBaseExceptionRef, PyDict, PyStrInterned, PyType};
use rustpython_vm::function::{ArgIntoFloat, FuncArgs};
use rustpython_vm::{AsObject, Py, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine};

use super::values::{self, Export};
use crate::allocator::uncounted;
use crate::interpreter::environment::clock;
use crate::interpreter::environment::host::HostConnection;
use crate::interpreter::library::Library;
use crate::interpreter::limits::stop;
use crate::interpreter::vm::custom_types::python_class;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::request::{CallId, HostCall, HostReply, Question, Request};

thread_local! {
    /// Whether this run has made an awaitable call, or one that failed.
    static MAY_HAVE_UNSEEN: Cell<bool> = const { Cell::new(false) };
}

#[derive(Debug)]
struct HostFunction {
    name: String,
    is_awaitable: bool,
}

python_class!(HostFunction, "host_function", |class, context| {
    class.slots().call.store(Some(|function, arguments, vm| {
        call(function.try_downcast_ref(vm)?, arguments, vm)
    }));
    class.slots().repr.store(Some(|function, vm| {
        let name = &function.try_downcast_ref::<HostFunction>(vm)?.name;
        Ok(vm.ctx.new_str(format!("<host function {name}>")))
    }));
    let name = context.new_readonly_getset("__name__", class, |function: PyRef<HostFunction>| {
        function.name.clone()
    });
    class.set_str_attr("__name__", name, context);
});

/// A host function that was given to one run only, and is removed before the session's next.
pub struct RunFunction {
    name: &'static PyStrInterned,
    function: PyObjectRef,
    /// The global of the same name that it hides.
    hidden: Option<PyObjectRef>,
}

/// Defines a run's host functions, and returns those that are for this run only.
pub fn define(
    request: &Request,
    globals: &Py<PyDict>,
    vm: &VirtualMachine,
) -> PyResult<Vec<RunFunction>> {
    let mut run_functions = Vec::new();
    for name in &request.functions {
        let is_own = request.own_functions.contains(name);
        let function = HostFunction {
            name: name.clone(),
            is_awaitable: request.environment.awaitable.contains(name),
        }
        .into_pyobject(vm);
        let name = vm.ctx.intern_str(name.as_str());
        let hidden = globals.get_item_opt(name, vm)?;
        if is_own || hidden.is_none() {
            globals.set_item(name, function.clone(), vm)?;
        }
        if is_own {
            run_functions.push(RunFunction {
                name,
                function,
                hidden,
            });
        }
    }
    Ok(run_functions)
}

impl RunFunction {
    /// Removes the function and restores the global that it hid, unless the run has rebound the
    /// name.
    pub fn remove(self, globals: &Py<PyDict>, vm: &VirtualMachine) -> PyResult<()> {
        match (globals.get_item_opt(self.name, vm)?, self.hidden) {
            (Some(bound), _) if !bound.is(&self.function) => Ok(()),
            (_, Some(hidden)) => globals.set_item(self.name, hidden, vm),
            (Some(_), None) => globals.del_item(self.name, vm),
            (None, None) => Ok(()),
        }
    }
}

fn call(function: &Py<HostFunction>, mut arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    if function.is_awaitable {
        MAY_HAVE_UNSEEN.set(true);
        arguments.prepend_arg(function.to_owned().into());
        return Library::call("_awaiting", "call", arguments, vm);
    }
    let started = clock::before_waiting(vm)?;
    let result = finish_call(start(function, arguments, vm)?, vm);
    clock::after_waiting(started, vm).and(result)
}

/// Sends a call to the host without waiting, and returns its id. The first argument is the
/// function.
pub fn start_call(mut arguments: FuncArgs, vm: &VirtualMachine) -> PyResult<u64> {
    let function = vm.unwrap_or_none(arguments.take_positional());
    start(function.try_downcast_ref(vm)?, arguments, vm)
}

fn start(function: &Py<HostFunction>, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult<u64> {
    let (connection, mut export) = (HostConnection::of(vm)?, Export::new());
    export.simplifies = !connection.has_opaque_arguments;
    let mut call = uncounted(|| HostCall {
        name: function.name.clone(),
        args: Vec::with_capacity(arguments.args.len()),
        kwargs: Vec::with_capacity(arguments.kwargs.len()),
    });
    for argument in &arguments.args {
        call.args.push(export.value(argument, vm)?);
    }
    for (name, argument) in arguments.kwargs {
        call.kwargs
            .push((uncounted(|| name.to_string()), export.value(&argument, vm)?));
    }
    stop::check(vm)?;
    Ok(uncounted(|| connection.host.ask(Question::Call(call))).0)
}

/// Waits for a call's result.
pub fn finish_call(number: u64, vm: &VirtualMachine) -> PyResult {
    match HostConnection::of(vm)?.reply_to(CallId(number), vm)? {
        HostReply::Return(value) => values::to_python(&value, vm),
        HostReply::Raise { kind, message } => {
            MAY_HAVE_UNSEEN.set(true);
            Library::call("_unseen", "note_failed_call", (), vm)?;
            Err(exception(&kind, &message, vm))
        }
        HostReply::Environment(_) | HostReply::Finish => {
            Err(vm.new_runtime_error("the caller answered another question"))
        }
    }
}

/// Says on stderr which calls came to nothing. Call it once a run has ended.
pub fn report_unseen(vm: &VirtualMachine) {
    if MAY_HAVE_UNSEEN.take() {
        // The run has its ending, which only a limit can change.
        let _ = Library::call("_unseen", "report", (true,), vm);
    }
}

pub fn withdraw_call(number: u64) {
    HostConnection::current()
        .inspect(|connection| uncounted(|| connection.host.withdraw(CallId(number))));
}

/// Waits until one of `calls` has its reply, and returns the ids of those that have.
pub fn wait(
    calls: Vec<u64>,
    at_most: Option<ArgIntoFloat>,
    vm: &VirtualMachine,
) -> PyResult<Vec<PyObjectRef>> {
    let at_most = at_most
        .map(|seconds| clock::duration(seconds, vm))
        .transpose()?;
    Ok(clock::wait(calls, at_most, vm)?
        .into_iter()
        .map(|number| vm.new_pyobj(number))
        .collect())
}

fn exception(kind: &str, message: &str, vm: &VirtualMachine) -> PyBaseExceptionRef {
    let class =
        Library::current().and_then(|library| library.native_builtins.get_item(kind, vm).ok());
    class
        .and_then(|class| class.downcast::<PyType>().ok())
        .filter(|class| class.is_subtype(vm.ctx.exceptions.exception_type))
        .and_then(|class| {
            vm.invoke_exception(&class, vec![vm.ctx.new_str(message).into()])
                .ok()
        })
        .unwrap_or_else(|| vm.new_runtime_error(message.to_owned()))
}
