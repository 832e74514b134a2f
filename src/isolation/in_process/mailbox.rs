//! The channel between a caller and an engine's thread: commands one way, events the other.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

use crate::allowlist::Grants;
use crate::isolation::open_questions::OpenQuestions;
use crate::isolation::{Unreported, WorkerEvent, polling};
use crate::outcome::Stream;
use crate::request::{CallId, Ending, HostReply, Lifetime, Notice, Question, Request};

/// Most runs end sooner than a sleeping thread wakes, so each side first polls for this long.
const POLLING: Duration = Duration::from_micros(100);

/// The most bytes of unread output: just over the default `max_output`. Past this the snippet
/// blocks until the caller reads, as on a full pipe.
const MAX_BACKLOG: usize = (1 << 20) + 16 * EVENT_COST;

/// The bytes of overhead in one output event, counting the caller's copy.
const EVENT_COST: usize = 256;

#[derive(PartialEq, Eq)]
pub(super) enum Backlog {
    HasRoom,
    Full,
}

#[allow(
    clippy::large_enum_variant,
    reason = "a box would cost every run an allocation"
)]
pub(super) enum Command {
    Run {
        request: Request,
        grants: Arc<Grants>,
        lifetime: Lifetime,
        /// Before the run, and outside its time.
        loads_asyncio: bool,
    },
    Reset,
    Exit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Phase {
    /// Ready for a run.
    #[default]
    Idle,
    Running,
    /// Undoing the last run.
    Resetting,
    /// The thread has ended, or will never run again.
    Dead,
}

#[derive(Default)]
struct State {
    phase: Phase,
    command: Option<Command>,
    events: VecDeque<WorkerEvent>,
    /// The bytes of output queued since `events` was last empty.
    backlog: usize,
    open: OpenQuestions,
    /// The run is being stopped, so no more replies will come.
    is_stopping: bool,
    is_warming_up: bool,
    sleepers: usize,
    /// Set by an async caller.
    waker: Option<Waker>,
}

impl State {
    /// Output alone does not wake the caller, which collects it with the next other event or when
    /// its wait times out.
    fn has_urgent_event(&self) -> bool {
        let is_urgent = |event: &WorkerEvent| !matches!(event, WorkerEvent::Output(_));
        self.events.len() > 1
            || self.backlog > MAX_BACKLOG
            || self.events.back().is_some_and(is_urgent)
    }
}

#[derive(Default)]
pub(super) struct Mailbox {
    state: Mutex<State>,
    changed: Condvar,
    /// Counts the changes, so that polling need not take the lock.
    version: AtomicU32,
}

/// The caller's side.
impl Mailbox {
    pub fn send(&self, command: Command) {
        self.change(|state| {
            state.events.clear();
            state.backlog = 0;
            state.open.clear();
            (state.is_stopping, state.waker) = (false, None);
            match (state.phase, &command) {
                (Phase::Dead, Command::Run { .. }) => {
                    let reason = "the interpreter's thread has ended".to_owned();
                    let crash = WorkerEvent::Ended(Ending::Crashed(reason));
                    state.events.push_back(crash);
                }
                (Phase::Dead, _) | (_, Command::Exit) => {}
                (_, Command::Run { loads_asyncio, .. }) => {
                    (state.phase, state.is_warming_up) = (Phase::Running, *loads_asyncio);
                }
                (_, Command::Reset) => state.phase = Phase::Resetting,
            }
            state.command = Some(command);
        });
    }

    pub fn next_event(&self, until: Instant) -> Option<WorkerEvent> {
        let mut state = self.wait(Some(until), State::has_urgent_event);
        let event = state.events.pop_front();
        if state.events.is_empty() && std::mem::take(&mut state.backlog) > MAX_BACKLOG {
            drop(state);
            self.change(|_| ());
        }
        event
    }

    pub fn wake_on_event(&self, waker: &Waker) {
        self.change(|state| state.waker = Some(waker.clone()));
    }

    pub fn reply(&self, id: CallId, reply: HostReply) {
        self.change(|state| state.open.answer(id, reply));
    }

    /// Releases a snippet that waits for a reply or a reader, now or later in this run.
    pub fn cancel_waits(&self) {
        self.change(|state| state.is_stopping = true);
    }

