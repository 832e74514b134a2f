//! Pausing a run at a call, saving it there, and going on.

use std::time::Instant;

use super::calls::OpenCall;
use super::{ActiveRun, Progress};
use crate::cancel::CancelHandle;
use crate::request::CallId;
use crate::run::call::Call;
use crate::run::end_reason::EndReason;
use crate::run::functions::HostError;
use crate::run::rebuild::SLOWDOWN;
use crate::run::recording::{Goal, Resume};
use crate::run::saved::{Pause, Saved};
use crate::value::Value;

impl ActiveRun {
    /// Takes back a call that the caller was given, so that the run pauses at it. Returns whether
    /// the call was open.
    pub fn hold(&mut self, id: CallId, note: Value) -> bool {
        let is_it = |call: &&mut OpenCall| call.id == id && call.held.is_none();
        let Some(call) = self.open_calls.iter_mut().find(is_it) else {
            return false;
        };
        let Some(recording) = self.recording.as_mut().filter(|it| it.is_pausable) else {
            let message = "the function asked to pause this run, which cannot pause; the host must \
                           `start` it in a durable session";
            return self.answer(id, Err(HostError::from(message)));
        };
        call.held = recording.call(call.number);
        let waiting = &mut recording.saved.pause.waiting;
        waiting.push((call.number, note));
        true
    }

    /// The run pauses once the snippet waits, and each of its open calls is held.
    fn is_at_pause(&self) -> bool {
        let mut calls = self.open_calls.iter();
        calls.len() > 0
            && calls.all(|call| call.held.is_some())
            && self.is_blocked()
            && self.reads.is_empty()
    }

    pub(super) fn pause_if_due(&mut self) -> Option<Progress> {
        self.is_at_pause().then_some(())?;
        self.spent_before = self.spent();
        let recording = self.recording.as_mut()?;
        let (mut calls, mut notes) = (Vec::new(), Vec::new());
        for open in &self.open_calls {
            let note = recording.note(open.number);
            calls.push((Call::new(open.id, open.held.clone()?), note.clone()));
            notes.push((open.number, note));
        }
        recording.saved.pause.waiting = notes;
        Some(Progress::Paused(calls))
    }

    /// Goes on after a pause, in the same worker.
    pub fn resume(&mut self, how: Resume, cancel: Option<CancelHandle>) {
        self.cancel = cancel;
        self.restart_time();
        self.go_on(how);
    }

    /// Deals with the oldest call, which is the one that the run paused at.
    fn go_on(&mut self, how: Resume) {
        let is_over = self.is_cancelled() || Instant::now() >= self.deadline;
        let (Some(call), Some(recording)) = (self.open_calls.first_mut(), &mut self.recording)
        else {
            return;
        };
        let (id, number) = (call.id, call.number);
        recording.saved.pause.waiting.retain(|it| it.0 != number);
        match how {
            Resume::Answer(answer) => _ = self.answer(id, answer),
            // The call would be made, and its answer lost.
            Resume::Retry if is_over => {}
            Resume::Retry => {
                call.held = None;
                let saved = recording.call(number);
                self.new_calls.extend(saved.map(|it| Call::new(id, it)));
            }
        }
    }

    /// Takes all that a replay of a paused run needs.
    pub fn save(&mut self) -> Option<Saved> {
        let unread_stdin = self.stdin.unread()?.to_vec();
        let recording = self.recording.take()?;
        let pause = Pause {
            waiting: recording.saved.pause.waiting,
            waiting_since: recording.last_point.map_or(0, |point| point.journal),
            spent: self.spent_before,
            printed: self.output.printed().map(str::to_owned),
            unread_stdin,
            changes: std::mem::take(&mut self.files.changes),
        };
        Some(Saved {
            pause,
            ..recording.saved
        })
    }

    pub(super) fn is_on_way_to_pause(&self) -> bool {
        let replay = self.recording.as_ref().and_then(|it| it.replay.as_ref());
        replay.is_some_and(|it| matches!(it.goal, Goal::Pause(_)))
    }

    /// A session may have lost its worker through no choice of its caller's, so its way back to a
    /// pause is outside the run's time.
    pub fn allow_time_for_replay(&mut self) {
        if self.is_in_session && self.is_on_way_to_pause() {
            self.deadline = self.started + self.limits.timeout * SLOWDOWN;
        }
    }

    /// Ends a replay that has come to the end of its journal.
    pub(super) fn reach_pause(&mut self) -> Result<(), EndReason> {
        let Some(pause) = self.recording.as_ref().map(|it| &it.saved.pause) else {
            return Ok(());
        };
        let oldest = self.open_calls.first().map(|call| call.number);
        if self.output.printed() != pause.printed {
            return Err(self.diverged("it printed something else than before".into()));
        } else if !self.is_at_pause() || oldest != pause.waiting.first().map(|it| it.0) {
            return Err(self.diverged("it waits for another call than before".into()));
        }
        // The time before the pause counts once: as it was saved, or as the replay took if that is longer.
        self.spent_before = match self.is_in_session {
            true => pause.spent,
            false => pause.spent.max(self.spent()),
        };
        self.files.changes = pause.changes.clone();
        self.restart_time();
        self.files.open.reopen(&self.sandbox.folders);
        self.output.is_streamed = true;
        let replay = self.recording.as_mut().and_then(|it| it.replay.take());
        if let Some(Goal::Pause(how)) = replay.map(|it| it.goal) {
            self.go_on(how);
        }
        Ok(())
    }
}
