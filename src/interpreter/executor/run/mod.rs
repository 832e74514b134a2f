//! Runs translated code.
//!
//! An operation first tries a quick path. Where none fits, it is done as RustPython would do it:
//! at once if its operands are *quiet*, and otherwise under a real frame, with all published.

pub mod activation;
mod attributes;
pub mod binding;
mod calls;
mod collections;
mod conditions;
mod cursors;
mod dispatch;
mod exceptions;
pub mod frame;
mod general;
pub mod generators;
mod items;
mod loans;
mod operators;
pub mod shell;
mod variables;
