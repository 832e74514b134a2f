//! Lets a unit test disable one guard, to show that a check can fail. Other builds disable none.

#[cfg(test)]
thread_local! {
    pub static DISABLED_GUARD: std::cell::Cell<&'static str> = const { std::cell::Cell::new("") };
}

#[cfg(test)]
pub fn is_guard_disabled(guard: &str) -> bool {
    DISABLED_GUARD.get() == guard
}

#[cfg(not(test))]
pub const fn is_guard_disabled(_guard: &str) -> bool {
    false
}
