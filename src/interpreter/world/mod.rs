//! What a snippet takes for its machine: streams, the clock, randomness and the line to the host.

pub mod c_locale;
pub mod clock;
pub mod host;
pub mod local_time;
pub mod random;
pub mod streams;
