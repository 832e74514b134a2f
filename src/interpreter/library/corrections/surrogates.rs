//! `format(0xD800, "c")` as CPython has it. RustPython panics on a code point that is no `char`.

use num_traits::ToPrimitive;
use rustpython_vm::builtins::{PyInt, PyStr};
use rustpython_vm::common::wtf8::{CodePoint, Wtf8Buf};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyResult, VirtualMachine};

use crate::interpreter::vm::wrappers::Original;

pub fn format(mut arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let Some((surrogate, stand_in)) = substitution(&arguments) else {
        return original(arguments);
    };
    arguments.args[0] = vm.ctx.new_int(u32::from(stand_in)).into();
    let padded = original(arguments)?.try_downcast::<PyStr>(vm)?;
    let swap = |point| if point == stand_in { surrogate } else { point };
    let text: Wtf8Buf = padded.as_wtf8().code_points().map(swap).collect();
    Ok(vm.ctx.new_str(text).into())
}

/// The surrogate to show, and a letter to format in its place that is not the fill character.
fn substitution(arguments: &FuncArgs) -> Option<(CodePoint, char)> {
    let [number, specification] = &arguments.args[..] else {
        return None;
    };
    let specification = specification.downcast_ref::<PyStr>()?.as_bytes();
    let number = number.downcast_ref::<PyInt>()?.as_bigint();
    let point = CodePoint::from_u32(number.to_u32()?)?;
    let stand_in = if specification.starts_with(b"a") {
        'b'
    } else {
        'a'
    };
    (specification.ends_with(b"c") && point.to_char().is_none()).then_some((point, stand_in))
}
