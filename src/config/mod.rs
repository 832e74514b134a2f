//! Limits and options. `table` lists them, and the builder, the command, the Python package and
//! allowlist files all read that list.
//!
//! To add one, write its row in `table.rs`, and read its field where it is enforced.

mod entry_point;
mod error;
mod generate;
mod given;
mod isolation;
mod kind;
mod limits;
mod setting;
mod table;

pub use entry_point::EntryPoint;
pub(crate) use error::Fault;
pub use error::SettingError;
pub(crate) use generate::method;
pub use given::Config;
pub use isolation::Isolation;
pub(crate) use kind::since_1970;
pub use kind::{FieldType, Kind, SettingValue};
pub(crate) use limits::LimitKey;
pub use setting::Scope;
pub(crate) use table::{
    DEFAULT_IMAGE, docker_methods, limit_methods, process_methods, sandbox_methods,
};
pub use table::{Limit, Limits, Options, Setting};
