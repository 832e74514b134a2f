//! Why a setting cannot be used.

/// A setting has a value that cannot be used, or its isolation level cannot enforce it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SettingError {
    pub(crate) fault: Fault,
    message: String,
}

/// Decides which variant of [`Error`](crate::Error) it becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    LimitOutOfRange,
    MemoryNotCounted,
    Other,
}

impl SettingError {
    /// Only Rust programs meet this: the command and the Python package have the allocator.
    pub(crate) const MEMORY_NOT_COUNTED: &str = "max_memory is set, but in-process runs cannot \
        count their memory in this program; install snipbox::Allocator as its #[global_allocator], \
        or use process isolation (Isolation::Process)";

    pub(super) fn new(fault: Fault, message: String) -> Self {
        Self { fault, message }
    }
}
