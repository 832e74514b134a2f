//! Native code for the single-byte codecs, such as `cp1252`. RustPython's is written in Python.

use rustpython_vm::builtins::{PyDict, PyInt, PyStr};
use rustpython_vm::common::wtf8::Wtf8;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObject, PyObjectRef, VirtualMachine};

/// A decoding table's entry for a byte that has no character.
const UNDEFINED: char = '\u{fffe}';

/// The result of `charmap_decode` or `charmap_encode`, or `None` to fall back to the Python
/// version.
pub fn fast_path(function: &str, arguments: &FuncArgs, vm: &VirtualMachine) -> Option<PyObjectRef> {
    let ([input, errors, table], true) = (&arguments.args[..], arguments.kwargs.is_empty()) else {
        return None;
    };
    let errors = errors.downcast_ref::<PyStr>().map(|it| it.as_wtf8());
    let is = |handler| errors == Some(Wtf8::new(handler));
    // For a character that the table lacks: `None` to fail, `Some(None)` to skip it, or its
    // replacement.
    let instead = |mark| (is("ignore") || is("replace")).then(|| is("replace").then_some(mark));
    match function {
        "charmap_decode" => decode(input, table, instead(char::REPLACEMENT_CHARACTER), vm),
        "charmap_encode" => encode(input, table, instead('?'), vm),
        _ => None,
    }
}

fn decode(
    bytes: &PyObject,
    table: &PyObject,
    instead: Option<Option<char>>,
    vm: &VirtualMachine,
) -> Option<PyObjectRef> {
    let table = table.downcast_ref_if_exact::<PyStr>(vm)?.to_str()?;
    let table: Vec<_> = table.chars().take(256).collect();
    let decode = |bytes: &[u8]| {
        let mut text = String::with_capacity(bytes.len());
        for &byte in bytes {
            match table.get(usize::from(byte)) {
                None | Some(&UNDEFINED) => text.extend(instead?),
                Some(&character) => text.push(character),
            }
        }
        Some((text, bytes.len()))
    };
    Some(vm.new_pyobj(bytes.try_bytes_like(vm, decode).ok()??))
}

fn encode(
    text: &PyObject,
    table: &PyObject,
    instead: Option<Option<char>>,
    vm: &VirtualMachine,
) -> Option<PyObjectRef> {
    let (text, table) = (
        text.downcast_ref::<PyStr>()?,
        table.downcast_ref_if_exact::<PyDict>(vm)?,
    );
    let look_up = |character: char| table.inner_getitem_opt(&(character as usize), vm).ok();
    let mut bytes = Vec::with_capacity(text.char_len());
    let mut known = [None; 128];
    for character in text.to_str()?.chars() {
        if let Some(&Some(byte)) = known.get(character as usize) {
            bytes.push(byte);
            continue;
        }
        let (character, found) = match (look_up(character)?, instead) {
            (Some(found), _) => (character, found),
            (None, Some(None)) => continue,
            (None, mark) => (mark??, look_up(mark??)??),
        };
        let byte = u8::try_from(found.downcast_ref::<PyInt>()?.as_bigint()).ok()?;
        if let Some(entry) = known.get_mut(character as usize) {
            *entry = Some(byte);
        }
        bytes.push(byte);
    }
    Some(vm.new_pyobj((vm.ctx.new_bytes(bytes), text.char_len())))
}
