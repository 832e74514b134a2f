//! Paused runs and durable sessions as data. An interpreter's heap cannot be saved, so a run is
//! what it began with and a journal of all that it got from outside, which another worker can replay.
//!
//! Users store these bytes. A change to what is written needs a new version, and the old one must
//! still be read: `tests/suite/library/saved` has a sample of each. Values are written by
//! `value/codec.rs`, and calls and limits by `isolation/wire/shared.rs`.

mod envelope;
mod history;
mod journal;
mod start;
mod turn_end;
mod version_1;
mod version_2;

use std::time::Duration;

use crate::error::Error;
use crate::request::HostCall;
use crate::value::Value;
use crate::value::codec::{self, DecodeError, Reader, Writer};
use crate::workspace::Changes;
pub use history::{History, Turn, Turns};
pub use journal::{Entry, Journal, fingerprint, is_same_call};
pub use start::{Role, Start};
pub use turn_end::{Ended, Printed, TurnEnd};

/// One run, as far as it has come.
#[derive(Default)]
pub struct Saved {
    pub start: Start,
    pub journal: Journal,
    pub pause: Pause,
    /// What the steady clock read at its start. It goes on from one of a session's runs to the next.
    pub clock_start: Duration,
}

/// The run's state at the pause, which a replay is checked against.
#[derive(Default)]
pub struct Pause {
    /// The calls to answer, oldest first: the number of each, from 0, and its caller's note.
    pub waiting: Vec<(u64, Value)>,
    /// The journal's size when the snippet began to wait.
    pub waiting_since: usize,
    pub spent: Duration,
    /// Stdout and stderr.
    pub printed: [String; 2],
    pub unread_stdin: Vec<u8>,
    pub changes: Changes,
}

/// The bytes of a session, of a paused run, or of a session with its paused run.
pub fn to_bytes(history: Option<&History>, paused: Option<&Saved>) -> Vec<u8> {
    envelope::seal(|out| {
        out.put(history.is_some());
        history.inspect(|history| history.put(out));
        // 0 for no paused run, 1 for one, and 2 for one that began before version 3.
        let is_old = |saved: &Saved| saved.start.request.environment.has_opaque_arguments;
        out.put(paused.map_or(0, |saved| 1 + u8::from(is_old(saved))));
        paused.inspect(|saved| saved.put(out));
    })
}

/// `max_memory` bounds the memory that the values in `bytes` may take.
pub fn from_bytes(
    bytes: &[u8],
    max_memory: u64,
) -> Result<(Option<History>, Option<Saved>), Error> {
    let (version, body) = envelope::open(bytes).map_err(|reason| Error::Saved { reason })?;
    let read = journal::reader(body, max_memory).whole(|reader| {
        if version <= 2 {
            let mut saved = version_2::read(reader)?;
            saved.start.request.environment.has_opaque_arguments = true;
            if version == 1 {
                version_1::migrate(&mut saved, max_memory)?;
            }
            return saved.start.check_inputs().map(|()| (None, Some(saved)));
        }
        let history = reader.take::<bool>()?.then(|| History::take(reader));
        let history = history.transpose()?;
        let paused = match reader.take::<u8>()? {
            0 => None,
            kind @ (1 | 2) => {
                let mut saved = Saved::take(reader)?;
                saved.start.request.environment.has_opaque_arguments = kind == 2;
                Some(saved)
            }
            _ => return Err(DecodeError::Malformed),
        };
        Ok((history, paused))
    });
    read.map_err(|_| unreadable())
}

impl Saved {
    /// The calls that it paused at, if they are in the journal and every entry can be read.
    pub fn waiting_calls(&self) -> Option<Vec<HostCall>> {
        let (mut numbers, mut end, mut found) = (0.., 0, Vec::new());
        let (waiting, mut room) = (&self.pause.waiting, self.max_memory().saturating_mul(2));
        for (entry, next) in self.journal.entries(0, self.max_memory()) {
            end = next;
            if let Entry::Call(call) = entry
                && numbers.next() == waiting.get(found.len()).map(|it| it.0)
            {
                room = room.checked_sub(call.cost() + Value::NODE_COST)?;
                found.push(call);
            }
        }
        let is_whole = end == self.journal.size() && found.len() == waiting.len();
        (is_whole && !found.is_empty()).then_some(found)
    }

    pub fn max_memory(&self) -> u64 {
        self.start.request.limits.max_memory
    }

    fn put(&self, out: &mut Writer) {
        let pause = &self.pause;
        self.start.put_settings(out);
        self.start.put_snippet(out);
        out.blob(&self.journal.0.0)
            .put((nanoseconds(self.clock_start), pause.waiting_since))
            .each(&pause.waiting, |out, (number, note)| {
                out.put(number).value(note)
            })
            .put((nanoseconds(pause.spent), &pause.printed))
            .blob(&pause.unread_stdin)
            .put((pause.changes.written, pause.changes.made))
            .each(pause.changes.paths(), Writer::put);
    }

    fn take(reader: &mut Reader) -> codec::Result<Self> {
        let mut start = Start::take_settings(reader)?;
        start.take_snippet(reader)?;
        let journal = Journal(Writer(reader.blob()?.to_vec()));
        let (clock_start, waiting_since) = reader.take()?;
        if waiting_since > journal.size() {
            return Err(DecodeError::Malformed);
        }
        let waiting = reader.each(|it| Ok((it.take()?, it.value()?)))?;
        Ok(Self {
            start,
            journal,
            pause: Pause {
                waiting_since,
                ..Pause::take_rest(waiting, reader)?
            },
            clock_start: Duration::from_nanos(clock_start),
        })
    }
}

impl Pause {
    /// The fields that every version ends with.
    fn take_rest(waiting: Vec<(u64, Value)>, reader: &mut Reader) -> codec::Result<Self> {
        Ok(Self {
            waiting,
            waiting_since: 0,
            spent: Duration::from_nanos(reader.take()?),
            printed: reader.take()?,
            unread_stdin: reader.blob()?.to_vec(),
            changes: Changes::restored(reader.take()?, reader.take()?, reader.each(Reader::take)?),
        })
    }
}

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

pub fn unreadable() -> Error {
    let reason = "it is damaged, or its values need more than this sandbox's max_memory".into();
    Error::Saved { reason }
}
