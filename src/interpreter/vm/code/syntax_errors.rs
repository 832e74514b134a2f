//! CPython's words for the syntax errors that RustPython explains less well.

use rustpython_unicode::classify::is_printable;
use rustpython_vm::builtins::PyBaseExceptionRef;
use rustpython_vm::compiler::CompileError;
use rustpython_vm::{AsObject, VirtualMachine};

use crate::interpreter::vm::text;

pub fn exception(error: &CompileError, source: &str, vm: &VirtualMachine) -> PyBaseExceptionRef {
    let raised = vm.new_syntax_error(error, Some(source));
    let message = raised.get_arg(0).and_then(|it| text::of(&it));
    if let Some(better) = message.and_then(|it| better_message(&it, error, source)) {
        let (object, better) = (raised.as_object(), vm.new_pyobj(better));
        // Setting either attribute of a `SyntaxError` cannot fail.
        let _ = object.set_attr("args", vm.new_tuple((better.clone(),)), vm);
        let _ = object.set_attr("msg", better, vm);
    }
    raised
}

fn better_message(message: &str, error: &CompileError, source: &str) -> Option<String> {
    match message {
        "unexpected indentation" => Some("unexpected indent".into()),
        "got unexpected unicode" => {
            Some(r"(unicode error) truncated or invalid \x, \u, \U or \N escape".into())
        }
        "invalid syntax" => {
            let (line, column) = error.python_location();
            let found = source
                .lines()
                .nth(line.checked_sub(1)?)?
                .chars()
                .nth(column.checked_sub(1)?)?;
            let is_stray = !found.is_ascii() && !rustpython_unicode::identifier::is_start(found);
            is_stray.then(|| match is_printable(found) {
                true => format!("invalid character '{found}' (U+{:04X})", u32::from(found)),
                false => format!("invalid non-printable character U+{:04X}", u32::from(found)),
            })
        }
        _ => None,
    }
}
