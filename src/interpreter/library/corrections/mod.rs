//! Where RustPython's answer is not CPython's, or takes far longer. `overrides::faults` and
//! `overrides::cliffs` say what each of these replaces, and why.

pub mod aggregates;
pub mod byte_queues;
pub mod bytes;
pub mod charmaps;
pub mod classes;
pub mod copying;
pub mod csv;
pub mod decimal;
pub mod defaults;
pub mod dicts;
pub mod exceptions;
pub mod formats;
pub mod growth;
pub mod hashes;
pub mod json;
mod linked_map;
pub mod lru_cache;
pub mod many_arguments;
pub mod messages;
pub mod numbers;
pub mod ordered_dict;
pub mod packing;
pub mod parameters;
mod plain_json;
pub mod regex;
pub mod reprs;
pub mod sequences;
pub mod sets;
pub mod streams;
pub mod surrogates;
pub mod templates;
pub mod tombstones;
