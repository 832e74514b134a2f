//! The messages that workers and containers exchange with their parent.
//!
//! A frame is a `size`, then that many bytes: a tag and its fields. [`crate::value::codec`] describes
//! the fields, but for these:
//!
//! | field | layout |
//! |---|---|
//! | `size` | 8 bytes, little-endian |
//! | `id` | a `number` for a question, which its worker uses only once |
//! | `place` | a `number` for a line or column, from 1; 0 if unknown |
//! | `derived` | postcard's encoding of the Rust type, which a container never reads or writes |
//!
//! | tag, from the parent | fields |
//! |---|---|
//! | `S` setup | `size`, then that much JSON, whose keys each isolation level chooses |
//! | `R` run | `text` code, `text` filename, `[text value]` inputs, `[text]` host functions, `[text]` those of them that are the run's own, `[text number]` limits by key, in nanoseconds, bytes or calls, `[number text text value]` the harness, if any: its kind, tests, marked tests and settings, `derived` environment, one byte: 1 if the executor is off, `derived` transfer |
//! | `V` a call returns | `id`, `value` |
//! | `X` a call raises | `id`, `text` type, `text` message |
//! | `F` a call finishes the run | `id` |
//! | `I` a piece of stdin | `id`, `blob`, which is empty at the end |
//! | `M` a reply about files or time | `id`, `derived` |
//! | `Z` reset | one byte: 1 if the worker may poll |
//!
//! | tag, to the parent | fields |
//! |---|---|
//! | `h` hello | `size`, then that much UTF-8, whose meaning each isolation level chooses |
//! | `1` stdout, `2` stderr | the rest of the frame, any bytes |
//! | `q` question | `id`, then a question |
//! | `w` a question is withdrawn | `id` |
//! | `d` something was denied | a denial |
//! | `e` the snippet exits | its code in 4 bytes, little-endian |
//! | `n` another notice | `derived` |
//! | `v` finished | `value` |
//! | `x` raised | `text` type, `text` message, `place` line, column and end column, `text` traceback, a denial |
//! | `l` limit | one byte: `t` timeout, `m` memory, `o` output, `s` source |
//! | `k` crashed | `text` reason |
//!
//! A question is `c` and a call (`text` name, `[value]` arguments, `[text value]` keyword arguments),
//! `i` and the `number` of bytes of stdin that are wanted, or `m` and a `derived` about files or time.
//!
//! Setup and hello must never change, since they are how two releases find that they differ.
//!
//! Several questions may be open, and their replies come in any order. A worker ignores a reply that
//! it does not wait for, in a run or between runs.
//!
//! A denial is `-` for none, or else `b` (builtin), `m` (module) or `a` (attribute) and a `text`.
//!
//! The parent trusts nothing that it reads: see [`Caps`]. A sender with a value past its budget, or
//! a frame past its cap, sends the memory limit in its place.

mod decode;
mod encode;
#[cfg(fuzzing)]
mod fuzz;
mod shared;
#[cfg(test)]
mod tests;

pub(crate) use self::decode::Decoder;
use crate::config::Limits;
use crate::isolation::WorkerEvent;
use crate::request::{CallId, HostReply, Request};
use crate::value::Value;
pub(crate) use crate::value::codec::DecodeError as WireError;

/// Raise it with every change to the messages. A container needs no check, since its side of them
/// is part of this program.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) const PROTOCOL: u32 = 5;

/// A message from the parent.
#[derive(Debug)]
pub(crate) enum ToWorker {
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
pub(crate) enum FromWorker {
    Hello(String),
    Event(WorkerEvent),
}

/// The most that one message may take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caps {
    /// Bytes in a frame.
    pub frame: u64,
    /// The cost of its values once decoded, counted as for [`Value::size_budget`].
    pub values: u64,
}

impl Caps {
    /// For what the parent sends, which a worker trusts.
    pub const NONE: Self = Self {
        frame: u64::MAX,
        values: u64::MAX,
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
        }
    }
}

/// The bytes of a `size` field.
const SIZE_BYTES: usize = size_of::<u64>();
