//! The shape of a row of the table.

use rustpython_vm::function::{FuncArgs, PySetterValue};
use rustpython_vm::{Context, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::library::corrections::parameters::Parameter;
use crate::interpreter::limits::sizes::calls::Estimate;
use crate::interpreter::vm::native_types::NativeType;
use crate::interpreter::vm::wrappers::Original;

pub struct Row {
    pub owners: Owners,
    /// Methods, attributes or functions. For a slot, the special methods that it stands behind.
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
    /// A native module, whose functions take `Call`, `Size`, `Takes` and `Class`.
    Module(&'static str),
}

/// The special methods behind the slot `richcompare`.
pub const COMPARISONS: [&str; 6] = ["__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"];

pub type Wrapper = fn(FuncArgs, Original<'_>, &VirtualMachine) -> PyResult;
/// Each is given the real descriptor first.
pub type Getter = fn(&PyObject, &PyObject, &VirtualMachine) -> PyResult;
pub type Setter = fn(&PyObject, PyObjectRef, PySetterValue, &VirtualMachine) -> PyResult<()>;

#[derive(Clone, Copy)]
pub enum Replacement {
    /// Goes around a method or function. Of several, the last row is the outermost.
    Call(Wrapper),
    /// Refuses a call whose result would not fit.
    Size(Estimate),
    /// Converts or refuses arguments before the call.
    Takes(&'static [Parameter]),
    /// A method that the type lacks.
    Method(fn(FuncArgs, &VirtualMachine) -> PyResult),
    /// A class of ours, in place of a module's.
    Class(fn(&Context) -> NativeType),
    Attribute(Getter, Setter),
    /// Replaces slots, and says whether the type had any. See [`slots`].
    Slots(fn(NativeType) -> bool),
}

/// A difference from CPython, and the rows that mend it.
pub struct Correction {
    /// A file under `tests/snippets` that RustPython alone gets wrong, or is too slow for.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test runs it"))]
    pub probe: &'static str,
    pub rows: &'static [Row],
}

macro_rules! types {
    ($($name:literal)*) => { $crate::interpreter::overrides::row::Owners::Types(&[$($name),*]) };
}
pub(super) use types;

/// Sends slots, such as `as_number.power`, through a `slot_wrapper!`.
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

/// Rows, grouped under their reason: `"reason" { owners, [members] => replacement; }`.
macro_rules! table {
    ($($reason:literal { $($owners:expr, $members:expr => $replacement:expr;)* })*) => {
        &[$($($crate::interpreter::overrides::row::Row {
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
