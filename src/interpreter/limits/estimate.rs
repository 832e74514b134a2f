//! Estimates how many bytes objects and results take. Where unsure, an estimate is low, so that it
//! never refuses what would have fitted.

use num_traits::{Signed, ToPrimitive};
use rustpython_vm::builtins::{
    PyByteArray, PyBytes, PyInt, PyList, PyMemoryView, PyStr, PyTuple, PyType,
};
use rustpython_vm::protocol::PyBuffer;
use rustpython_vm::{Py, PyObject, PyObjectRef, TryFromBorrowedObject, VirtualMachine};

pub const POINTER: u64 = 8;
/// Multiplying huge integers takes several times the product's size in scratch space.
const BIG_INTEGER_WORK: f64 = 4.0;

/// The memory that an allocation of `bytes` takes, once rounded up.
pub const fn block(bytes: usize) -> u64 {
    bytes.next_multiple_of(16) as u64
}

/// The memory that an object takes, not counting what it points to.
pub const fn object<T>() -> u64 {
    block(std::mem::size_of::<Py<T>>())
}

/// The bytes that a string, sequence or integer holds directly.
pub fn size_of(object: &PyObject, vm: &VirtualMachine) -> u64 {
    if let Some(length) = with_bytes(object, <[u8]>::len) {
        length as u64
    } else if let Some(list) = object.downcast_ref::<PyList>() {
        list.borrow_vec().len() as u64 * POINTER
    } else if let Some(tuple) = object.downcast_ref::<PyTuple>() {
        tuple.as_slice().len() as u64 * POINTER
    } else if let Some(int) = object.downcast_ref::<PyInt>() {
        int.as_bigint().bits() / 8
    } else {
        native_sequence_size(object, vm).unwrap_or(0)
    }
}

/// The first native class among an object's class and its bases.
pub fn native_base(object: &PyObject) -> &Py<PyType> {
    let mut bases = object.class().iter_base_chain();
    let native = bases.find(|class| class.heaptype_ext().is_none());
    native.unwrap_or(object.class())
}

/// The bytes in an `array` or a `deque`, whose types RustPython keeps private.
fn native_sequence_size(object: &PyObject, vm: &VirtualMachine) -> Option<u64> {
    let native = native_base(object);
    let field = |name: &str| {
        let descriptor = native.get_attr(vm.ctx.intern_str(name))?;
        vm.call_get_descriptor(&descriptor, object)?.ok()
    };
    let item_size = match &*native.name() {
        "array" => count(&*field("itemsize")?),
        "deque" if vm.is_none(&*field("maxlen")?) => POINTER,
        _ => return None,
    };
    Some(native_length(object, vm)? * item_size)
}

/// A sequence's length, ignoring any `__len__` of a subclass.
#[inline]
pub fn native_length(object: &PyObject, vm: &VirtualMachine) -> Option<u64> {
    let length = native_base(object).slots().as_sequence.length.load()?;
    Some(length(object.sequence_unchecked(), vm).ok()? as u64)
}

/// The bytes in a string or a native buffer.
#[inline]
pub fn byte_length(object: &PyObject, vm: &VirtualMachine) -> u64 {
    let of_view = || {
        object.downcastable::<PyMemoryView>().then_some(())?;
        Some(
            PyBuffer::try_from_borrowed_object(vm, object)
                .ok()?
                .desc
                .len,
        )
    };
    with_bytes(object, <[u8]>::len)
        .or_else(of_view)
        .unwrap_or(0) as u64
}

pub fn with_bytes<T>(object: &PyObject, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    if let Some(text) = object.downcast_ref::<PyStr>() {
        Some(read(text.as_wtf8().as_bytes()))
    } else if let Some(bytes) = object.downcast_ref::<PyBytes>() {
        Some(read(bytes.as_bytes()))
    } else {
        object
            .downcast_ref::<PyByteArray>()
            .map(|bytes| read(&bytes.borrow_buf()))
    }
}

/// The format behind the first argument of a `struct` call, which is a format or a `Struct`.
pub fn struct_format(layout: &PyObject, vm: &VirtualMachine) -> Option<Vec<u8>> {
    let text = |format: &PyObject| with_bytes(format, <[u8]>::to_vec);
    text(layout).or_else(|| text(&*layout.get_attr("format", vm).ok()?))
}

/// An integer as a count. Anything else, or a negative one, gives zero, since the call itself will
/// reject it.
pub fn count(object: &PyObject) -> u64 {
    let int = object.downcast_ref::<PyInt>().map(|int| int.as_bigint());
    int.filter(|int| int.is_positive())
        .map_or(0, |int| int.to_u64().unwrap_or(u64::MAX))
}

/// Like [`count`], but zero for a value so large that the call itself will raise `OverflowError`.
pub fn index(object: &PyObject) -> u64 {
    Some(count(object))
        .filter(|count| *count <= isize::MAX as u64)
        .unwrap_or(0)
}

/// The memory needed to compute an integer of this many bits.
pub fn big_integer(bits: f64) -> u64 {
    (bits / 8.0 * BIG_INTEGER_WORK) as u64
}

/// The largest width, precision or count that a format holds.
pub fn largest_number(format: &[u8]) -> u64 {
    let numbers = format.split(|byte| !byte.is_ascii_digit());
    numbers.map(parse_digits).max().unwrap_or(0)
}

/// The padding that a `%` format asks for. A `*` in it takes its width from `values`.
pub fn percent_padding(format: &[u8], values: &[PyObjectRef]) -> u64 {
    let mut values = values.iter();
    let mut total = 0_u64;
    let mut rest = format;
    while let Some(at) = rest.iter().position(|byte| *byte == b'%') {
        rest = &rest[at + 1..];
        if rest.first() == Some(&b'(') {
            rest = &rest[rest
                .iter()
                .position(|byte| *byte == b')')
                .map_or(rest.len(), |end| end + 1)..];
        }
        let length = rest
            .iter()
            .take_while(|byte| b"0123456789.*#+- ".contains(byte))
            .count();
        let (flags, after) = rest.split_at(length);
        let mut numbers = flags.split(|flag| *flag == b'.').map(|number| {
            let given = number.contains(&b'*').then(|| values.next()).flatten();
            given.map_or_else(|| largest_number(number), |value| index(value))
        });
        let (mut width, precision) = (numbers.next().unwrap_or(0), numbers.max().unwrap_or(0));
        // A precision adds nothing to text, which it truncates, nor to `g`, which drops trailing
        // zeros.
        if flags.contains(&b'#') || !after.first().is_some_and(|it| b"srabcgG".contains(it)) {
            width = width.max(precision);
        }
        if after.first() != Some(&b'%') {
            values.next();
        }
        total = total.saturating_add(width);
        rest = after.get(1..).unwrap_or_default();
    }
    total
}

fn parse_digits(digits: &[u8]) -> u64 {
    let push = |number: u64, digit: &u8| {
        number
            .saturating_mul(10)
            .saturating_add(u64::from(digit - b'0'))
    };
    digits.iter().fold(0, push)
}
