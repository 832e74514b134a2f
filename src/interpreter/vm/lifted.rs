//! Lets a unit test disable one guard, to show that a check can fail. Other builds disable none.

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
