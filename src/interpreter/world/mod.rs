//! What a snippet takes for its machine: streams, the clock, randomness and the line to the host.

pub mod clock;
pub mod host;
pub mod random;
pub mod streams;
