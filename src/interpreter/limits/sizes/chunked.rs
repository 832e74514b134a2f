//! Splits a call into chunks, so that a limit can stop it between two of them. This is for the
//! calls whose size or time cannot be known ahead.

use rustpython_vm::builtins::PyBytes;
use rustpython_vm::function::{ArgBytesLike, FuncArgs};
use rustpython_vm::protocol::{PyBuffer, PyIter, PyIterReturn};
use rustpython_vm::{PyObject, PyObjectRef, PyResult, TryFromBorrowedObject, VirtualMachine};

use super::append;
use super::calls::Call;
use crate::interpreter::limits::memory::reserve;
use crate::interpreter::limits::stop::checkpoint;
use crate::interpreter::limits::{self, estimate};
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

/// `io.DEFAULT_BUFFER_SIZE`, so that the library's own reads take one chunk.
const STEP: usize = 128 << 10;

/// A binary file's `read` or `read1`, which would allocate the whole requested size first.
pub fn read(mut arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let wanted = Call::new(&mut arguments, vm).index(1, "")? as usize;
    if wanted <= STEP || arguments.args.len() != 2 || !arguments.kwargs.is_empty() {
        return original(arguments);
    }
    let file = &arguments.args[0];
    let next = |size| original(vec![file.clone(), vm.new_pyobj(size)].into()).map(Some);
    gather(wanted, next, vm)
}

/// A decompressor's `decompress`, which keeps the input that it has not used.
pub fn decompress(
    mut arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    let limit = match arguments.args.len() {
        3 => arguments.args.pop(),
        _ => arguments.take_keyword("max_length"),
    };
    let limit = limit.map(|limit| limit.try_index(vm)?.try_to_primitive::<isize>(vm));
    let wanted = usize::try_from(limit.unwrap_or(Ok(-1))?).unwrap_or(usize::MAX);
    let Some(decompressor) = arguments.args.first().cloned() else {
        return original(arguments);
    };
    let mut given = Some(arguments);
    let next = |size: usize| {
        let mut arguments = match given.take() {
            Some(given) => given,
            None if decompressor.get_attr("eof", vm)?.try_to_bool(vm)? => return Ok(None),
            None => vec![decompressor.clone(), vm.ctx.new_bytes(Vec::new()).into()].into(),
        };
        let size = vm.new_pyobj(size);
        arguments.kwargs.insert("max_length".into(), size);
        original(arguments).map(Some)
    };
    gather(wanted, next, vm)
}

/// Joins chunks until there are `wanted` bytes, or one is shorter than was asked.
fn gather(
    wanted: usize,
    mut next: impl FnMut(usize) -> PyResult<Option<PyObjectRef>>,
    vm: &VirtualMachine,
) -> PyResult {
    let mut whole = Vec::new();
    loop {
        let size = STEP.min(wanted - whole.len());
        let Some(piece) = next(size)? else { break };
        // A file that would block gives `None`.
        let Some(bytes) = piece.downcast_ref::<PyBytes>().map(|it| it.as_bytes()) else {
            match whole.is_empty() {
                true => return Ok(piece),
                false => break,
            }
        };
        append(&mut whole, bytes, vm)?;
        if bytes.len() < size || whole.len() >= wanted {
            break;
        }
        checkpoint(vm)?;
    }
    whole.shrink_to_fit();
    Ok(vm.ctx.new_bytes(whole).into())
}

/// A compressor's `compress`, which can take a second for each megabyte.
pub fn compress(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let ([compressor, data], true) = (&arguments.args[..], arguments.kwargs.is_empty()) else {
        return original(arguments);
    };
    let data = ArgBytesLike::try_from_borrowed_object(vm, data)?;
    if data.len() <= STEP {
        return original(arguments);
    }
    let mut whole = Vec::new();
    for start in (0..data.len()).step_by(STEP) {
        checkpoint(vm)?;
        let piece = data.with_ref(|data| data[start..data.len().min(start + STEP)].to_vec());
        let output = original(vec![compressor.clone(), vm.ctx.new_bytes(piece).into()].into())?;
        let output = output.try_downcast_ref::<PyBytes>(vm)?;
        append(&mut whole, output.as_bytes(), vm)?;
    }
    Ok(vm.ctx.new_bytes(whole).into())
}

/// `tolist` of an `array` or a `memoryview`. A long one goes through its iterator.
pub fn to_list(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    const SHORT: usize = 4096;
    if let ([numbers], true) = (&arguments.args[..], arguments.kwargs.is_empty())
        && let Ok(buffer) = PyBuffer::try_from_borrowed_object(vm, numbers)
        && buffer.desc.len > SHORT
    {
        let count = buffer.desc.len / buffer.desc.itemsize;
        reserve(count as u64 * estimate::POINTER, vm)?;
        let iterate = estimate::native_base(numbers).slots().iter.load();
        if let Some(iterate) = iterate.filter(|_| buffer.desc.ndim() == 1) {
            let items = PyIter::new(iterate(numbers.clone(), vm)?);
            let mut list = Vec::with_capacity(count);
            while let PyIterReturn::Return(item) = items.next(vm)? {
                list.push(item);
            }
            return Ok(vm.ctx.new_list(list).into());
        }
    }
    original(arguments)
}

// Caps the size of a buffered file's buffer, which is only a hint but is allocated at once.
slot_wrapper!(cap_buffer, few, |file: &PyObject, arguments: FuncArgs; vm, original| -> () {
    let most = (limits::current().max_memory / 16).max(STEP as u64);
    let mut arguments = arguments;
    for size in arguments.args.iter_mut().chain(arguments.kwargs.values_mut()) {
        if estimate::index(size) > most {
            *size = vm.new_pyobj(most);
        }
    }
    original(file, arguments, vm)
});
