//! `snipbox doctor`.
