//! Rewords an exception when its message is first read.
//!
//! RustPython raises many from inside an instruction, where there is nothing to wrap. This way a
//! program that never reads the message pays nothing.

use std::cell::Cell;

use rustpython_vm::builtins::{PyBaseException, PyCode, PyStr, PyTraceback, PyType};
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::{parts, spelling};
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};
use crate::interpreter::vm::{descriptors, frames, ownership};

/// An exception's type, RustPython's message and CPython's. `{0}` is what the first `{}` matched.
#[rustfmt::skip]
const WORDINGS: &[(&str, &str, &str)] = &[
    ("UnboundLocalError", "local variable '{}' referenced before assignment", "cannot access local variable '{0}' where it is not associated with a value"),
    ("RecursionError", "maximum recursion depth exceeded ", "maximum recursion depth exceeded"),
    ("RecursionError", "", "maximum recursion depth exceeded"),
    ("TypeError", "Cannot add list and {}", "can only concatenate list (not \"{0}\") to list"),
    ("TypeError", "can only concatenate tuple (not '{}') to tuple", "can only concatenate tuple (not \"{0}\") to tuple"),
    ("TypeError", "exceptions must be classes or instances deriving from BaseException, not {}", "exceptions must derive from BaseException"),
    ("TypeError", "sequence indices be integers or slices or classes that override __index__ operator, not '{}'", "range indices must be integers or slices, not {0}"),
    ("TypeError", "type '{}' doesn't define '{}' method", "type {0} doesn't define {1} method"),
    ("TypeError", "\"'|=' is not supported by mappingproxy; use '|' instead\"", "'|=' is not supported by mappingproxy; use '|' instead"),
    ("TypeError", "an integer is required.", "an integer is required"),
    ("TypeError", "multiple bases have instance layout conflict", "multiple bases have instance lay-out conflict"),
    ("TypeError", "Expected type '{}', not '{}'", "argument must be {0}, not {1}"),
    ("TypeError", "Expected type 'int' but '{}' found.", "'{0}' object cannot be interpreted as an integer"),
    ("TypeError", "Expected type '{}' but '{}' found.", "argument must be {0}, not {1}"),
    ("TypeError", "Expected type {}, not {}", "argument must be {0}, not {1}"),
    ("TypeError", "unexpected type {}", "argument cannot be {0}"),
    ("TypeError", "unexpected payload for {}", "{0} does not apply to this object"),
    ("OverflowError", "Python int too large to convert to Rust {}size", "Python int too large to convert to C ssize_t"),
    ("OverflowError", "Python int too large to convert to usize", "Python int too large to convert to C ssize_t"),
    ("OverflowError", "Python int too large to convert to Rust {}64", "Python int too large to convert to C long"),
    ("OverflowError", "Python int too large to convert to Rust {}", "Python int too large to convert to C int"),
    ("OverflowError", "timestamp too large to convert to i64", "timestamp out of range for platform time_t"),
    ("ValueError", "can't convert negative number to unsigned", "value must be positive"),
    ("ValueError", "I/O operation on closed file", "I/O operation on closed file."),
    ("ValueError", "cannot convert characters_written value to isize", "cannot fit 'int' into an index-sized integer"),
    ("ValueError", "maxlen must be non-negative.", "maxlen must be non-negative"),
    ("ValueError", "Negative size value {}", "negative size value {0}"),
    ("ValueError", "slice step cannot be zero.", "slice step cannot be zero"),
    ("ValueError", "length should not be negative.", "length should not be negative"),
    ("ValueError", "the two maketrans arguments must have equal length", "maketrans arguments must have same length"),
];

thread_local! {
    /// The last error message from hashing a tuple's item. This holds the message, since the
    /// exception would keep frames alive and a bare address could be reused.
    static FROM_TUPLE: Cell<Option<PyObjectRef>> = const { Cell::new(None) };
}

pub fn text(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    arguments.args.first().inspect(|error| reword(error, vm));
    original(arguments)
}

pub fn arguments(real: &PyObject, error: &PyObject, vm: &VirtualMachine) -> PyResult {
    reword(error, vm);
    descriptors::read(real, error, vm)
}

slot_wrapper!(repr, few, |error: &PyObject; vm| -> PyRef<PyStr> { reword(error, vm) });

fn reword(error: &PyObject, vm: &VirtualMachine) {
    let Some(error) = error.downcast_ref::<PyBaseException>() else {
        return;
    };
    if let Some(message) = better_message(error, vm) {
        super::replace(error, message, vm);
    }
}

