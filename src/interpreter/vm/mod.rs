//! Helpers over RustPython that hold no policy.

pub mod code;
pub mod custom_types;
pub mod descriptors;
pub mod disabled_guard;
pub mod engine_local;
pub mod frames;
pub mod immortal;
pub mod marks;
pub mod modules;
pub mod native_types;
pub mod ownership;
pub mod text;
pub mod type_lock;
pub mod wrappers;
