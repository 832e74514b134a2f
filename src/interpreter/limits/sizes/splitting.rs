//! Size checks on the calls that split a text or a buffer into many objects.

use rustpython_vm::builtins::{PyByteArray, PyBytes, PyFloat, PyInt, PyStr};
use rustpython_vm::{PyObject, PyObjectRef, PyResult};

use super::calls::Call;
use crate::interpreter::limits::estimate::{self, POINTER, block, object};
use crate::interpreter::limits::memory::fits;

type CharTest = fn(char) -> bool;

/// The most memory that one byte of a text or a buffer can turn into.
pub(super) const MAX_MEMORY_PER_BYTE: u64 = 128;

/// The size of the result of `split` or `rsplit`.
#[inline]
pub fn split_size(call: &mut Call<'_>) -> PyResult<u64> {
    let Some(text) = too_long_to_ignore(call) else {
        return Ok(0);
    };
    let most = call.limit(2, "maxsplit")?.saturating_add(1);
    let separator = call.argument(1, "sep").cloned();
    let Some(separator) = separator.filter(|it| !call.vm.is_none(it)) else {
        let is_space = |letter: char| matches!(letter, ' ' | '\t'..='\r');
        let is_any_space =
            |letter: char| letter.is_whitespace() || matches!(letter, '\x1c'..='\x1f');
        return Ok(size_between(&text, (is_space, is_any_space), 1, most));
    };
    let separator = estimate::with_bytes(&separator, <[u8]>::to_vec)
        .or_else(|| separator.try_bytes_like(call.vm, <[u8]>::to_vec).ok())
        .unwrap_or_default();
    let size = |bytes: &[u8]| {
        let mut start = 0;
        let ends = memchr::memmem::find_iter(bytes, &separator).take(most as usize);
        let lengths = ends.map(|end| end - std::mem::replace(&mut start, end + separator.len()));
        lengths.map(piece_size(&text)).sum()
    };
    let size = (!separator.is_empty()).then(|| estimate::with_bytes(&text, size));
    Ok(size.flatten().unwrap_or(0))
}

pub fn lines_size(call: &mut Call<'_>) -> PyResult<u64> {
    let is_break = |letter: char| matches!(letter, '\n' | '\r');
    let is_any_break = |letter: char| matches!(letter, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let text = too_long_to_ignore(call);
    Ok(text.map_or(0, |text| {
        size_between(&text, (is_break, is_any_break), 0, u64::MAX)
    }))
}

#[inline]
fn too_long_to_ignore(call: &Call<'_>) -> Option<PyObjectRef> {
    let text = call.arguments.args.first()?;
    let length = estimate::with_bytes(text, <[u8]>::len)? as u64;
    (!fits(length.saturating_mul(MAX_MEMORY_PER_BYTE))).then(|| text.clone())
}

/// The size of the first `most` pieces that have at least `shortest` bytes. `in_bytes` and
/// `in_string` recognise a separator in each kind of text.
fn size_between(
    text: &PyObject,
    (in_bytes, in_string): (CharTest, CharTest),
    shortest: usize,
    most: u64,
) -> u64 {
    let total = |lengths: &mut dyn Iterator<Item = usize>| {
        let lengths = lengths.filter(|length| *length >= shortest);
        lengths.take(most as usize).map(piece_size(text)).sum()
    };
    let size = |bytes: &[u8]| match text.downcastable::<PyStr>() {
        true => total(
            &mut (bytes.utf8_chunks()).flat_map(|it| it.valid().split(in_string).map(str::len)),
        ),
        false => total(
            &mut bytes
                .split(|byte| in_bytes(char::from(*byte)))
                .map(<[u8]>::len),
        ),
    };
    estimate::with_bytes(text, size).unwrap_or(0)
}

/// The memory that one piece of `text` takes in a list, by its length. RustPython shares the
/// shortest pieces.
fn piece_size(text: &PyObject) -> impl Fn(usize) -> u64 {
    let (header, least_own) = if text.downcastable::<PyStr>() {
        (object::<PyStr>(), 2)
    } else if text.downcastable::<PyBytes>() {
        (object::<PyBytes>(), 1)
    } else {
        (object::<PyByteArray>(), 0)
    };
    move |length| match length < least_own {
        true => POINTER,
        false => POINTER + header + block(length),
    }
}

/// The size of the result of `unpack` or `unpack_from`, of the module `struct` or of a `Struct`.
#[inline]
pub fn unpacked_size(call: &mut Call<'_>) -> PyResult<u64> {
    let vm = call.vm;
    let Some(buffer) = call.argument(1, "buffer").cloned() else {
        return Ok(0);
    };
    let is_small = |length: usize| fits((length as u64).saturating_mul(MAX_MEMORY_PER_BYTE));
    if estimate::with_bytes(&buffer, <[u8]>::len).is_some_and(is_small) {
        return Ok(0);
    }
    let format = call
        .arguments
        .args
        .first()
        .and_then(|it| estimate::struct_format(it, vm));
    let size = |bytes: &[u8]| match is_small(bytes.len()) {
        true => 0,
        false => fields_size(&format.unwrap_or_default(), bytes),
    };
    // If this is no buffer, the call itself raises the error.
    Ok(buffer.try_bytes_like(vm, size).unwrap_or(0))
}

fn fields_size(format: &[u8], bytes: &[u8]) -> u64 {
    /// RustPython keeps more bytes than this for each letter of a format.
    const FIELD: u64 = 16;
    let [mut shared, mut signed_bytes, mut integers, mut others] = [0_u64; 4];
    for field in format.split_inclusive(|byte| !byte.is_ascii_digit()) {
        let count = match field {
            [_] => 1,
            _ => estimate::largest_number(field).min(bytes.len() as u64),
        };
        match field.last() {
            Some(b'B' | b'?') => shared += count,
            Some(b'b') => signed_bytes += count,
            Some(b'h' | b'H' | b'i' | b'I' | b'l' | b'L' | b'q' | b'Q' | b'n' | b'N') => {
                integers += count
            }
            Some(b'c' | b'e' | b'f' | b'd') => others += count,
            Some(b's' | b'p') => others += 1,
            _ => {}
        }
    }
    // Small integers are shared. One with two adjacent bytes that are neither 0 nor 0xff is not
    // small.
    let is_large = |pair: &&[u8]| pair.iter().all(|byte| !matches!(byte, 0 | 0xff));
    let large = (bytes.chunks_exact(2).filter(is_large).count() as u64).min(integers);
    let negative = bytes.iter().filter(|byte| (**byte as i8) < -5).count() as u64;
    format.len() as u64 * FIELD
        + (shared + signed_bytes + integers + others) * POINTER
        + (large + negative.min(signed_bytes)) * object::<PyInt>()
        + others * object::<PyFloat>()
}
