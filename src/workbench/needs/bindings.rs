//! Which builtins the snippet is sure to have shadowed at a given point of its run.
//!
//! A module or a class body falls back to the builtin until it binds the name itself, so
//! `sum = sum(items)` needs `sum` and `sum = 0; print(sum)` does not.

use std::collections::HashMap;
use std::ops::{BitAnd, BitOr, Sub};
use std::sync::LazyLock;

use crate::allowlist::catalogue;

static POSITIONS: LazyLock<HashMap<&str, usize>> = LazyLock::new(|| {
    let builtins = catalogue::builtins();
    builtins
        .provided
        .iter()
        .chain(&builtins.docker_only)
        .copied()
        .zip(0..)
        .collect()
});

pub(super) fn is_builtin(name: &str) -> bool {
    POSITIONS.contains_key(name)
}

/// A set of builtins, a bit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BuiltinSet([u128; 2]);

impl BuiltinSet {
    pub const NONE: Self = Self([0; 2]);
    pub const ALL: Self = Self([u128::MAX; 2]);

    /// Just `name`, or nothing if it is no builtin.
    pub fn of(name: &str) -> Self {
        let mut set = Self::NONE;
        if let Some(position) = POSITIONS.get(name) {
            set.0[position / 128] = 1 << (position % 128);
        }
        set
    }

    pub fn contains(self, name: &str) -> bool {
        self & Self::of(name) != Self::NONE
    }
}

impl BitAnd for BuiltinSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self([self.0[0] & other.0[0], self.0[1] & other.0[1]])
    }
}

impl BitOr for BuiltinSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }
}

impl Sub for BuiltinSet {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self([self.0[0] & !other.0[0], self.0[1] & !other.0[1]])
    }
}

/// The builtins that are shadowed on every path to one point.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shadowed {
    pub in_module: BuiltinSet,
    pub in_class: BuiltinSet,
}

impl Shadowed {
    /// After `return`, `raise`, `break` or `continue`: no path, so it adds nothing to a `meet`.
    pub const UNREACHABLE: Self = Self {
        in_module: BuiltinSet::ALL,
        in_class: BuiltinSet::ALL,
    };

    /// What holds where two paths join: only what both have shadowed.
    pub fn meet(self, other: Self) -> Self {
        Self {
            in_module: self.in_module & other.in_module,
            in_class: self.in_class & other.in_class,
        }
    }

    pub fn with(self, other: Self) -> Self {
        Self {
            in_module: self.in_module | other.in_module,
            in_class: self.in_class | other.in_class,
        }
    }

    pub fn without(self, names: BuiltinSet) -> Self {
        Self {
            in_module: self.in_module - names,
            in_class: self.in_class - names,
        }
    }
}
