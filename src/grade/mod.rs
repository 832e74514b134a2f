//! Tasks, tests and verdicts: the one grader behind `run_many`, `snipbox batch` and Ray.
//!
//! | part | job |
//! |---|---|
//! | `task`, `test` | What is to be graded. |
//! | `read`, `json` | A task's keys, from a value or from JSON text. |
//! | `digest` | What ties a result to its task. |
//! | `grader` | Runs each test, and judges its outcome. |
//! | `compare`, `checker` | Whether an answer is right. The program can reach neither. |
//! | `result`, `error` | A verdict, or why there is none. |

mod checker;
mod clip;
mod compare;
mod digest;
mod error;
mod grader;
mod json;
mod read;
mod result;
mod task;
mod test;

pub use error::{TaskError, TaskErrorKind};
pub use result::{Graded, TestResult};
pub use task::Task;
pub use test::Test;

#[cfg(doctest)]
#[doc = include_str!("../../docs/grading.md")]
struct Manual;
