//! A run, from its snippet to its outcome.
//!
//! | part | job |
//! |---|---|
//! | `owned`, `blocking` | The two ways to drive one: as a value, and in one call. |
//! | `calls` | Answers the calls of closures. |
//! | `prepared` | Checks a snippet, and parts it into a supervisor and the caller's closures. |
//! | `supervisor`, `watch` | Its stages, and the one in which the snippet runs. |

mod blocking;
mod calls;
mod capture;
mod event;
mod owned;
mod patience;
mod prepared;
mod seat;
mod supervisor;
mod verdict;
mod watch;

pub use event::{Call, Event};
pub use owned::Run;
pub use prepared::Prepared;
pub use seat::Seat;
