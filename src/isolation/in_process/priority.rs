//! Lowers the priority of another thread, on Linux.

#[derive(Clone, Copy)]
pub(super) struct Priority {
    #[cfg(target_os = "linux")]
    thread: rustix::process::Pid,
}

impl Priority {
    pub fn of_this_thread() -> Self {
        Self {
            #[cfg(target_os = "linux")]
            thread: rustix::thread::gettid(),
        }
    }

    /// Sets the lowest priority. Nothing depends on it, so a failure is ignored.
    pub fn lower(self) {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::setpriority_process(Some(self.thread), 19);
    }
}