fn better_message(error: &Py<PyBaseException>, vm: &VirtualMachine) -> Option<String> {
    let class = error.class();
    let kind = class.heaptype_ext().is_none().then(|| class.name())?;
    let mut wordings = WORDINGS.iter().filter(|row| row.0 == &*kind).peekable();
    wordings.peek()?;
    let (message, origin) = (super::of(error)?, frames::entries(error).last()?);
    let code = origin.frame.iframe().code();
    let unit = code
        .instructions
        .get(usize::try_from(origin.lasti).ok()? / 2)?;
    let instruction = unit.op.deoptimize();
    // Leave the message of a `raise` statement alone, unless it raised something that is no
    // exception.
    if matches!(instruction, Instruction::RaiseVarargs { .. })
        && !message.starts_with("exceptions must")
    {
        return None;
    }
    let listed = wordings.find_map(|(_, pattern, wording)| {
        let found = parts(pattern, &message)?.into_iter().enumerate();
        let fill = |text: String, (index, part)| text.replacen(&format!("{{{index}}}"), part, 1);
        Some(found.fold((*wording).to_owned(), fill))
    });
    match instruction {
        _ if listed.is_some() || &*kind != "TypeError" => listed,
        Instruction::BinaryOp { .. }
        | Instruction::StoreSubscr
        | Instruction::DeleteSubscr
        | Instruction::ContainsOp { .. }
        | Instruction::BuildMap { .. }
        | Instruction::MapAdd { .. } => unhashable_key(error, &message),
        Instruction::CheckExcMatch if message.starts_with("issubclass() arg 1") => {
            Some("catching classes that do not inherit from BaseException is not allowed".into())
        }
        _ => abstract_class(&message).or_else(|| misspelt_keyword(&message, &origin, vm)),
    }
}

pub fn record_tuple_hash_error(error: &Py<PyBaseException>, vm: &VirtualMachine) {
    // Anything but a plain string could hold a snippet's objects past its run.
    let is_plain = |message: &PyObjectRef| message.class().is(vm.ctx.types.str_type);
    FROM_TUPLE.set(error.get_arg(0).filter(is_plain));
}

/// Rewords "unhashable type" as an error about a key, if a dict's own method has just raised it.
pub fn reword_unhashable_key(error: &Py<PyBaseException>, vm: &VirtualMachine) {
    let message = super::of_fresh(error).filter(|_| error.class().is(vm.ctx.exceptions.type_error));
    if let Some(better) = message.and_then(|message| unhashable_key(error, &message)) {
        super::replace(error, better, vm);
    }
}

fn unhashable_key(error: &Py<PyBaseException>, message: &str) -> Option<String> {
    let unhashable = parts("unhashable type: '{}'", message)?[0];
    let recorded = FROM_TUPLE.take().zip(error.get_arg(0));
    let is_in_tuple = recorded.is_some_and(|(recorded, own)| recorded.is(&own));
    let key = if is_in_tuple { "tuple" } else { unhashable };
    Some(format!("cannot use '{key}' as a dict key ({message})"))
}

fn abstract_class(message: &str) -> Option<String> {
    let found = parts(
        "class {} without an implementation for abstract {} '{}'",
        message,
    )?;
    let mut methods: Vec<_> = found[2].split("', '").collect();
    methods.sort_unstable();
    Some(format!(
        "Can't instantiate abstract class {} without an implementation for abstract {} '{}'",
        found[0],
        found[1],
        methods.join("', '")
    ))
}

/// Suggests the keyword that was meant. The message has only the function's name, so this looks the
/// function up from the caller's globals.
fn misspelt_keyword(
    message: &str,
    caller: &Py<PyTraceback>,
    vm: &VirtualMachine,
) -> Option<String> {
    let found = parts("{}() got an unexpected keyword argument '{}'", message)?;
    let mut path = found[0].split('.');
    let global = caller
        .frame
        .iframe()
        .globals()
        .inner_getitem_opt(path.next()?, vm);
    let member = |owner: PyObjectRef, name| {
        owner
            .downcast_ref::<PyType>()?
            .get_attr(vm.ctx.interned_str(name)?)
    };
    let function = path.try_fold(global.ok()??, member)?;
    let code = ownership::code_of(&function, vm)?
        .downcast::<PyCode>()
        .ok()?;
    let named = code.posonlyarg_count as usize..(code.arg_count + code.kwonlyarg_count) as usize;
    let names: Vec<_> = code
        .varnames
        .get(named)?
        .iter()
        .map(|it| it.as_str())
        .collect();
    Some(spelling::unexpected_keyword(found[0], found[1], &names))
}
