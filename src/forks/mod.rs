//! Surviving a `fork` of the program around us.
//!
//! The child has none of our threads, and any lock of ours may be held for good. So it touches
//! nothing that the parent made, and starts anew (`cells`). RustPython's locks cannot be made
//! anew, so a fork waits until no interpreter holds one (`rest`).

mod cells;
mod hooks;
mod owner;
mod rest;

pub use cells::{Lazy, Local, PerProcess};
pub use owner::OwnerProcess;
pub use rest::{Presence, at_rest};
