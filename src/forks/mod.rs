//! Keeps snipbox usable after the program that embeds it calls `fork`.
//!
//! The child has none of our threads, and may inherit a mutex that stays locked forever. So it
//! never touches the parent's state, and builds its own (`cells`). RustPython's global locks cannot
//! be rebuilt, so a fork first waits until no interpreter holds one (`blockers`).

mod atfork;
mod blockers;
mod cells;
mod owner;

pub use blockers::{ForkBlocker, allow_forks};
pub use cells::{Lazy, PerProcess, ProcessLocal};
pub use owner::OwnerProcess;
