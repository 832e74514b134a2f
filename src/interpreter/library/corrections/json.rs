//! The scanner behind `json.loads` and `raw_decode`.

use num_traits::Zero;
use rustpython_vm::builtins::{PyBaseExceptionRef, PyInt, PyStr, PyTuple};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::plain_json;
use crate::interpreter::limits::sizes::json::reserve_values;
use crate::interpreter::limits::stop;
use crate::interpreter::vm::text;
use crate::interpreter::vm::wrappers::slot_wrapper;

// RustPython reaches the starting position by counting characters, each time. So for a far start,
// it gets a slice that holds only the one value.
slot_wrapper!(scan, one, |scanner: &PyObject, arguments: FuncArgs; vm, original| -> PyObjectRef {
    if let Some(decoded) = whole_document(scanner, &arguments).and_then(|it| plain_json::decode(it, vm)) {
        return Ok(vm.new_pyobj(decoded));
    }
    stop::check(vm)?;
    let Some((document, start)) = far_start(&arguments) else {
        if let Some(document) = arguments.args.first().and_then(|it| it.downcast_ref::<PyStr>()) {
            reserve_values(scanner, document.as_bytes(), vm)?;
        }
        return original(scanner, arguments, vm).map_err(|error| restate(error, None, vm));
    };
    let rest = &document.as_wtf8()[document.char_index_to_byte(start)..];
    let value = vm.ctx.new_str(&rest[..value_length(rest.as_bytes())]);
    reserve_values(scanner, value.as_bytes(), vm)?;
    let window = Window { value: value.as_object(), document: document.as_object(), start };
    let scanned = original(scanner, vec![value.clone().into(), vm.new_pyobj(0)].into(), vm);
    let scanned = scanned.map_err(|error| restate(error, Some(&window), vm))?;
    match scanned.downcast_ref::<PyTuple>().map(|it| it.as_slice()) {
        Some([value, end]) => Ok(vm.new_pyobj((value.clone(), window.place(end, vm)?))),
        _ => Ok(scanned),
    }
});

/// The document, if a scanner without hooks is to read it from its start.
fn whole_document<'a>(scanner: &PyObject, arguments: &'a FuncArgs) -> Option<&'a Py<PyStr>> {
    // A scanner refers to its decoder, to `parse_constant`, and to each other hook that it has.
    const PLAIN_REFERENTS: usize = 2;
    let [document, start] = &arguments.args[..] else {
        return None;
    };
    let is_plain = start.downcast_ref::<PyInt>()?.as_bigint().is_zero()
        && arguments.kwargs.is_empty()
        && scanner.gc_get_referents().len() == PLAIN_REFERENTS;
    document.downcast_ref().filter(|_| is_plain)
}

fn far_start(arguments: &FuncArgs) -> Option<(&Py<PyStr>, usize)> {
    const NEAR: usize = 256;
    let [document, start] = &arguments.args[..] else {
        return None;
    };
    let start = usize::try_from(start.downcast_ref::<PyInt>()?.as_bigint()).ok()?;
    document.downcast_ref().zip((start > NEAR).then_some(start))
}

/// The length of the value that `text` starts with: all the bytes that the scanner could look at.
fn value_length(text: &[u8]) -> usize {
    if !matches!(text, [b'"' | b'[' | b'{', ..]) {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        return text.iter().take_while(is_part).count();
    }
    let (mut depth, mut in_string, mut is_escaped) = (0_usize, false, false);
    let last = text.iter().position(|byte| {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'"' => in_string = !in_string,
            b'\\' => is_escaped = in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth -= 1,
            _ => {}
        }
        depth == 0 && !in_string
    });
    last.map_or(text.len(), |last| last + 1)
}

struct Window<'a> {
    value: &'a PyObject,
    document: &'a PyObject,
    start: usize,
}

impl Window<'_> {
    fn place(&self, position: &PyObject, vm: &VirtualMachine) -> PyResult {
        vm._add(position, &vm.new_pyobj(self.start))
    }
}

/// The scanner's error, in CPython's words and with its place in the whole document.
#[cold]
fn restate(
    error: PyBaseExceptionRef,
    window: Option<&Window<'_>>,
    vm: &VirtualMachine,
) -> PyBaseExceptionRef {
    let restated = || {
        // An error with a traceback comes from a hook, and stays as it is.
        error.traceback().is_none().then_some(())?;
        if error.class().is(vm.ctx.exceptions.stop_iteration) {
            let position = window?.place(&*error.get_arg(0)?, vm).ok()?;
            return Some(vm.new_stop_iteration(Some(position)));
        }
        let field = |name: &'static str| error.as_object().get_attr(name, vm).ok();
        let (mut document, mut position) = (field("doc")?, field("pos")?);
        let window = window.filter(|window| window.value.is(&document));
        let message = match text::of(&*field("msg")?)? {
            it if it.starts_with("Invalid \\escape: ") => "Invalid \\escape".to_owned(),
            it if it.starts_with("Invalid control character") => {
                "Invalid control character at".to_owned()
            }
            it => window.and(Some(it))?,
        };
        if let Some(window) = window {
            (document, position) = (
                window.document.to_owned(),
                window.place(&position, vm).ok()?,
            );
        }
        let class = error.class().as_object();
        class
            .call((message, document, position), vm)
            .ok()?
            .downcast()
            .ok()
    };
    restated().unwrap_or(error)
}
