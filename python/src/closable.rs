//! A value that Python can close before it is collected.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;

use crate::errors::Error;

/// Its lock is held only with the GIL, and never around Python code. So no thread waits for it, and
/// no fork finds it held.
pub struct Closable<T> {
    value: Mutex<Option<T>>,
    when_empty: &'static str,
}

impl<T: Send> Closable<T> {
    pub fn new(value: T, when_empty: &'static str) -> Self {
        let value = Mutex::new(Some(value));
        Self { value, when_empty }
    }

    /// For work that is quick.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> PyResult<R> {
        self.lock().as_mut().map(work).ok_or_else(|| self.empty())
    }

    /// For work that may block. It is empty meanwhile, and the GIL is released.
    pub fn without_gil<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut T) -> R + Send,
    ) -> PyResult<R> {
        let mut value = self.take()?;
        let result = py.detach(|| work(&mut value));
        self.put(value);
        Ok(result)
    }

    pub fn put(&self, value: T) {
        *self.lock() = Some(value);
    }

    pub fn take(&self) -> PyResult<T> {
        self.lock().take().ok_or_else(|| self.empty())
    }

    /// Drops the value without the GIL, since that may wait for a thread, a process or Docker.
    pub fn close(&self, py: Python<'_>) {
        let value = self.lock().take();
        if let Some(value) = value {
            py.detach(|| drop(value));
        }
    }

    fn empty(&self) -> PyErr {
        Error::new_err(self.when_empty)
    }

    fn lock(&self) -> MutexGuard<'_, Option<T>> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
