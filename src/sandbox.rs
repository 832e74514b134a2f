//! `Sandbox` and its builder.
