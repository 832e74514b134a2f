//! One epoll thread, which wakes an async caller when its fork's descriptor is ready.

use std::collections::HashMap;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::{io, thread};

use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};

use super::lock::lock;
use crate::forks::PerProcess;

static WATCHER: PerProcess<Mutex<Option<Arc<Watcher>>>> = PerProcess::new();

struct Watcher {
    epoll: OwnedFd,
    wakers: Mutex<HashMap<RawFd, Waker>>,
}

/// Dropping it unregisters its waker. Drop it before its descriptor closes.
pub(super) struct Interest {
    watcher: Arc<Watcher>,
    descriptor: RawFd,
}

/// Wakes `waker` once, when `descriptor` shows one of `flags` or hangs up. A descriptor can have
/// one interest at a time.
pub(super) fn watch(
    descriptor: BorrowedFd,
    flags: EventFlags,
    waker: &Waker,
) -> io::Result<Interest> {
    let interest = Interest {
        watcher: Watcher::shared()?,
        descriptor: descriptor.as_raw_fd(),
    };
    let Watcher { epoll, wakers } = &*interest.watcher;
    lock(wakers).insert(interest.descriptor, waker.clone());
    let data = EventData::new_u64(interest.descriptor as u64);
    let flags = flags | EventFlags::ONESHOT;
    epoll::modify(epoll, descriptor, data, flags)
        .or_else(|_| epoll::add(epoll, descriptor, data, flags))?;
    Ok(interest)
}

impl Drop for Interest {
    fn drop(&mut self) {
        self.watcher.take_waker(self.descriptor);
    }
}

impl Watcher {
    fn shared() -> io::Result<Arc<Self>> {
        let mut shared = lock(WATCHER.get());
        if let Some(watcher) = &*shared {
            return Ok(watcher.clone());
        }
        let watcher = Arc::new(Self {
            epoll: epoll::create(CreateFlags::CLOEXEC)?,
            wakers: Mutex::default(),
        });
        let for_thread = watcher.clone();
        let thread = thread::Builder::new().name("snipbox-epoll".to_owned());
        thread.spawn(move || for_thread.serve())?;
        Ok(shared.insert(watcher).clone())
    }

    fn serve(&self) {
        let mut events = Vec::with_capacity(64);
        loop {
            // Only a signal can make it fail.
            let _ = epoll::wait(&self.epoll, spare_capacity(&mut events), None);
            let descriptors = events.drain(..).map(|event| event.data.u64() as RawFd);
            let wakers = descriptors.filter_map(|descriptor| self.take_waker(descriptor));
            wakers.for_each(Waker::wake);
        }
    }

    fn take_waker(&self, descriptor: RawFd) -> Option<Waker> {
        lock(&self.wakers).remove(&descriptor)
    }
}
