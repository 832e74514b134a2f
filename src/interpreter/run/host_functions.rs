//! The snippet's side of a host function.

use rustpython_vm::builtins::{PyBaseExceptionRef, PyType};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{Py, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine};

use super::values::{self, Export};
use crate::allocator::uncounted;
use crate::interpreter::library::Library;
use crate::interpreter::limits::stop::{self, Halt};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::own_types::python_class;
use crate::interpreter::world::host::Line;
use crate::request::{HostCall, HostReply};

#[derive(Debug)]
struct HostFunction {
    name: String,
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

pub fn new(name: &str, vm: &VirtualMachine) -> PyObjectRef {
    let name = name.to_owned();
    HostFunction { name }.into_pyobject(vm)
}

fn call(function: &Py<HostFunction>, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let mut export = Export::new();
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
    let line = Line::of(vm)?;
    let reply = vm.allow_threads(|| uncounted(|| line.host.call(call)));
    let result = match &reply {
        HostReply::Return(value) => values::to_python(value, vm),
        HostReply::Raise { kind, message } => Err(exception(kind, message, vm)),
        HostReply::Finish => Err(stop::raise(Halt::Finished, vm)),
    };
    uncounted(|| drop(reply));
    result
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
