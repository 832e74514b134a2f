//! Sends closures to RustPython's signal channel, also from a handler of the system's signals.
//!
//! A handler may have interrupted the allocator or another send, so it must neither allocate nor
//! wait. The channel is the standard library's, which allocates only for the first message and for
//! the last of each block. Ordinary sends take those places.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use rustpython_vm::signal::{self, UserSignal, UserSignalReceiver, UserSignalSender};
use rustpython_vm::{PyResult, VirtualMachine};

/// How many messages one of the channel's blocks holds.
const BLOCK: usize = 31;

#[derive(Debug)]
pub struct Signals {
    sender: UserSignalSender,
    sent: AtomicUsize,
    is_sending: AtomicBool,
}

impl Signals {
    pub fn new() -> (Self, UserSignalReceiver) {
        let (sender, receiver) = signal::user_signal_channel();
        let signals = Self {
            sender,
            sent: AtomicUsize::new(0),
            is_sending: AtomicBool::new(false),
        };
        signals.send(None);
        (signals, receiver)
    }

    /// Sends `signal`, if there is one, and leaves room for a handler's.
    pub fn send(&self, signal: Option<UserSignal>) {
        self.is_sending.store(true, SeqCst);
        signal.into_iter().for_each(|signal| self.push(signal));
        if self.would_allocate() {
            self.push(Box::new(|_| Ok(())));
        }
        self.is_sending.store(false, SeqCst);
    }

    /// Only for a process in which this thread is the one sender. It may drop `signal`, but not
    /// unless another is on its way.
    pub fn send_from_handler<F>(&self, signal: F)
    where
        F: FnOnce(&VirtualMachine) -> PyResult<()> + Send + 'static,
    {
        const { assert!(size_of::<F>() == 0, "its box would allocate") };
        if !self.is_sending.load(SeqCst) && !self.would_allocate() {
            self.push(Box::new(signal));
        }
    }

    fn would_allocate(&self) -> bool {
        let sent = self.sent.load(SeqCst);
        sent == 0 || sent % BLOCK == BLOCK - 1
    }

    fn push(&self, signal: UserSignal) {
        self.sent.fetch_add(1, SeqCst);
        // An error means that the engine is gone.
        let _ = self.sender.send(signal);
    }
}

#[cfg(test)]
#[allow(unsafe_code)]
mod tests {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::cell::Cell;

    use super::*;

    thread_local! {
        static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    }

    struct Counting;

    // SAFETY: each call is passed on as it is.
    unsafe impl GlobalAlloc for Counting {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            ALLOCATIONS.set(ALLOCATIONS.get() + 1);
            // SAFETY: the caller keeps the same contract.
            unsafe { System.alloc(layout) }
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            // SAFETY: likewise.
            unsafe { System.dealloc(block, layout) }
        }
    }

    #[global_allocator]
    static ALLOCATOR: Counting = Counting;

    #[test]
    fn a_handler_s_send_never_allocates() {
        let (signals, _receiver) = Signals::new();
        for _ in 0..5 {
            let (allocations, sent) = (ALLOCATIONS.get(), signals.sent.load(SeqCst));
            (0..100).for_each(|_| signals.send_from_handler(|_| Ok(())));
            assert_eq!(ALLOCATIONS.get(), allocations);
            assert!(signals.sent.load(SeqCst) > sent);
            signals.send(None);
            assert!(ALLOCATIONS.get() > allocations);
        }
    }
}
