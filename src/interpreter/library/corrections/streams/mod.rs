//! Corrections to `io.StringIO` and `io.BytesIO`.

mod characters;
mod string_io;

use rustpython_vm::function::{FuncArgs, OptionalOption};
use rustpython_vm::{AsObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::limits::estimate::native_base;

use crate::interpreter::vm::wrappers::Original;
pub use string_io::StringIo;

/// `BytesIO.seek`, which stops at the start if it is sent further back from the end.
pub fn seek_bytes(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let (file, offset, whence) = match &arguments.args[..] {
        _ if !arguments.kwargs.is_empty() => return original(arguments),
        [file, offset] => (file, offset, 0),
        [file, offset, whence] => (file, offset, whence.clone().try_into_value(vm)?),
        _ => return original(arguments),
    };
    let offset: isize = offset.clone().try_into_value(vm)?;
    let seek = |offset: isize, whence: i32| {
        original(vec![file.clone(), vm.new_pyobj(offset), vm.new_pyobj(whence)].into())
    };
    match whence {
        0 if offset < 0 => Err(vm.new_value_error(format!("negative seek value {offset}"))),
        2 if offset < 0 => {
            let end: isize = seek(0, 2)?.try_into_value(vm)?;
            seek((end + offset).max(0), 0)
        }
        0..=2 => seek(offset, whence),
        _ => Err(vm.new_value_error(format!("invalid whence ({whence}, should be 0, 1 or 2)"))),
    }
}

/// `BytesIO.readlines`, which stops once it has reached the hint, not once it has passed it.
pub fn read_byte_lines(arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let (file, hint): (PyObjectRef, OptionalOption<isize>) = arguments.bind_for(vm, "readlines")?;
    let mut left = hint
        .flatten()
        .filter(|hint| *hint > 0)
        .unwrap_or(isize::MAX);
    let (read, mut lines) = (
        native_base(&file).as_object().get_attr("readline", vm)?,
        Vec::new(),
    );
    while left > 0 {
        let line = read.call((file.clone(),), vm)?;
        match line.length(vm)? {
            0 => break,
            length => left -= length as isize,
        }
        lines.push(line);
    }
    Ok(vm.new_pyobj(lines))
}
