//! A durable session's runs that have ended, its turns. They are kept as the bytes that a dump
//! holds, so a dump is one copy, and a later dump has an earlier one's turns in the same place.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::journal::reader;
use super::{Journal, Saved, Start, TurnEnd, nanoseconds};
use crate::config::since_1970;
use crate::value::codec::{Reader, Result, Writer};

#[derive(Clone, Default)]
pub struct History {
    /// Each turn: `true`, its processor time, its settings, and the rest. Settings that are the
    /// last turn's are left empty.
    turns: Arc<Vec<u8>>,
    last_settings: Vec<u8>,
    /// The processor time of all turns.
    pub cpu_time: Duration,
    /// When the first turn began, in nanoseconds since 1970.
    began: i64,
    /// What the steady clock read at the end of the last turn.
    clock: Duration,
    /// How many snippets the session was given, in the journal or not.
    pub snippets: u64,
    /// The session has lost its state, and no outcome has said so yet.
    pub is_lost: bool,
}

/// A run that has ended.
pub struct Turn {
    pub saved: Saved,
    pub end: TurnEnd,
    pub cpu_time: Duration,
    /// Its wall-clock time.
    pub spent: Duration,
}

impl History {
    pub fn size(&self) -> u64 {
        self.turns.len() as u64
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    /// What the steady clock reads now. It keeps up with the wall clock, and never goes back.
    pub fn read_clock(&mut self) -> Duration {
        let now = since_1970(SystemTime::now()).unwrap_or_default();
        if self.is_empty() {
            self.began = now;
        }
        let age = u64::try_from(now.saturating_sub(self.began)).unwrap_or(0);
        self.clock.max(Duration::from_nanos(age))
    }

    /// About what a turn takes before it has asked anything.
    pub fn size_of(start: &Start) -> u64 {
        let mut out = Writer::default();
        start.put_snippet(&mut out);
        out.0.len() as u64
    }

    /// Returns `false`, and adds nothing, if the turns would take more than `max_size`.
    pub fn add(&mut self, turn: &Turn, max_size: u64) -> bool {
        let [mut settings, mut rest, mut head] = <[Writer; 3]>::default();
        turn.saved.start.put_settings(&mut settings);
        turn.saved.start.put_snippet(&mut rest);
        turn.end.put(rest.blob(&turn.saved.journal.0.0));
        let is_new = settings.0 != self.last_settings;
        head.put((true, nanoseconds(turn.cpu_time)))
            .blob(if is_new { &settings.0 } else { &[] })
            .put(rest.0.len());
        if self.size() + (head.0.len() + rest.0.len()) as u64 > max_size {
            return false;
        }
        let turns = Arc::make_mut(&mut self.turns);
        turns.extend(head.0);
        turns.extend(rest.0);
        self.last_settings = settings.0;
        self.cpu_time = self.cpu_time.saturating_add(turn.cpu_time);
        self.clock = turn.saved.clock_start.saturating_add(turn.spent);
        true
    }

    pub fn turns(&self) -> Turns {
        Turns {
            bytes: self.turns.clone(),
            position: 0,
            settings: Vec::new(),
        }
    }

    /// The settings that its turns had, each time that they changed.
    pub fn settings(&self, max_memory: u64) -> impl Iterator<Item = Result<Start>> {
        let mut turns = reader(&self.turns, max_memory);
        std::iter::from_fn(move || take_parts(&mut turns).ok()?)
            .filter(|parts| !parts.settings.is_empty())
            .map(move |parts| reader(parts.settings, max_memory).whole(Start::take_settings))
    }

    pub(super) fn put(&self, out: &mut Writer) {
        out.raw(&self.turns)
            .put((false, self.began, nanoseconds(self.clock)))
            .put((self.snippets, self.is_lost));
    }

    /// Finds where each turn ends. What is inside one is checked when it is replayed.
    pub(super) fn take(reader: &mut Reader) -> Result<Self> {
        let (mut history, all, mut size) = (Self::default(), reader.rest, 0);
        while let Some(parts) = take_parts(reader)? {
            history.cpu_time = history.cpu_time.saturating_add(parts.cpu_time);
            if !parts.settings.is_empty() {
                parts.settings.clone_into(&mut history.last_settings);
            }
            size = all.len() - reader.rest.len();
        }
        history.turns = Arc::new(all[..size].to_vec());
        history.began = reader.take()?;
        history.clock = Duration::from_nanos(reader.take()?);
        (history.snippets, history.is_lost) = reader.take()?;
        Ok(history)
    }
}

struct Parts<'a> {
    cpu_time: Duration,
    settings: &'a [u8],
    rest: &'a [u8],
}

/// `None` after the last turn.
fn take_parts<'a>(reader: &mut Reader<'a>) -> Result<Option<Parts<'a>>> {
    if !reader.take::<bool>()? {
        return Ok(None);
    }
    Ok(Some(Parts {
        cpu_time: Duration::from_nanos(reader.take()?),
        settings: reader.blob()?,
        rest: reader.blob()?,
    }))
}

/// Reads a history's turns, one at a time.
pub struct Turns {
    bytes: Arc<Vec<u8>>,
    position: usize,
    settings: Vec<u8>,
}

impl Turns {
    pub fn next(&mut self, max_memory: u64) -> Option<Result<(Saved, TurnEnd)>> {
        let mut turns = reader(&self.bytes[self.position..], max_memory);
        let parts = take_parts(&mut turns).ok()??;
        self.position = self.bytes.len() - turns.rest.len();
        if !parts.settings.is_empty() {
            parts.settings.clone_into(&mut self.settings);
        }
        Some(reader(parts.rest, max_memory).whole(|rest| {
            let mut saved = Saved {
                start: reader(&self.settings, max_memory).whole(Start::take_settings)?,
                ..Saved::default()
            };
            saved.start.take_snippet(rest)?;
            saved.journal = Journal(Writer(rest.blob()?.to_vec()));
            Ok((saved, TurnEnd::take(rest)?))
        }))
    }
}
