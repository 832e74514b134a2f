//! A run, from its snippet to its outcome.
//!
//! | part | job |
//! |---|---|
//! | `owned`, `blocking` | The two ways to drive one: as a value, and in one call. |
//! | `paused`, `driven` | A run between two of those values, and what it hands from one to the next. |
//! | `calls`, `overlapping` | Answer the calls of closures: plain ones, and awaitable ones. |
//! | `prepared` | Checks a snippet, and parts it into a supervisor and the caller's closures. |
//! | `supervisor`, `watch` | Its stages, and the one in which the snippet runs. |
//! | `capture`, `findings`, `verdict` | Gather the outcome. |

mod blocking;
mod calls;
mod capture;
mod driven;
mod event;
mod findings;
pub mod functions;
mod names;
mod overlapping;
mod owned;
mod patience;
mod paused;
mod plan;
mod prepared;
mod progress;
mod recording;
mod saved;
mod seat;
pub mod shared;
mod snippet;
mod start;
mod stdin;
mod supervisor;
pub mod supply;
pub mod threads;
mod verdict;
mod watch;

pub use event::{Event, Step};
pub use owned::Run;
pub use paused::Paused;
pub use prepared::Prepared;
pub use progress::Call;
pub use seat::Seat;
pub use snippet::Snippet;
pub use start::{Start, since_1970};
pub use stdin::Stdin;
