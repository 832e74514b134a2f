//! What registers hold, and operations on it that need no frame.

pub mod formats;
pub mod numbers;
pub mod order;
pub mod shortcut;
pub mod slices;
pub mod text;
pub mod value;
