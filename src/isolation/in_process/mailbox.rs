//! The meeting point of a caller and an engine's thread.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

use crate::allowlist::Grants;
use crate::isolation::cpu_clock::Stopwatch;
use crate::isolation::open_questions::OpenQuestions;
use crate::isolation::{Event, Unreported, polling};
use crate::outcome::Stream;
use crate::request::{CallId, Ending, HostReply, Lifetime, Notice, Question, Request};

/// Most runs end sooner than a sleeping thread wakes, so each side first polls for this long.
const POLLING: Duration = Duration::from_micros(100);

/// What unread output may take: just over the default `max_output`. Past this the snippet waits for
/// its reader, as at a full pipe.
const MAX_BACKLOG: usize = (1 << 20) + 16 * EVENT_COST;

/// What an event takes beside its text, here and again once the caller has it.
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
pub(super) enum Order {
    Run {
        request: Request,
        grants: Arc<Grants>,
        lifetime: Lifetime,
        stopwatch: Option<Stopwatch>,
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
    Gone,
}

#[derive(Default)]
struct Contents {
    phase: Phase,
    order: Option<Order>,
    events: VecDeque<Event>,
    /// What the output has taken since `events` was last empty.
    backlog: usize,
    /// How many questions the engine has asked.
    asked: u64,
    open: OpenQuestions,
    /// The processor time of a run that has ended, if it has a limit on that.
    cpu_time: Option<Duration>,
    /// The run is being stopped, so no more replies will come.
    is_hung_up: bool,
    sleepers: usize,
    /// A caller that polls.
    waker: Option<Waker>,
}

impl Contents {
    /// Output alone wakes nobody. It is collected with the next other event, or in time.
    fn has_urgent_event(&self) -> bool {
        let is_urgent = |event: &Event| !matches!(event, Event::Output(_));
        self.events.len() > 1
            || self.backlog > MAX_BACKLOG
            || self.events.back().is_some_and(is_urgent)
    }
}

#[derive(Default)]
pub(super) struct Mailbox {
    contents: Mutex<Contents>,
    changed: Condvar,
    /// Counts the changes, so that polling need not take the lock.
    version: AtomicU32,
}

/// The caller's side.
impl Mailbox {
    pub fn send(&self, order: Order) {
        self.change(|contents| {
            contents.events.clear();
            contents.backlog = 0;
            (contents.open, contents.cpu_time) = Default::default();
            (contents.is_hung_up, contents.waker) = (false, None);
            match (contents.phase, &order) {
                (Phase::Gone, Order::Run { .. }) => {
                    let reason = "the interpreter's thread has ended".to_owned();
                    contents
                        .events
                        .push_back(Event::Ended(Ending::Crashed(reason)));
                }
                (Phase::Gone, _) | (_, Order::Exit) => {}
                (_, Order::Run { .. }) => contents.phase = Phase::Running,
                (_, Order::Reset) => contents.phase = Phase::Resetting,
            }
            contents.order = Some(order);
        });
    }

    pub fn next_event(&self, until: Instant) -> Option<Event> {
        let mut contents = self.wait(Some(until), Contents::has_urgent_event);
        let event = contents.events.pop_front();
        if contents.events.is_empty() && std::mem::take(&mut contents.backlog) > MAX_BACKLOG {
            drop(contents);
            self.change(|_| ());
        }
        event
    }

    pub fn wake_on_event(&self, waker: &Waker) {
        self.change(|contents| contents.waker = Some(waker.clone()));
    }

    pub fn reply(&self, id: CallId, reply: HostReply) {
        self.change(|contents| contents.open.answer(id, reply));
    }

    /// Releases a snippet that waits for a reply or a reader, now or later in this run.
    pub fn hang_up(&self) {
        self.change(|contents| contents.is_hung_up = true);
    }

    pub(super) fn unreported(&self) -> Unreported {
        let events = std::mem::take(&mut self.lock().events);
        let mut words = Unreported::default();
        events.into_iter().for_each(|event| words.add(event));
        words
    }

    pub fn cpu_time(&self) -> Option<Duration> {
        self.lock().cpu_time
    }

