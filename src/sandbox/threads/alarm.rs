//! Wakes a caller who polls a run when a time comes, or when the run is cancelled.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant};

use crate::cancel::CancelHandle;
use crate::forks::PerProcess;

/// How often the time and a cancel handle are looked at.
pub const TICK: Duration = Duration::from_millis(10);

/// `Some` for as long as the thread that rings them runs.
static ALARMS: PerProcess<Mutex<Option<Vec<Weak<Setting>>>>> = PerProcess::new();

pub struct Alarm {
    setting: Arc<Setting>,
    is_listed: bool,
}

struct Setting {
    cancel: Option<CancelHandle>,
    next: Mutex<Option<(Instant, Waker)>>,
}

impl Alarm {
    pub fn new(cancel: Option<CancelHandle>) -> Self {
        let next = Mutex::default();
        Self {
            setting: Arc::new(Setting { cancel, next }),
            is_listed: false,
        }
    }

    /// Wakes `waker` once, at the first tick from `time` on, or after a cancel.
    pub fn set(&mut self, time: Instant, waker: &Waker) {
        *lock(&self.setting.next) = Some((time, waker.clone()));
        self.is_listed = self.is_listed || self.list();
        if !self.is_listed {
            // With no thread to be had, the deadline is kept by polling again at once.
            waker.wake_by_ref();
        }
    }

    fn list(&self) -> bool {
        let mut alarms = lock(ALARMS.get());
        let thread = || thread::Builder::new().name("snipbox-alarm".to_owned());
        if alarms.is_none() && thread().spawn(ring).is_err() {
            return false;
        }
        alarms
            .get_or_insert_default()
            .push(Arc::downgrade(&self.setting));
        true
    }
}

fn ring() {
    loop {
        thread::sleep(TICK);
        let mut alarms = lock(ALARMS.get());
        let Some(listed) = alarms.as_mut().filter(|listed| !listed.is_empty()) else {
            *alarms = None;
            return;
        };
        listed.retain(|setting| setting.strong_count() > 0);
        let settings: Vec<_> = listed.iter().filter_map(Weak::upgrade).collect();
        drop(alarms);
        let now = Instant::now();
        for setting in settings {
            let is_cancelled = setting.cancel.iter().any(CancelHandle::is_cancelled);
            let due = lock(&setting.next).take_if(|(time, _)| is_cancelled || *time <= now);
            if let Some((_, waker)) = due {
                waker.wake();
            }
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
