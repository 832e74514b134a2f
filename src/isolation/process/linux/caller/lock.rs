use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning: no mutex here guards anything that a panic could leave half changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
