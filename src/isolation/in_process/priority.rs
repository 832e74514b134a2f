//! Lowering the priority of another thread, where the system allows it.

#[cfg(target_os = "linux")]
mod platform {
    pub type ThreadId = rustix::process::Pid;

    pub fn current_thread() -> ThreadId {
        rustix::thread::gettid()
    }

    /// Gives `thread` the lowest priority. Nothing depends on it, so a failure is ignored.
    pub fn lower(thread: ThreadId) {
        const LOWEST: i32 = 19;
        let _ = rustix::process::setpriority_process(Some(thread), LOWEST);
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub type ThreadId = std::thread::ThreadId;

    pub fn current_thread() -> ThreadId {
        std::thread::current().id()
    }

    pub fn lower(_: ThreadId) {}
}

pub(super) use platform::{ThreadId, current_thread, lower};
