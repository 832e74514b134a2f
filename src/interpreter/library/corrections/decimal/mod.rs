//! A native `Decimal` for `_pydecimal`, which is over a hundred times slower than CPython's C.
//!
//! The everyday operations are done here, on finite numbers that stay in range and spring no trap.
//! Each declines anything else, which goes to the method that `_pydecimal` wrote. So its results,
//! flags and traps all stand.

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
