//! Translated code, and the caches that its operations refer to.

pub mod assembler;
pub mod attributes;
pub mod body;

pub mod address_map;
pub mod builtin_registry;
pub mod functions;
pub mod globals;
pub mod instances;
pub mod op;
pub mod retained;