    pub fn phase(&self) -> Phase {
        self.lock().phase
    }

    /// Waits for `phase` to end, and returns the phase at that point or at `until`.
    pub fn phase_after(&self, phase: Phase, until: Instant) -> Phase {
        self.wait(Some(until), |contents| contents.phase != phase)
            .phase
    }
}

/// The engine's side.
impl Mailbox {
    pub fn next_order(&self) -> Order {
        self.wait(None, |contents| contents.order.is_some())
            .order
            .take()
            .unwrap_or(Order::Exit)
    }

    pub fn write(&self, stream: Stream, bytes: &[u8]) -> Backlog {
        let mut contents = self.lock();
        contents.backlog += bytes.len();
        match contents.events.back_mut() {
            Some(Event::Output((last, queued))) if *last == stream => {
                queued.extend_from_slice(bytes)
            }
            _ => {
                contents
                    .events
                    .push_back(Event::Output((stream, bytes.into())));
                contents.backlog += EVENT_COST;
            }
        }
        match contents.backlog > MAX_BACKLOG {
            true => Backlog::Full,
            false => Backlog::HasRoom,
        }
    }

    /// Waits until the caller has read all the output, or stops the run.
    pub fn await_reader(&self) {
        self.change(|_| ());
        drop(self.wait(None, |contents| {
            contents.is_hung_up || contents.backlog == 0
        }));
    }

    pub fn ask(&self, question: Question) -> CallId {
        self.change(|contents| {
            contents.asked += 1;
            let id = CallId(contents.asked);
            contents.open.add(id);
            contents.events.push_back(Event::Asked(id, question));
            id
        })
    }

    /// Waits for one reply, and leaves any others where they are.
    pub fn reply_to(&self, id: CallId) -> HostReply {
        let mut contents = self.wait(None, |it| it.is_hung_up || it.open.is_answered(id));
        contents.open.close(id).unwrap_or(HostReply::Finish)
    }

    pub fn withdraw(&self, id: CallId) {
        self.change(|contents| {
            contents.open.close(id);
            contents.events.push_back(Event::Withdrawn(id));
        });
    }

    pub fn tell(&self, notice: Notice) {
        self.change(|contents| contents.events.push_back(Event::Told(notice)));
    }

    /// What the thread does from here on is no part of the run.
    pub fn set_cpu_time(&self, time: Option<Duration>) {
        self.lock().cpu_time = time;
    }

    pub fn end_run(&self, ending: Ending, next: Phase) {
        self.change(|contents| {
            contents.events.push_back(Event::Ended(ending));
            contents.phase = next;
        });
    }

    pub fn set_phase(&self, phase: Phase) {
        self.change(|contents| contents.phase = phase);
    }
}

impl Mailbox {
    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Contents) -> T) -> T {
        let mut contents = self.lock();
        let result = change(&mut contents);
        let has_sleepers = contents.sleepers > 0;
        let is_urgent = contents.has_urgent_event();
        let waker = contents.waker.take_if(|_| is_urgent);
        drop(contents);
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
        is_ready: impl Fn(&Contents) -> bool,
    ) -> MutexGuard<'_, Contents> {
        let mut polling_ends = None;
        loop {
            let version = self.version.load(Ordering::Acquire);
            let mut contents = self.lock();
            if is_ready(&contents) {
                return contents;
            }
            let mut now = Instant::now();
            let left = until.map_or(Duration::MAX, |until| until.saturating_duration_since(now));
            let polling_ends = *polling_ends.get_or_insert(now + POLLING);
            if left.is_zero() {
                return contents;
            } else if now < polling_ends && polling::pays(now) {
                drop(contents);
                while self.version.load(Ordering::Acquire) == version && now < polling_ends {
                    now = polling::give_way(now);
                }
            } else {
                contents.sleepers += 1;
                let woken = self
                    .changed
                    .wait_timeout(contents, left.min(Duration::from_secs(3600)));
                woken.unwrap_or_else(PoisonError::into_inner).0.sleepers -= 1;
            }
        }
    }
}
