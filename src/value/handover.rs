//! Carries a [`Value`] whole through serde, whose data model has no set, no big integer and no
//! `repr`.
//!
//! `Value` wraps itself in a newtype named [`TOKEN`]. Other formats look through the wrapper. Ours
//! recognise it, and the two sides meet in a thread-local slot within that one call.

use std::cell::Cell;

use super::{Value, ValueError};

pub const TOKEN: &str = "$snipbox::Value";

thread_local! {
    /// The depth that our serializer has left, while it waits for a value.
    static REQUEST: Cell<Option<usize>> = const { Cell::new(None) };
    static SLOT: Cell<Option<Value>> = const { Cell::new(None) };
}

/// Fetches the value that calls [`answer`] during `serialize`.
pub fn request(depth: usize, serialize: impl FnOnce()) -> Result<Value, ValueError> {
    REQUEST.set(Some(depth));
    serialize();
    REQUEST.set(None);
    take().ok_or_else(ValueError::too_deep)
}

/// Hands `value` over if it was requested, and says whether it was.
pub fn answer(value: &Value) -> bool {
    let Some(depth) = REQUEST.take() else {
        return false;
    };
    SLOT.set((!value.nests_deeper_than(depth)).then(|| value.clone()));
    true
}

/// Leaves `value` for a [`take`] during `visit`.
pub fn offer<T>(value: &Value, visit: impl FnOnce() -> T) -> T {
    SLOT.set(Some(value.clone()));
    let visited = visit();
    SLOT.set(None);
    visited
}

pub fn take() -> Option<Value> {
    SLOT.take()
}
