//! Wakes a caller who polls a run when a time comes, or when the run is cancelled.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::Waker;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::cancel::CancelHandle;
use crate::forks::PerProcess;

/// How often the time and a cancel handle are looked at.
pub const TICK: Duration = Duration::from_millis(10);

/// `Some` for as long as the thread that rings them runs.
static ALARMS: PerProcess<Mutex<Option<Ringer>>> = PerProcess::new();

struct Ringer {
    thread: Thread,
    settings: Vec<Weak<Setting>>,
}

pub struct Alarm {
    setting: Arc<Setting>,
    is_listed: bool,
}

struct Setting {
    cancel: Option<CancelHandle>,
    next: Mutex<Option<Ring>>,
}

struct Ring {
    roughly: Instant,
    exactly: Option<Instant>,
    waker: Waker,
}

impl Alarm {
    pub fn new(cancel: Option<CancelHandle>) -> Self {
        let next = Mutex::default();
        Self {
            setting: Arc::new(Setting { cancel, next }),
            is_listed: false,
        }
    }

    /// Wakes `waker` once, at the first tick from `roughly` on or after a cancel, or else at `exactly`.
    pub fn set(&mut self, roughly: Instant, exactly: Option<Instant>, waker: &Waker) {
        *lock(&self.setting.next) = Some(Ring {
            roughly,
            exactly,
            waker: waker.clone(),
        });
        self.is_listed = self.is_listed || self.list();
        if !self.is_listed {
            // With no thread to be had, the deadline is kept by polling again at once.
            waker.wake_by_ref();
        } else if exactly.is_some_and(|time| time < Instant::now() + TICK) {
            lock(ALARMS.get()).as_ref().inspect(|it| it.thread.unpark());
        }
    }

    fn list(&self) -> bool {
        let mut ringer = lock(ALARMS.get());
        if ringer.is_none() {
            let spawned = thread::Builder::new()
                .name("snipbox-alarm".to_owned())
                .spawn(ring);
            *ringer = spawned.ok().map(|handle| Ringer {
                thread: handle.thread().clone(),
                settings: Vec::new(),
            });
        }
        let setting = Arc::downgrade(&self.setting);
        ringer
            .as_mut()
            .map(|it| it.settings.push(setting))
            .is_some()
    }
}

fn ring() {
    let mut tick = Instant::now() + TICK;
    let mut soonest = tick;
    loop {
        thread::park_timeout(soonest.saturating_duration_since(Instant::now()));
        let mut ringer = lock(ALARMS.get());
        let Some(Ringer { settings, .. }) = ringer.as_mut().filter(|it| !it.settings.is_empty())
        else {
            *ringer = None;
            return;
        };
        settings.retain(|setting| setting.strong_count() > 0);
        let settings: Vec<_> = settings.iter().filter_map(Weak::upgrade).collect();
        drop(ringer);
        let now = Instant::now();
        let is_tick = now >= tick;
        if is_tick {
            tick = now + TICK;
        }
        soonest = tick;
        for setting in settings {
            let is_cancelled = setting.cancel.iter().any(CancelHandle::is_cancelled);
            let due = lock(&setting.next).take_if(|ring| match ring.exactly {
                _ if is_cancelled || is_tick && ring.roughly <= now => true,
                Some(time) if time > now => {
                    soonest = soonest.min(time);
                    false
                }
                exactly => exactly.is_some(),
            });
            if let Some(ring) = due {
                ring.waker.wake();
            }
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
