//! The shape of a row of the table.

use rustpython_vm::function::{FuncArgs, PySetterValue};
use rustpython_vm::{Context, PyObject, PyObjectRef, PyResult, VirtualMachine};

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
    /// A native module, whose functions take only `Call` and `Size`.
    Module(&'static str),
}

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
    Attribute(Getter, Setter),
    /// Replaces slots, and says whether the type had any. See [`slots`].
    Slots(fn(NativeType) -> bool),
}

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
    ($($reason:literal { $($owners:expr, $members:expr => $replacement:expr;)+ })*) => {
        &[$($($crate::interpreter::overrides::row::Row {
            owners: $owners,
            members: &$members,
            replacement: $replacement,
            reason: $reason,
        }),+),*]
    };
}
pub(super) use table;