    pub(super) fn unreported(&self) -> Unreported {
        let events = std::mem::take(&mut self.lock().events);
        let mut unreported = Unreported::default();
        events.into_iter().for_each(|event| unreported.add(event));
        unreported
    }

    pub fn is_warming_up(&self) -> bool {
        self.lock().is_warming_up
    }

    pub fn phase(&self) -> Phase {
        self.lock().phase
    }

    /// Waits for `phase` to end, and returns the phase at that point or after `timeout`.
    pub fn wait_while(&self, phase: Phase, timeout: Duration) -> Phase {
        let until = Some(Instant::now() + timeout);
        self.wait(until, |state| state.phase != phase).phase
    }
}

/// The engine's side.
impl Mailbox {
    pub fn next_command(&self) -> Command {
        let mut state = self.wait(None, |state| state.command.is_some());
        state.command.take().unwrap_or(Command::Exit)
    }

    pub fn write(&self, stream: Stream, bytes: &[u8]) -> Backlog {
        let mut state = self.lock();
        state.backlog += bytes.len();
        match state.events.back_mut() {
            Some(WorkerEvent::Output((last, queued))) if *last == stream => {
                queued.extend_from_slice(bytes)
            }
            _ => {
                state
                    .events
                    .push_back(WorkerEvent::Output((stream, bytes.into())));
                state.backlog += EVENT_COST;
            }
        }
        match state.backlog > MAX_BACKLOG {
            true => Backlog::Full,
            false => Backlog::HasRoom,
        }
    }

    /// Waits until the caller has read all the output, or stops the run.
    pub fn wait_for_reader(&self) {
        self.change(|_| ());
        drop(self.wait(None, |state| state.is_stopping || state.backlog == 0));
    }

    pub fn ask(&self, question: Question) -> CallId {
        self.change(|state| {
            let id = state.open.add();
            state.events.push_back(WorkerEvent::Question(id, question));
            id
        })
    }

    /// Waits for one reply, and leaves any others where they are.
    pub fn reply_to(&self, id: CallId) -> HostReply {
        let mut state = self.wait(None, |it| it.is_stopping || it.open.is_answered(id));
        state.open.close(id).unwrap_or(HostReply::Finish)
    }

    pub fn withdraw(&self, id: CallId) {
        self.change(|state| {
            state.open.close(id);
            state.events.push_back(WorkerEvent::Withdrawn(id));
        });
    }

    pub fn tell(&self, notice: Notice) {
        self.change(|state| state.events.push_back(WorkerEvent::Notice(notice)));
    }

    pub fn end_warm_up(&self) {
        self.lock().is_warming_up = false;
    }

    pub fn end_run(&self, ending: Ending, next: Phase) {
        self.change(|state| {
            state.events.push_back(WorkerEvent::Ended(ending));
            state.phase = next;
        });
    }

    pub fn set_phase(&self, phase: Phase) {
        self.change(|state| state.phase = phase);
    }
}

impl Mailbox {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        let result = change(&mut state);
        let has_sleepers = state.sleepers > 0;
        let is_urgent = state.has_urgent_event();
        let waker = state.waker.take_if(|_| is_urgent);
        drop(state);
        self.version.fetch_add(1, Ordering::Release);
        if has_sleepers {
            self.changed.notify_all();
        }
        if let Some(waker) = waker {
            waker.wake();
        }
        result
    }

    fn wait(
        &self,
        until: Option<Instant>,
        is_ready: impl Fn(&State) -> bool,
    ) -> MutexGuard<'_, State> {
        let mut polling_ends = None;
        loop {
            let version = self.version.load(Ordering::Acquire);
            let mut state = self.lock();
            if is_ready(&state) {
                return state;
            }
            let mut now = Instant::now();
            let left = until.map_or(Duration::MAX, |until| until.saturating_duration_since(now));
            let polling_ends = *polling_ends.get_or_insert(now + POLLING);
            if left.is_zero() {
                return state;
            } else if now < polling_ends && polling::is_worthwhile(now) {
                drop(state);
                while self.version.load(Ordering::Acquire) == version && now < polling_ends {
                    now = polling::yield_now(now);
                }
            } else {
                state.sleepers += 1;
                let woken = self
                    .changed
                    .wait_timeout(state, left.min(Duration::from_secs(3600)));
                woken.unwrap_or_else(PoisonError::into_inner).0.sleepers -= 1;
            }
        }
    }
}
