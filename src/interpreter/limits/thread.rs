//! Starts a thread that has more stack than it reports.
//!
//! RustPython asks the system where the stack ends, and recurses up to there. With glibc we can put
//! the reserve beyond that point, by asking for a huge guard area and making all but its end
//! writable.

#![allow(unsafe_code)]

use std::io;

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn spawn(
    reported: usize,
    reserve: usize,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    let thread = std::thread::Builder::new().name("snipbox".to_owned());
    thread.stack_size(reported + reserve).spawn(work).map(drop)
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn spawn(
    reported: usize,
    reserve: usize,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    const ATTEMPTS: u8 = 8;
    spawn_on_fitting_stack(reported, reserve, ATTEMPTS, Box::new(work))
}

/// glibc may reuse the larger stack of a thread that has ended, and RustPython would recurse
/// through all of it. A thread that gets such a stack keeps it occupied while it starts another
/// thread.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn spawn_on_fitting_stack(
    reported: usize,
    reserve: usize,
    attempts: u8,
    work: glibc::Work,
) -> io::Result<()> {
    const GUARD: usize = 64 << 10;
    let (report, opened) = std::sync::mpsc::channel();
    glibc::create(
        reported,
        reserve + GUARD,
        Box::new(move || {
            let stack = glibc::own_stack();
            if attempts > 1 && stack.as_ref().is_ok_and(|it| it.size > reported + GUARD) {
                let _ = report.send(spawn_on_fitting_stack(
                    reported,
                    reserve,
                    attempts - 1,
                    work,
                ));
                return;
            }
            let _ = rustix::thread::set_name(c"snipbox");
            let result = stack.and_then(|stack| stack.open_below(reserve));
            let is_open = result.is_ok();
            let _ = report.send(result);
            drop(report);
            if is_open {
                work();
            }
        }),
    )?;
    opened.recv().map_err(io::Error::other)?
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::{c_int, c_void};
    use std::mem::MaybeUninit;
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::{io, ptr};

    pub type Work = Box<dyn FnOnce() + Send>;

    /// Since Linux 6.13.
    const MADV_GUARD_REMOVE: c_int = 103;

    fn checked(code: c_int) -> io::Result<()> {
        match code {
            0 => Ok(()),
            code => Err(io::Error::from_raw_os_error(code)),
        }
    }

    pub fn create(stack: usize, guard: usize, work: Work) -> io::Result<()> {
        extern "C" fn start(work: *mut c_void) -> *mut c_void {
            // SAFETY: `create` made this pointer from a box, and gave it to this thread alone.
            let work = unsafe { Box::from_raw(work.cast::<Work>()) };
            let _ = catch_unwind(AssertUnwindSafe(work));
            ptr::null_mut()
        }
        let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let (attributes, work) = (attributes.as_mut_ptr(), Box::into_raw(Box::new(work)));
        // SAFETY: the attributes are initialised first and destroyed last. The box goes to the new
        // thread, or is taken back if there is none.
        unsafe {
            libc::pthread_attr_init(attributes);
            let created = checked(libc::pthread_attr_setstacksize(attributes, stack))
                .and_then(|()| checked(libc::pthread_attr_setguardsize(attributes, guard)))
                .and_then(|()| {
                    checked(libc::pthread_attr_setdetachstate(
                        attributes,
                        libc::PTHREAD_CREATE_DETACHED,
                    ))
                })
                .and_then(|()| {
                    checked(libc::pthread_create(
                        thread.as_mut_ptr(),
                        attributes,
                        start,
                        work.cast(),
                    ))
                });
            libc::pthread_attr_destroy(attributes);
            created.inspect_err(|_| drop(Box::from_raw(work)))
        }
    }

    /// The calling thread's stack. The raw pointer keeps it from being sent to another thread.
    pub struct Layout {
        lowest: *mut c_void,
        pub size: usize,
        guard: usize,
    }

    pub fn own_stack() -> io::Result<Layout> {
        let mut attributes = MaybeUninit::uninit();
        let attributes = attributes.as_mut_ptr();
        let (mut lowest, mut size, mut guard) = (ptr::null_mut(), 0, 0);
        // SAFETY: the attributes are read only once they are filled in.
        unsafe {
            checked(libc::pthread_getattr_np(libc::pthread_self(), attributes))?;
            libc::pthread_attr_getstack(attributes, &mut lowest, &mut size);
            libc::pthread_attr_getguardsize(attributes, &mut guard);
            libc::pthread_attr_destroy(attributes);
        }
        Ok(Layout {
            lowest,
            size,
            guard,
        })
    }

    impl Layout {
        /// Makes the top `bytes` of this thread's guard area usable as stack.
        pub fn open_below(self, bytes: usize) -> io::Result<()> {
            let Layout { lowest, guard, .. } = self;
            if guard <= bytes {
                return Err(io::Error::other("the thread's guard area is too small"));
            }
            let start = lowest.wrapping_byte_sub(bytes);
            // SAFETY: the range lies inside this thread's own guard area, which holds no data, and
            // leaves the end of it in place. glibc unmaps it with the stack.
            unsafe {
                if libc::mprotect(start, bytes, libc::PROT_READ | libc::PROT_WRITE) != 0 {
                    return Err(io::Error::last_os_error());
                }
                // From 2.42 on, glibc marks a guard in the page tables instead, if the kernel can.
                // An older kernel rejects this advice with `EINVAL`, and has no such mark to
                // remove.
                match libc::madvise(start, bytes, MADV_GUARD_REMOVE) {
                    0 => Ok(()),
                    _ => match io::Error::last_os_error() {
                        error if error.raw_os_error() == Some(libc::EINVAL) => Ok(()),
                        error => Err(error),
                    },
                }
            }
        }
    }
}

#[cfg(all(test, target_os = "linux", target_env = "gnu"))]
#[test]
fn a_thread_does_not_take_over_a_larger_stack() {
    let size_with = |reported| {
        let (report, size) = std::sync::mpsc::channel();
        let work = move || report.send(glibc::own_stack().unwrap().size).unwrap();
        spawn(reported, 64 << 20, work).unwrap();
        size.recv().unwrap()
    };
    for _ in 0..50 {
        size_with(128 << 20);
        std::thread::sleep(std::time::Duration::from_millis(1));
        assert!(size_with(1 << 20) < 2 << 20);
    }
}
