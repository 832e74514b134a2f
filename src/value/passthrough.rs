//! Carries a [`Value`] whole through serde, whose data model has no set, big integer, date or
//! `repr`.
//!
//! `Value` wraps itself in a newtype named [`TOKEN`]. Other formats look through the wrapper. Ours
//! recognise it, and the two sides meet in a thread-local slot within that one call.

use std::cell::Cell;

use serde::{Serialize, Serializer};

use super::{Value, ValueError};

pub const TOKEN: &str = "$snipbox::Value";

thread_local! {
    /// The depth that our serializer has left, while it waits for a value.
    static REQUEST: Cell<Option<usize>> = const { Cell::new(None) };
    static SLOT: Cell<Option<Value>> = const { Cell::new(None) };
}

/// Fetches the value that is given to [`serialize`] during `ask`.
pub fn request(depth: usize, ask: impl FnOnce()) -> Result<Value, ValueError> {
    REQUEST.set(Some(depth));
    ask();
    REQUEST.set(None);
    take().ok_or_else(ValueError::too_deep)
}

/// Gives `value` to our serializer, and `fallback` to any other.
pub fn serialize<S: Serializer>(
    value: &Value,
    fallback: impl Serialize,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_newtype_struct(TOKEN, &Wrapped(value, fallback))
}

struct Wrapped<'a, T>(&'a Value, T);

impl<T: Serialize> Serialize for Wrapped<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(value, fallback) = self;
        let Some(depth) = REQUEST.take() else {
            return fallback.serialize(serializer);
        };
        SLOT.set((!value.nests_deeper_than(depth)).then(|| Value::clone(value)));
        serializer.serialize_unit()
    }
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
