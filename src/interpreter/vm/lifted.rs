//! Lets a test take one guard out, to show that a check can fail. Elsewhere no guard is ever out.

#[cfg(test)]
thread_local! {
    pub static LIFTED: std::cell::Cell<&'static str> = const { std::cell::Cell::new("") };
}

#[cfg(test)]
pub fn is_lifted(guard: &str) -> bool {
    LIFTED.get() == guard
}

#[cfg(not(test))]
pub const fn is_lifted(_guard: &str) -> bool {
    false
}
