//! Arguments that RustPython refuses where CPython converts them, or refuses in its own words.

use rustpython_vm::builtins::{PyInt, PyList, PyStr, PyTuple, PyTypeRef};
use rustpython_vm::common::wtf8::Wtf8;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::vm::wrappers::slot_wrapper;

/// A parameter's position, where `self` is 0; its keyword; and what may be passed.
pub struct Parameter(pub usize, pub &'static str, pub Kind);

/// The position of a keyword-only parameter.
pub const NAMED: usize = usize::MAX;

/// In a message, `{}` stands for the type of what was passed.
#[derive(Clone, Copy)]
pub enum Kind {
    /// Anything with `__index__`.
    Index,
    /// Anything with `__index__`, or `None`.
    Bound,
    /// Anything, converted to `bool`.
    Truth,
    Text(&'static str),
    TextOrNone(&'static str),
    /// A string, or a tuple of them.
    Affixes(&'static str),
    List(&'static str),
    /// Bytes to be hashed.
    Encoded,
}

#[inline]
pub fn convert(
    parameters: &[Parameter],
    mut arguments: FuncArgs,
    vm: &VirtualMachine,
) -> PyResult<FuncArgs> {
    for &Parameter(position, keyword, kind) in parameters {
        let argument = match arguments.args.get_mut(position) {
            None if !arguments.kwargs.is_empty() => arguments.kwargs.get_mut(Wtf8::new(keyword)),
            found => found,
        };
        if let Some(argument) = argument {
            kind.convert(argument, vm)?;
        }
    }
    Ok(arguments)
}

impl Kind {
    fn convert(self, argument: &mut PyObjectRef, vm: &VirtualMachine) -> PyResult<()> {
        let is_text = argument.downcastable::<PyStr>();
        match self {
            Self::Index | Self::Bound if argument.downcastable::<PyInt>() => {}
            Self::Bound | Self::TextOrNone(_) if vm.is_none(argument) => {}
            Self::Index => *argument = argument.try_index(vm)?.into(),
            Self::Bound => {
                let refusal = "slice indices must be integers or None or have an __index__ method";
                let index = argument.try_index_opt(vm);
                *argument = index.ok_or_else(|| vm.new_type_error(refusal))??.into();
            }
            Self::Truth => *argument = vm.new_pyobj(argument.try_to_bool(vm)?),
            Self::Text(message) | Self::TextOrNone(message) => {
                require(is_text, message, argument, vm)?
            }
            Self::Affixes(message) => {
                let affixes = argument.downcast_ref::<PyTuple>();
                if let Some(first) = affixes.and_then(|affixes| affixes.as_slice().first()) {
                    require(first.downcastable::<PyStr>(), message, first, vm)?;
                }
            }
            Self::List(message) => {
                require(argument.downcastable::<PyList>(), message, argument, vm)?
            }
            Self::Encoded => {
                require(
                    !is_text,
                    "Strings must be encoded before hashing",
                    argument,
                    vm,
                )?;
            }
        }
        Ok(())
    }
}

#[inline]
fn require(is_met: bool, message: &str, found: &PyObject, vm: &VirtualMachine) -> PyResult<()> {
    if is_met {
        return Ok(());
    }
    let name = match vm.is_none(found) && message.contains("() argument") {
        true => "None".to_owned(),
        false => found.class().slot_name().to_string(),
    };
    Err(vm.new_type_error(message.replace("{}", &name)))
}

macro_rules! constructor {
    ($name:ident, $($parameter:expr),+) => {
        slot_wrapper!($name, one, |class: PyTypeRef, arguments: FuncArgs; vm, original| -> PyObjectRef {
            original(class, convert(&[$($parameter),+], arguments, vm)?, vm)
        });
    };
}

constructor!(new_enumerate, Parameter(1, "start", Kind::Index));
constructor!(new_strict, Parameter(NAMED, "strict", Kind::Truth));
constructor!(
    new_batched,
    Parameter(1, "n", Kind::Index),
    Parameter(NAMED, "strict", Kind::Truth)
);
constructor!(
    new_str,
    Parameter(
        1,
        "encoding",
        Kind::Text("str() argument 'encoding' must be str, not {}")
    ),
    Parameter(
        2,
        "errors",
        Kind::Text("str() argument 'errors' must be str, not {}")
    )
);
