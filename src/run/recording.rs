//! The journal of a run that can be replayed, and how far a replay has come in it.

use std::time::Duration;

use super::functions::{Answer, HostError};
use super::saved::{Ended, Entry, Printed, Saved, Turn, TurnEnd};
use crate::request::{HostCall, StopPoint};
use crate::value::Value;

pub struct Recording {
    pub saved: Saved,
    pub replay: Option<Replay>,
    /// The most bytes that the journal may take.
    pub room: u64,
    /// Whether its caller can take a paused run.
    pub is_pausable: bool,
    /// Where each of the run's calls so far is in the journal. A call's number is its index here.
    pub calls: Vec<usize>,
    /// Bytes that the run has printed, kept or not.
    pub printed: u64,
    pub last_point: Option<Point>,
    /// The last point that is the start of a statement.
    pub last_line: Option<Point>,
}

/// Nothing that a snippet does in a replay reaches the host or the caller.
pub struct Replay {
    /// The byte offset of the journal's next entry.
    pub position: usize,
    pub goal: Goal,
    /// The last reading of the wall clock, and of the steady one.
    pub clock: (i64, i64),
    /// The snippet has been ended at the question where it was once stopped.
    pub is_unwinding: bool,
}

pub enum Goal {
    /// The pause, from which the run goes on like this.
    Pause(Resume),
    /// The end of a session's earlier turn.
    End(TurnEnd),
}

/// What becomes of the call that a run paused at.
pub enum Resume {
    Answer(Result<Answer, HostError>),
    /// It is put to the caller again.
    Retry,
}

/// A point of a run that a replay can find again, and so stop at.
#[derive(Clone, Copy)]
pub struct Point {
    /// `None` for the question that follows `journal`.
    pub place: Option<StopPoint>,
    /// The sizes there of the journal, and of stdout and stderr.
    pub journal: usize,
    pub printed: [usize; 2],
    pub spent: Duration,
    /// The snippet is known not to have gone past it.
    pub is_current: bool,
}

/// How a session's run is entered in its history.
#[derive(Default)]
pub struct TurnRecord {
    /// `None` if it is left out, as a run is that was stopped before its first point.
    pub turn: Option<Turn>,
    /// Where a run that was stopped goes back to.
    pub stopped_at: Option<Point>,
}

impl Recording {
    /// With a `goal`, the journal is replayed first.
    pub fn new(saved: Saved, goal: Option<Goal>, room: u64) -> Box<Self> {
        Box::new(Self {
            saved,
            is_pausable: matches!(goal, Some(Goal::Pause(_))),
            replay: goal.map(|goal| Replay {
                position: 0,
                goal,
                clock: (0, 0),
                is_unwinding: false,
            }),
            room,
            calls: Vec::new(),
            printed: 0,
            last_point: None,
            last_line: None,
        })
    }

    pub fn next_entry(&self) -> Option<(Entry<'_>, usize)> {
        let position = self.replay.as_ref()?.position;
        self.saved.journal.entry(position, self.saved.max_memory())
    }

    pub fn advance(&mut self, position: usize) {
        if let Some(replay) = &mut self.replay {
            replay.position = position;
        }
    }

    /// How much of the journal the run has been through.
    pub fn position(&self) -> usize {
        let replayed = self.replay.as_ref().map(|it| it.position);
        replayed.unwrap_or(self.saved.journal.size())
    }

    pub fn is_at_end(&self) -> bool {
        self.position() == self.saved.journal.size()
    }

    /// How the turn ended that is being replayed.
    pub fn expected_end(&self) -> Option<TurnEnd> {
        match self.replay.as_ref()?.goal {
            Goal::End(end) => Some(end),
            Goal::Pause(_) => None,
        }
    }

    pub fn call(&self, number: u64) -> Option<HostCall> {
        let position = *self.calls.get(usize::try_from(number).ok()?)?;
        match self.saved.journal.entry(position, self.saved.max_memory()) {
            Some((Entry::Call(call), _)) => Some(call),
            _ => None,
        }
    }

    /// What the caller said as it paused the run at this call.
    pub fn note(&self, number: u64) -> Value {
        let found = self.saved.pause.waiting.iter().find(|it| it.0 == number);
        found.map_or(Value::None, |it| it.1.clone())
    }

    /// The saved call that the replay was to make next, or else the run's last.
    pub fn call_ahead(&self) -> Option<HostCall> {
        let mut ahead = (self.saved.journal).entries(self.position(), self.saved.max_memory());
        let call = ahead.find_map(|(entry, _)| match entry {
            Entry::Call(call) => Some(call),
            _ => None,
        });
        call.or_else(|| self.call((self.calls.len() as u64).checked_sub(1)?))
    }
}

impl TurnRecord {
    /// For a run that had `printed` this, and had taken this much time, when it was stopped.
    pub fn stopped(
        mut saved: Saved,
        point: Option<Point>,
        printed: [&str; 2],
        (spent, cpu_time): (Duration, Duration),
    ) -> Self {
        let turn = point.map(|point| {
            saved.journal.truncate(point.journal);
            Turn {
                saved,
                end: TurnEnd {
                    how: Ended::Stopped(point.place),
                    printed: Printed::up_to(point.printed, printed),
                },
                cpu_time: cpu_time.min(point.spent),
                spent,
            }
        });
        Self {
            turn,
            stopped_at: point,
        }
    }

    /// For a paused run whose call is never answered.
    pub fn abandoned(mut saved: Saved) -> Self {
        let pause = std::mem::take(&mut saved.pause);
        let printed = pause.printed.each_ref().map(String::as_str);
        let point = Point {
            place: None,
            journal: pause.waiting_since,
            printed: printed.map(str::len),
            spent: pause.spent,
            is_current: true,
        };
        Self::stopped(saved, Some(point), printed, (pause.spent, pause.spent))
    }
}
