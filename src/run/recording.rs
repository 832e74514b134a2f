//! The journal of a run that can pause, and how far a replay has come in it.

use super::functions::{Answer, HostError};
use super::saved::{Entry, Saved};
use crate::request::HostCall;

pub struct Recording {
    pub saved: Saved,
    pub replay: Option<Replay>,
}

/// The way back to a pause. Nothing on it reaches the host or the caller.
pub struct Replay {
    /// The byte offset of the journal's next entry.
    pub position: usize,
    /// For the call that the run paused at.
    pub answer: Result<Answer, HostError>,
}

impl Recording {
    /// With an `answer`, the journal is replayed first.
    pub fn new(saved: Saved, answer: Option<Result<Answer, HostError>>) -> Self {
        let replay = answer.map(|answer| Replay {
            position: 0,
            answer,
        });
        Self { saved, replay }
    }

    pub fn next_entry(&self) -> Option<(Entry<'_>, usize)> {
        let max_memory = self.saved.request.limits.max_memory;
        self.saved
            .journal
            .entry(self.replay.as_ref()?.position, max_memory)
    }

    pub fn advance(&mut self, position: usize) {
        if let Some(replay) = &mut self.replay {
            replay.position = position;
        }
    }

    /// The saved call that the replay was to make next, or else the one that the run paused at.
    pub fn call_ahead(&self) -> Option<HostCall> {
        let (journal, max_memory) = (&self.saved.journal, self.saved.request.limits.max_memory);
        let position = self
            .replay
            .as_ref()
            .map_or(journal.size(), |it| it.position);
        let ahead = journal
            .entries(position, max_memory)
            .find_map(|(entry, _)| match entry {
                Entry::Call(call) => Some(call),
                _ => None,
            });
        ahead.or_else(|| self.saved.paused_call())
    }
}
