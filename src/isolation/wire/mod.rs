//! The messages that workers and containers exchange with their parent.
//!
//! A frame is a `size`, then that many bytes: a tag and its fields. Numbers are little-endian; the
//! letters in brackets are those of Python's `struct`.
//!
//! | field | layout |
//! |---|---|
//! | `size` | 8 bytes (`<Q`) |
//! | `id` | 8 bytes (`<Q`): the number of a question, which its worker uses only once |
//! | `blob` | a `size`, then that many bytes |
//! | `text` | a `blob` of strict UTF-8 |
//! | `place` | a line or column (`<I`), from 1; 0 if unknown |
//! | `packed` | a `postcard` of the Rust type, which a container never reads or writes |
//! | `[x]` | a `size`, then that many of `x` |
//!
//! | tag, from the parent | fields |
//! |---|---|
//! | `S` setup | `text`: JSON, whose keys each isolation level chooses |
//! | `R` run | `text` code, `text` filename, `[text value]` inputs, `[text]` host functions, `[text]` those of them that are the run's own, `[text size]` limits by key, in nanoseconds, bytes or calls, `packed` environment, `size` 1 if the executor is off |
//! | `V` a call returns | `id`, `value` |
//! | `X` a call raises | `id`, `text` type, `text` message |
//! | `F` a call finishes the run | `id` |
//! | `I` a piece of stdin | `id`, `blob`, which is empty at the end |
//! | `M` the machine answers | `id`, `packed` |
//! | `Z` reset | one byte: 1 if the worker may poll |
//!
//! | tag, to the parent | fields |
//! |---|---|
//! | `h` hello | `text`, whose meaning each isolation level chooses |
//! | `1` stdout, `2` stderr | the rest of the frame, any bytes |
//! | `q` question | `id`, then one of the questions below |
//! | `w` a question is withdrawn | `id` |
//! | `d` something was denied | a denial |
//! | `n` another notice | `packed` |
//! | `v` finished | `value` |
//! | `x` raised | `text` type, `text` message, `place` line, column and end column, `text` traceback, a denial |
//! | `l` limit | one byte: `t` timeout, `m` memory, `o` output, `s` source |
//! | `k` crashed | `text` reason |
//!
//! | tag of a question | fields |
//! |---|---|
//! | `c` call | `text` name, `[value]` arguments, `[text value]` keyword arguments |
//! | `i` stdin | `size`: the most that is wanted |
//! | `m` the machine | `packed` |
//!
//! Several questions may be open, and their replies come in any order. A worker ignores a reply that
//! it does not wait for, in a run or between runs.
//!
//! A denial is `-` for none, or else `b` (builtin), `m` (module) or `a` (attribute) and a `text`.
//!
//! | tag of a `value` | fields |
//! |---|---|
//! | `N`, `T`, `F` | None, True, False |
//! | `i` int | `blob`: two's complement, little-endian |
//! | `f` float | 8 bytes (`<d`) |
//! | `s` str, `b` bytes | `text`, `blob` |
//! | `l` list, `t` tuple, `e` set | `[value]` |
//! | `d` dict | `[value value]` |
//! | `o` other | `text` type, `text` repr |
//!
//! The parent trusts nothing that it reads: see [`Caps`]. A sender with a value past its budget, or
//! a frame past its cap, sends the memory limit in its place.

mod decode;
mod encode;
#[cfg(fuzzing)]
mod fuzz;
#[cfg(test)]
mod tests;

pub(crate) use decode::Decoder;

use crate::allowlist::Limits;
use crate::isolation::Event;
use crate::request::{CallId, HostReply, Request};
use crate::value::Value;

/// Raise it with every change to the messages. A container needs no check, since its side of them
/// is part of this program.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) const PROTOCOL: u32 = 3;

/// A message from the parent.
#[derive(Debug)]
pub(crate) enum Down {
    Setup(String),
    Run(Request),
    Reply(CallId, HostReply),
    /// Once the run has ended, undo it and say hello. Then poll for the next, if a core is free.
    Reset {
        may_poll: bool,
    },
}

/// A message to the parent.
#[derive(Debug)]
pub(crate) enum Up {
    Hello(String),
    Event(Event),
}

/// Why bytes are not a message. Nothing after them can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum WireError {
    #[error("a message is too large")]
    TooLarge,
    #[error("a value is nested too deeply")]
    TooDeep,
    #[error("a message is shorter or longer than its fields")]
    WrongLength,
    #[error("a message has the unknown tag {0:#04x}")]
    UnknownTag(u8),
    #[error("a message has text that is not UTF-8")]
    NotText,
    #[error("a message has an unknown limit")]
    UnknownLimit,
    #[error("a message is malformed")]
    Malformed,
}

/// The most that one message may take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caps {
    /// Bytes in a frame.
    pub frame: u64,
    /// The cost of its values once decoded, counted as for [`Value::size_budget`].
    pub values: u64,
    /// Containers inside one another.
    pub depth: usize,
}

impl Caps {
    /// For what the parent sends, which a worker has no reason to doubt.
    pub const NONE: Self = Self {
        frame: u64::MAX,
        values: u64::MAX,
        depth: usize::MAX,
    };

    /// For what a worker under `limits` sends.
    pub fn for_worker(limits: &Limits) -> Self {
        // So that a sender which counts a little differently is not taken for a broken one.
        const SLACK: u64 = 1 << 20;
        // No value takes more in a frame than it costs.
        let most = Value::size_budget(limits.max_memory).saturating_add(SLACK);
        Self {
            frame: most,
            values: most,
            depth: Value::MAX_DEPTH + 1,
        }
    }
}

/// The bytes of a `size` field.
const SIZE_BYTES: usize = size_of::<u64>();
