//! A native `Decimal` for `_pydecimal`, which is over a hundred times slower than CPython's C.
//!
//! The common operations are done here, on finite numbers that stay in range and trigger no trap.
//! Anything else falls back to `_pydecimal`'s own method, so results, flags and traps are all as it
//! defines them.

mod arithmetic;
mod class;
mod context;
mod logarithms;
mod methods;
mod number;
mod object;
mod pure;
mod text;

pub use class::install;
