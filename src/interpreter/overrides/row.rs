//! The type of an override, and the macros with which the tables are written.

use rustpython_vm::function::{FuncArgs, PySetterValue};
use rustpython_vm::{Context, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::library::corrections::parameters::Parameter;
use crate::interpreter::limits::sizes::calls::Estimate;
use crate::interpreter::vm::native_types::NativeType;
use crate::interpreter::vm::wrappers::Original;

/// One row of a table: what to replace, in which types or module, and with what.
pub struct Override {
    pub owners: Owners,
    /// Methods, attributes or functions. For a slot, the special methods that call it.
    pub members: &'static [&'static str],
    pub replacement: Replacement,
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "for the reader, and for a failing test")
    )]
    pub reason: &'static str,
}

#[derive(Clone, Copy)]
pub enum Owners {
    /// Native types, by `__name__`.
    Types(&'static [&'static str]),
    /// Each native type that passes the test and has the member.
    Where(fn(NativeType, &Context) -> bool),
    /// A native module. Its members can have `Call`, `Size`, `Arguments` or `Class`.
    Module(&'static str),
}

/// The special methods behind the slot `richcompare`.
pub const COMPARISONS: [&str; 6] = ["__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"];

pub type Wrapper = fn(FuncArgs, Original<'_>, &VirtualMachine) -> PyResult;
/// A getter or a setter gets the original descriptor as its first argument.
pub type Getter = fn(&PyObject, &PyObject, &VirtualMachine) -> PyResult;
pub type Setter = fn(&PyObject, PyObjectRef, PySetterValue, &VirtualMachine) -> PyResult<()>;

#[derive(Clone, Copy)]
pub enum Replacement {
    /// Wraps a method or function. Of several, the last row is the outermost.
    Call(Wrapper),
    /// Stops the run before a call whose result would not fit in `max_memory`.
    Size(Estimate),
    /// Converts or refuses arguments before the call.
    Arguments(&'static [Parameter]),
    /// Adds a method that the type lacks.
    Method(fn(FuncArgs, &VirtualMachine) -> PyResult),
    /// Replaces a module's class.
    Class(fn(&Context) -> NativeType),
    /// Replaces an attribute's descriptor.
    Attribute(Getter, Setter),
    /// Replaces slots, and says whether the type had any. See [`slots`].
    Slots(fn(NativeType) -> bool),
}

/// A difference from CPython, and the overrides that correct it.
pub struct Correction {
    /// A file under `tests/snippets` that bare RustPython gets wrong, or is too slow for.
    #[cfg_attr(
        not(all(test, target_os = "linux")),
        expect(dead_code, reason = "a test runs it")
    )]
    pub probe: &'static str,
    pub rows: &'static [Override],
}

macro_rules! types {
    ($($name:literal)*) => { $crate::interpreter::overrides::row::Owners::Types(&[$($name),*]) };
}
pub(super) use types;

/// Wraps slots, such as `as_number.power`, in a `slot_wrapper!`.
macro_rules! slots {
    ($($($field:ident).+),+ => $($wrapper:ident)::+) => {{
        use $($wrapper)::+::wrap;
        $crate::interpreter::overrides::row::Replacement::Slots(|class| {
            let slots = class.slots();
            false $(| slots.$($field).+.swap(wrap(slots.$($field).+.load())).is_some())+
        })
    }};
}
pub(super) use slots;

/// Overrides, grouped under their reason: `"reason" { owners, [members] => replacement; }`.
macro_rules! table {
    ($($reason:literal { $($owners:expr, $members:expr => $replacement:expr;)* })*) => {
        &[$($($crate::interpreter::overrides::row::Override {
            owners: $owners,
            members: &$members,
            replacement: $replacement,
            reason: $reason,
        },)*)*]
    };
}
pub(super) use table;

/// Like [`table`], with a probe after each reason: `"reason", "faults/file" { rows }`.
macro_rules! corrections {
    ($($reason:literal, $probe:literal $rows:tt)*) => {
        &[$($crate::interpreter::overrides::row::Correction {
            probe: $probe,
            rows: $crate::interpreter::overrides::row::table!($reason $rows),
        }),*]
    };
}
pub(super) use corrections;
