//! Everything that stops a runaway.

pub(super) mod checkpoints;
pub(super) mod collector;
pub(super) mod memory;
pub(super) mod sizes;
pub(super) mod stack;
pub(super) mod stop;
mod thread;

pub(crate) use stack::Stack;
pub(crate) use stop::Interrupter;
