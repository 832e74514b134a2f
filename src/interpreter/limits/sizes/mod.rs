//! Refuses an operation whose result would not fit, before it starts.
//!
//! One native call can fill gigabytes with no instruction in between. The allocator would catch
//! that, but only by giving the thread up, and it may not be installed.

mod calls;
mod estimate;
mod operators;

use rustpython_vm::VirtualMachine;

pub(in crate::interpreter) use calls::limit_functions;
pub(super) use estimate::size_of as of;

use crate::interpreter::native_types::{NativeType, Rewired};

pub(in crate::interpreter) fn install(
    class: NativeType,
    name: &str,
    rewired: &mut Rewired,
    vm: &VirtualMachine,
) {
    operators::install(class, name, rewired, vm);
    calls::install(class, name, rewired, vm);
}
