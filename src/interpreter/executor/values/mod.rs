//! What registers hold, and the operations on it that need no frame and run no other code.

pub mod formats;
pub mod known_builtin;
pub mod numbers;
pub mod order;
pub mod slices;
pub mod string_builder;
pub mod value;
