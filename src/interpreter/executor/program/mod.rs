//! Translated code, and the caches that it refers to.

pub mod assembly;
pub mod attributes;
pub mod body;
pub mod classes;
pub mod fields;
pub mod functions;
pub mod globals;
pub mod natives;
pub mod op;
pub mod pins;
pub mod table;
