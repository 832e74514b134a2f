//! `sys.stdout`, `sys.stderr` and `print`.

use rustpython_vm::builtins::{PyStr, PyStrRef};
use rustpython_vm::function::{ArgBytesLike, ArgIterable, FuncArgs};
use rustpython_vm::{
    AsObject, Context, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine,
};

use super::host::HostConnection;
use super::stop_points;
use crate::allocator::uncounted;
use crate::config::Limit;
use crate::interpreter::limits;
use crate::interpreter::limits::stop::{self, Halt};
use crate::interpreter::vm::custom_types::{add_method, python_class};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::native_types::NativeType;
use crate::interpreter::vm::wrappers::Original;
use crate::outcome::Stream;

#[derive(Debug)]
struct OutputStream(Stream);

/// The `buffer` of an [`OutputStream`].
#[derive(Debug)]
struct OutputBuffer(Stream);

python_class!(OutputStream, "OutputStream", |class, context| {
    add_method(class, "write", write_text);
    add_method(class, "fileno", |stream: PyRef<OutputStream>| {
        descriptor(stream.0)
    });
    add_method(class, "reconfigure", |_: FuncArgs| ());
    let buffer = |stream: PyRef<OutputStream>| OutputBuffer(stream.0);
    add_method(class, "detach", buffer);
    class.set_str_attr(
        "buffer",
        context.new_readonly_getset("buffer", class, buffer),
        context,
    );
    let name = |stream: PyRef<OutputStream>| ["<stdout>", "<stderr>"][descriptor(stream.0) - 1];
    class.set_str_attr(
        "name",
        context.new_readonly_getset("name", class, name),
        context,
    );
    for (name, text) in [("encoding", "utf-8"), ("errors", "replace"), ("mode", "w")] {
        class.set_str_attr(name, context.new_str(text), context);
    }
    add_file_methods(class, context);
});

python_class!(OutputBuffer, "OutputBuffer", |class, context| {
    add_method(
        class,
        "write",
        |buffer: PyRef<OutputBuffer>, bytes: ArgBytesLike, vm: &VirtualMachine| {
            bytes.with_ref(|bytes| write(buffer.0, bytes, vm).map(|()| bytes.len()))
        },
    );
    add_method(class, "fileno", |buffer: PyRef<OutputBuffer>| {
        descriptor(buffer.0)
    });
    add_file_methods(class, context);
});

fn add_file_methods(class: NativeType, context: &Context) {
    add_method(
        class,
        "writelines",
        |file: PyObjectRef, lines: ArgIterable, vm: &VirtualMachine| {
            lines
                .iter(vm)?
                .try_for_each(|line| vm.call_method(&file, "write", (line?,)).map(drop))
        },
    );
    for name in ["flush", "close"] {
        add_method(class, name, |_: PyObjectRef| ());
    }
    for name in ["isatty", "readable", "seekable"] {
        add_method(class, name, |_: PyObjectRef| false);
    }
    add_method(class, "writable", |_: PyObjectRef| true);
    class.set_str_attr("closed", context.false_value.clone(), context);
}

fn descriptor(stream: Stream) -> usize {
    match stream {
        Stream::Stdout => 1,
        Stream::Stderr => 2,
    }
}

fn write_text(stream: PyRef<OutputStream>, text: PyStrRef, vm: &VirtualMachine) -> PyResult<usize> {
    write(stream.0, text.as_wtf8().to_string_lossy().as_bytes(), vm)?;
    Ok(text.char_len())
}

/// Flushes what a snippet has put in place of the standard streams, as Python does when it ends.
pub fn flush_replacements(vm: &VirtualMachine) {
    let sys = vm.sys_module.dict();
    for name in [vm.ctx.intern_str("stdout"), vm.ctx.intern_str("stderr")] {
        if let Ok(Some(stream)) = sys.get_item_opt(name, vm)
            && !stream.downcastable::<OutputStream>()
        {
            // The replacement may be closed, or may not be a stream at all.
            let _ = vm.call_method(&stream, "flush", ());
        }
    }
}

pub fn new(stream: Stream, vm: &VirtualMachine) -> PyObjectRef {
    OutputStream(stream).into_pyobject(vm)
}

/// Passes output to the host, which truncates it at `max_output`. Past that, the run is halted,
/// unless the stream is only cut.
pub fn write(stream: Stream, bytes: &[u8], vm: &VirtualMachine) -> PyResult<()> {
    stop::check(vm)?;
    let Some(connection) = HostConnection::current().filter(|_| !stop::is_tidying()) else {
        return Ok(());
    };
    let printed = &connection.printed[connection.output.count_of(stream)];
    if let Some(room) = stop_points::room_after(printed.get(), &connection)
        && bytes.len() as u64 > room
    {
        return Err(stop::raise(Halt::Finished, vm));
    }
    let room = limits::current().max_output.saturating_sub(printed.get());
    // One byte too many tells the host of the limit.
    let most = room.saturating_add((!connection.output.cuts(stream)).into());
    let end = bytes.len().min(usize::try_from(most).unwrap_or(usize::MAX));
    printed.update(|printed| printed + end as u64);
    if end > 0 {
        uncounted(|| connection.host.write(stream, &bytes[..end]));
    }
    match end as u64 > room {
        true => Err(stop::raise(Halt::Limit(Limit::MaxOutput), vm)),
        false => Ok(()),
    }
}

/// `print`. A line of plain values goes out in one write, since each write costs a worker a system
/// call.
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
    write(stream.0, line.as_bytes(), vm)?;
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
