//! Two flags on any object, which are clear when it is made. They tell an object from an earlier one
//! at its address, where a reference to it would keep it alive.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use rustpython_vm::PyObject;

/// The bits of `gc_bits` that RustPython calls `SHARED` and `SHARED_INLINE`, and never uses.
#[derive(Clone, Copy)]
pub enum Mark {
    Numbered = 1 << 4,
    HashedByAddress = 1 << 5,
}

/// The first fields of RustPython's `Py`.
#[repr(C)]
struct Header {
    _ref_count: AtomicUsize,
    _vtable: &'static (),
    gc_bits: AtomicU8,
}

fn bits(object: &PyObject) -> &AtomicU8 {
    // SAFETY: in our exact version of RustPython, `PyObject` is a transparent `Py`, which is
    // `repr(C)` and starts as `Header` does. With `threading` its `gc_bits` is atomic.
    unsafe { &(*std::ptr::from_ref(object).cast::<Header>()).gc_bits }
}

impl Mark {
    /// Returns whether the object had the mark already.
    pub fn set(self, object: &PyObject) -> bool {
        bits(object).fetch_or(self as u8, Ordering::Relaxed) & self as u8 != 0
    }

    pub fn is_on(self, object: &PyObject) -> bool {
        bits(object).load(Ordering::Relaxed) & self as u8 != 0
    }
}
