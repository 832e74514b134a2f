//! Where RustPython's answer is not CPython's. `overrides` says what each of these replaces.

pub mod aggregates;
pub mod surrogates;
