//! Tools for the owner of an allowlist. Each returns plain data.
