//! The threads that runs share when their callers poll, or wait only for a while. Each starts when
//! it is needed and ends when it is idle. A plain blocking run uses none.

mod alarm;
mod errand;
mod pool;

pub use alarm::{Alarm, TICK};
pub use errand::Errand;
use pool::Pool;

/// For work that blocks. Each piece has a thread to itself.
pub static BLOCKING: Pool = Pool::new("snipbox-block", usize::MAX, usize::MAX);

/// For async host functions, whose futures need not be `Send` and so cannot be a runtime's tasks.
/// They may block too, and then others start elsewhere.
pub static FUNCTIONS: Pool = Pool::new("snipbox-async", 4, 512);

/// For the loops of awaited runs, which must keep their deadlines whatever the runtime is doing.
#[cfg(feature = "tokio")]
pub static DRIVERS: Pool = Pool::new("snipbox-driver", 2, 2);
