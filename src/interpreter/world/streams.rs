//! `sys.stdout`, `sys.stderr` and `print`.

use rustpython_vm::builtins::{PyStr, PyStrRef};
use rustpython_vm::function::{ArgIterable, FuncArgs};
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine};

use super::host::Line;
use crate::allocator::uncounted;
use crate::interpreter::limits;
use crate::interpreter::limits::stop::{self, Halt};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::own_types::{add_method, python_class};
use crate::interpreter::vm::wrappers::Original;
use crate::outcome::{Limit, Stream};

#[derive(Debug)]
struct OutputStream(Stream);

python_class!(OutputStream, "OutputStream", |class, context| {
    add_method(class, "write", write_text);
    add_method(
        class,
        "writelines",
        |stream: PyRef<OutputStream>, lines: ArgIterable<PyStrRef>, vm: &VirtualMachine| {
            lines
                .iter(vm)?
                .try_for_each(|line| write_text(stream.clone(), line?, vm).map(drop))
        },
    );
    add_method(class, "flush", |_: PyObjectRef| ());
    add_method(class, "reconfigure", |_: FuncArgs| ());
    add_method(class, "isatty", |_: PyObjectRef| false);
    add_method(class, "writable", |_: PyObjectRef| true);
    class.set_str_attr("closed", context.false_value.clone(), context);
    class.set_str_attr("encoding", context.new_str("utf-8"), context);
});

fn write_text(stream: PyRef<OutputStream>, text: PyStrRef, vm: &VirtualMachine) -> PyResult<usize> {
    write(stream.0, &text.as_wtf8().to_string_lossy(), vm)?;
    Ok(text.char_len())
}

pub fn new(stream: Stream, vm: &VirtualMachine) -> PyObjectRef {
    OutputStream(stream).into_pyobject(vm)
}

/// Passes text to the host. The host cuts it at `max_output`; we stop the snippet there.
pub fn write(stream: Stream, text: &str, vm: &VirtualMachine) -> PyResult<()> {
    stop::check(vm)?;
    let Some(line) = Line::current() else {
        return Ok(());
    };
    let room = limits::current()
        .max_output
        .saturating_sub(line.printed.get());
    let end =
        text.ceil_char_boundary(usize::try_from(room.saturating_add(1)).unwrap_or(usize::MAX));
    line.printed.update(|printed| printed + end as u64);
    if end > 0 {
        uncounted(|| line.host.write(stream, &text[..end]));
    }
    match end as u64 > room {
        true => Err(stop::raise(Halt::Limit(Limit::MaxOutput), vm)),
        false => Ok(()),
    }
}

/// `print`. A line of plain values goes out in one write, which a worker pays a system call for.
pub fn print(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let stdout = vm
        .sys_module
        .dict()
        .get_item_opt(vm.ctx.intern_str("stdout"), vm)?;
    let stream = stdout
        .as_ref()
        .and_then(|stdout| stdout.downcast_ref::<OutputStream>());
    let is_simple =
        arguments.kwargs.is_empty() && arguments.args.iter().all(|item| is_plain(item, vm));
    let Some(stream) = stream.filter(|_| is_simple) else {
        return original(arguments);
    };
    let mut line = String::new();
    for (index, item) in arguments.args.iter().enumerate() {
        if index > 0 {
            line.push(' ');
        }
        line.push_str(&item.str(vm)?.as_wtf8().to_string_lossy());
    }
    line.push('\n');
    write(stream.0, &line, vm)?;
    Ok(vm.ctx.none())
}

/// Whether `str(item)` is short and runs no code.
fn is_plain(item: &PyObject, vm: &VirtualMachine) -> bool {
    const SHORT: usize = 4096;
    let types = &vm.ctx.types;
    match item.downcast_ref_if_exact::<PyStr>(vm) {
        Some(text) => text.as_wtf8().len() <= SHORT,
        None => [
            types.int_type,
            types.float_type,
            types.bool_type,
            types.none_type,
        ]
        .iter()
        .any(|class| item.class().is(*class)),
    }
}
