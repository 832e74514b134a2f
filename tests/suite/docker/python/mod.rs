//! The runner: what a snippet sees of CPython, and what comes back. These tests hold for every
//! version of Python, so CI also runs them on the newest.

mod allowlist;
mod awaiting;
mod calls;
mod outcomes;
mod preset;
mod script;
