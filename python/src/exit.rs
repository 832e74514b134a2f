//! Lets Python exit while another thread runs Python code for us, such as a tool.
//!
//! Before 3.14, CPython ends a thread that wants the GIL during its exit with `pthread_exit`. glibc
//! then unwinds the thread's stack, and aborts the process at our frames. CPython 3.14 puts such a
//! thread to sleep instead, and so does this.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;

thread_local! {
    static GUARDS: Cell<usize> = const { Cell::new(0) };
}

/// Hold one around anything that may run Python code. That includes hashing, converting or dropping an
/// object, and allocating one, which may start a collection.
pub struct ExitGuard(PhantomData<*const ()>);

impl ExitGuard {
    pub fn new() -> Self {
        if GUARDS.replace(GUARDS.get() + 1) == 0 {
            handler::push();
        }
        Self(PhantomData)
    }
}

impl Drop for ExitGuard {
    fn drop(&mut self) {
        if GUARDS.replace(GUARDS.get() - 1) == 1 {
            handler::pop();
        }
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod handler {
    use std::cell::Cell;
    use std::ffi::{c_int, c_void};
    use std::time::Duration;
    use std::{ptr, thread};

    /// As large as glibc's `_pthread_cleanup_buffer`, which it fills itself.
    type Buffer = [usize; 4];

    unsafe extern "C" {
        fn _pthread_cleanup_push(
            buffer: *mut Buffer,
            routine: extern "C" fn(*mut c_void),
            argument: *mut c_void,
        );
        fn _pthread_cleanup_pop(buffer: *mut Buffer, execute: c_int);
    }

    thread_local! {
        static BUFFER: Cell<*mut Buffer> = const { Cell::new(ptr::null_mut()) };
    }

    pub fn push() {
        // glibc calls a handler whose buffer is not on the stack before it unwinds any frame.
        BUFFER.set(Box::into_raw(Box::default()));
        // SAFETY: the buffer lives until `pop` has taken it off the thread's list.
        unsafe { _pthread_cleanup_push(BUFFER.get(), sleep_forever, ptr::null_mut()) };
    }

    pub fn pop() {
        // SAFETY: one `push` on this thread came before, and made the buffer.
        unsafe {
            _pthread_cleanup_pop(BUFFER.get(), 0);
            drop(Box::from_raw(BUFFER.get()));
        }
    }

    extern "C" fn sleep_forever(_: *mut c_void) {
        loop {
            thread::sleep(Duration::from_secs(3600));
        }
    }
}

/// Elsewhere `pthread_exit` unwinds nothing.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod handler {
    pub fn push() {}

    pub fn pop() {}
}
