//! Compares an answer with the expected one, outside the sandbox. A difference is put in words.

mod numbers;
pub mod output;
pub mod values;

use std::fmt::Display;

use super::clip::clip;

/// How much of an answer a difference shows.
const MAX_SHOWN: usize = 80;

fn shown(answer: impl Display) -> String {
    clip(answer, MAX_SHOWN)
}
