//! The native half of `csv`. It works on characters, where RustPython's works on bytes.
//! `patch_csv.py` keeps the dialects' names and the field limit.

mod dialect;
mod reader;
mod writer;

pub use dialect::Dialect;
pub use reader::Reader;
pub use writer::Writer;
