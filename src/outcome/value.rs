//! Python values as plain data.

use malachite_bigint::BigInt;

/// A Python integer, of any size.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Integer(pub(crate) BigInt);

/// A Python value that crosses the sandbox's edge.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `None`.
    None,
    /// A `bool`.
    Bool(bool),
    /// An `int`.
    Int(Integer),
    /// A `float`.
    Float(f64),
    /// A `str`. A lone surrogate becomes U+FFFD.
    Str(String),
    /// `bytes` or a `bytearray`.
    Bytes(Vec<u8>),
    /// A `list`.
    List(Vec<Value>),
    /// A `tuple`.
    Tuple(Vec<Value>),
    /// A `set` or a `frozenset`.
    Set(Vec<Value>),
    /// A `dict`, in its own order.
    Dict(Vec<(Value, Value)>),
    /// Anything else.
    #[non_exhaustive]
    Other {
        /// The name of its type.
        type_name: String,
        /// Its `repr`.
        repr: String,
    },
}

impl Value {
    /// Containers nest at most this deep. A deeper one, or one inside itself, leaves the sandbox
    /// as `Other` with a `repr` of `...`.
    pub(crate) const MAX_DEPTH: usize = 100;

    /// What each value costs, beside its text or bytes, against [`Value::size_budget`].
    pub(crate) const NODE_COST: u64 = 64;

    /// The most that a result, or a call's arguments, may cost. Past it the run ends on
    /// `max_memory`: a structure with shared parts can be far larger as a copy.
    pub(crate) fn size_budget(max_memory: u64) -> u64 {
        max_memory / 2
    }
}
