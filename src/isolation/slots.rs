//! A bound on how many of something are in use. Callers get their turns in the order of asking.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use futures::channel::oneshot;

#[derive(Clone)]
pub(crate) struct Slots(Arc<Mutex<Queue>>);

struct Queue {
    free: usize,
    waiting: VecDeque<oneshot::Sender<Slot>>,
    last_moved: Option<Instant>,
}

/// One turn, which lasts until it and its clones are dropped.
#[derive(Clone)]
pub(crate) struct Slot {
    _turn: Arc<Turn>,
}

struct Turn(Slots);

impl Slots {
    pub fn new(count: NonZeroUsize) -> Self {
        Self(Arc::new(Mutex::new(Queue {
            free: count.get(),
            waiting: VecDeque::new(),
            last_moved: None,
        })))
    }

    /// A free slot, or else a place in the queue.
    pub fn take(&self) -> Result<Slot, oneshot::Receiver<Slot>> {
        let mut queue = self.queue();
        if queue.free > 0 {
            queue.free -= 1;
            return Ok(self.slot());
        }
        // Callers mostly give up in the order in which they came.
        while queue.waiting.pop_front_if(|it| it.is_canceled()).is_some() {}
        let (sender, place) = oneshot::channel();
        queue.waiting.push_back(sender);
        Err(place)
    }

    /// When a waiting caller last got a slot.
    pub fn last_moved(&self) -> Option<Instant> {
        self.queue().last_moved
    }

    fn slot(&self) -> Slot {
        Slot {
            _turn: Arc::new(Turn(self.clone())),
        }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut queue = self.0.queue();
        let next = std::iter::from_fn(|| queue.waiting.pop_front()).find(|it| !it.is_canceled());
        let Some(next) = next else {
            queue.free += 1;
            return;
        };
        queue.last_moved = Some(Instant::now());
        drop(queue);
        // If that caller has just gone, the slot is dropped and so moves on.
        let _ = next.send(self.0.slot());
    }
}
