//! Refuses an operation whose result would not fit, before it starts.
//!
//! One native call can fill gigabytes with no instruction in between. The allocator would catch
//! that, but only by giving the thread up, and it may not be installed.

pub mod calls;
pub mod operators;
