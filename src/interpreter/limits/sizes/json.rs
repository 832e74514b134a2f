//! Size checks on RustPython's JSON encoder and scanner, which have no checkpoint.

use rustpython_vm::builtins::{PyDict, PyFloat, PyInt, PyList, PyStr, PyTuple, PyTypeRef};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::calls::Call;
use super::splitting::MAX_MEMORY_PER_BYTE;
use crate::interpreter::limits::estimate::{self, POINTER, block, object};
use crate::interpreter::limits::memory::{fits, reserve};
use crate::interpreter::limits::{self, side_table, stack};
use crate::interpreter::vm::wrappers::slot_wrapper;

// An encoder has no attribute for its indent, so record that here for `encode`.
slot_wrapper!(new_encoder, one, |class: PyTypeRef, arguments: FuncArgs; vm, original| -> PyObjectRef {
    let indent = arguments.args.get(3).and_then(|indent| estimate::with_bytes(indent, <[u8]>::len));
    let encoder = original(class, arguments, vm)?;
    if let Some(indent) = indent {
        side_table::set(&encoder, indent as i64);
    }
    Ok(encoder)
});

slot_wrapper!(encode, one, |encoder: &PyObject, arguments: FuncArgs; vm| -> PyObjectRef {
    let indent = side_table::take(encoder).unwrap_or(0) as u64;
    let mut walk = Walk { size: 0, indent, containers: Vec::new(), vm };
    arguments.args.first().and_then(|value| walk.add(value));
    reserve(walk.size, vm)?
});

/// Adds up the length of a value's JSON. An object that occurs several times counts each time.
struct Walk<'a> {
    size: u64,
    indent: u64,
    /// The ids of the containers that enclose the current value.
    containers: Vec<usize>,
    vm: &'a VirtualMachine,
}

impl Walk<'_> {
    /// `None` once the text is too large, or where the encoder will raise.
    fn add(&mut self, value: &PyObject) -> Option<()> {
        const SEPARATOR: u64 = 1;
        self.size += SEPARATOR + self.indent * self.containers.len() as u64;
        if let Some(text) = value.downcast_ref::<PyStr>() {
            self.size += quoted_size(text.as_bytes());
        } else if let Some(int) = value.downcast_ref::<PyInt>() {
            self.size += 1 + int.as_bigint().bits() * 3 / 10;
        } else if let Some(float) = value.downcast_ref::<PyFloat>().map(|it| it.to_f64()) {
            let is_short = (float * 1e8).round() / 1e8 == float;
            self.size += if is_short { 3 } else { 10 };
        } else if let Some(list) = value.downcast_ref::<PyList>() {
            return self.add_all(value, list.borrow_vec().iter());
        } else if let Some(tuple) = value.downcast_ref::<PyTuple>() {
            return self.add_all(value, tuple.as_slice().iter());
        } else if let Some(dict) = value.downcast_ref::<PyDict>() {
            self.enter(value)?;
            for (key, item) in dict {
                self.size += estimate::with_bytes(&key, quoted_size).unwrap_or(0);
                self.add(&item)?;
            }
            self.containers.pop();
        }
        Some(())
    }

    fn add_all<'a>(
        &mut self,
        sequence: &PyObject,
        mut items: impl Iterator<Item = &'a PyObjectRef>,
    ) -> Option<()> {
        self.enter(sequence)?;
        items.try_for_each(|item| self.add(item))?;
        self.containers.pop().map(drop)
    }

    fn enter(&mut self, container: &PyObject) -> Option<()> {
        // Brent's cycle detection: compare only with the container at the last power-of-two depth.
        let marked = self
            .containers
            .len()
            .checked_ilog2()
            .map(|log| (1 << log) - 1);
        let is_cycle = marked.is_some_and(|at: usize| self.containers[at] == container.get_id());
        self.containers.push(container.get_id());
        // Compare with the whole limit, not with what is free, since a collection can free more.
        let may_fit = self.size <= limits::current().max_memory;
        (!is_cycle && may_fit && stack::check(self.vm).is_ok()).then_some(())
    }
}

/// Whether non-ASCII characters will be escaped is not known here, so they count unescaped.
fn quoted_size(text: &[u8]) -> u64 {
    text.len() as u64 + 2
}

/// The size of the result of `encode_basestring` or `encode_basestring_ascii`.
pub fn string_size(call: &mut Call<'_>) -> PyResult<u64> {
    let text = call.arguments.args.first();
    Ok((text.and_then(|text| estimate::with_bytes(text, quoted_size))).unwrap_or(0))
}

/// Halts the run unless the objects decoded from `text` would fit.
pub fn reserve_values(scanner: &PyObject, text: &[u8], vm: &VirtualMachine) -> PyResult<()> {
    if fits((text.len() as u64).saturating_mul(MAX_MEMORY_PER_BYTE)) {
        return Ok(());
    }
    // A hook may drop each decoded object, and each call of it is a checkpoint.
    let decoder = scanner.gc_get_referents().pop();
    let has_hook = ["object_hook", "object_pairs_hook"]
        .into_iter()
        .any(|name| {
            let hook = decoder.as_ref().and_then(|it| it.get_attr(name, vm).ok());
            hook.is_some_and(|hook| !vm.is_none(&hook))
        });
    // The scanner raises `RecursionError` at about this depth.
    const TOO_DEEP: isize = 100_000;
    let (mut size, mut largest, mut depth, mut rest) = (0, 0, 0, text);
    while let Some(first) = rest.first().filter(|_| depth < TOO_DEEP) {
        depth += isize::from(b"[{".contains(first)) - isize::from(b"]}".contains(first));
        let length = match first {
            b'"' => string_length(rest),
            b'-' | b'0'..=b'9' => {
                let is_part = |byte: &&u8| b"0123456789+-.eE".contains(byte);
                rest.iter().take_while(is_part).count()
            }
            _ => 1,
        };
        let token;
        (token, rest) = rest.split_at(length);
        size += match token {
            b"," => POINTER,
            b"[" => object::<PyList>(),
            b"{" => object::<PyDict>(),
            // Keys are shared, as are the shortest strings and the smallest integers.
            [b'"', _, _, _, ..] if !rest.starts_with(b":") => object::<PyStr>() + block(length / 6),
            [b'-' | b'0'..=b'9', ..] if token.contains(&b'.') => object::<PyFloat>(),
            [b'-', _, _, ..] | [b'3'..=b'9', _, _] | [b'0'..=b'9', _, _, _, ..] => {
                object::<PyInt>()
            }
            _ => 0,
        };
        largest = largest.max(size);
        if has_hook && token == b"}" {
            size = 0;
        }
    }
    reserve(largest, vm)
}

/// The length of the string that `text` starts with, with its quotes.
fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(found) = text
        .get(at..)
        .and_then(|it| memchr::memchr2(b'"', b'\\', it))
    {
        match text[at + found] {
            b'"' => return at + found + 1,
            _ => at += found + 2,
        }
    }
    text.len()
}
