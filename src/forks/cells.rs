//! Cells that are safe across `fork`: a child neither blocks on them nor drops its parent's values.

use std::ops::Deref;

use once_cell::race::OnceBox;

use super::owner::OwnerProcess;

/// A value that only the process which created it can use. A forked child leaks it.
pub struct ProcessLocal<T> {
    owner: OwnerProcess,
    /// `None` only while it is dropped.
    value: Option<T>,
}

impl<T> ProcessLocal<T> {
    pub fn new(value: T) -> Self {
        Self {
            owner: OwnerProcess::this_process(),
            value: Some(value),
        }
    }

    pub fn get(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.owner.is_this_process())
    }

    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.value.as_mut().filter(|_| self.owner.is_this_process())
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        if !self.owner.is_this_process() {
            std::mem::forget(self.value.take());
        }
    }
}

/// A value that each process creates at first use. A child appends its own to its ancestors' list.
pub struct PerProcess<T>(OnceBox<(ProcessLocal<T>, PerProcess<T>)>);

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    /// If threads race, each may call `make`, and all get the first one's value.
    pub fn get_or(&self, make: impl Fn() -> T) -> &T {
        let (value, next) = self
            .0
            .get_or_init(|| Box::new((ProcessLocal::new(make()), Self::new())));
        value.get().unwrap_or_else(|| next.get_or(make))
    }

    pub fn get(&self) -> &T
    where
        T: Default,
    {
        self.get_or(T::default)
    }
}

/// Like `LazyLock`, but with no lock that a fork could leave held. Children share the parent's
/// value, so use it only for plain data.
pub struct Lazy<T> {
    value: OnceBox<T>,
    make: fn() -> T,
}

impl<T> Lazy<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self {
            value: OnceBox::new(),
            make,
        }
    }
}

impl<T> Deref for Lazy<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.get_or_init(|| Box::new((self.make)()))
    }
}
