//! Interprets translated code.
//!
//! An operation first tries its *fast path*, from `dispatch`. If that does not apply, it *bails
//! out* to the *slow path*, which does what RustPython's instruction would. With cache-safe
//! operands the slow path runs at once. Otherwise the call first gets a placeholder frame, in
//! `activation`, and the caches are written back.

pub mod activation;
mod attributes;
pub mod binding;
pub mod calls;
mod collections;
mod conditions;
mod cursors;
mod dispatch;
mod exceptions;
mod fallbacks;
pub mod frame;
pub mod generator_wrappers;
pub mod generators;
mod items;
mod operators;
mod slow_path;
mod variables;
