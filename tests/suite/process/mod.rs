//! Process isolation: what sets it apart from the other levels.
#![cfg(target_os = "linux")]

mod chaos;
mod confinement;
mod lifecycle;
mod limits;
mod reuse;
pub mod rig;
mod series;
mod starting;
