//! The integration tests, linked as one binary because each link takes seconds.

mod allowlist;
mod batch;
mod breaches;
mod cli;
mod config;
mod differential;
mod docker;
mod executor;
mod grading;
mod in_process;
mod library;
mod process;
mod readme;
#[cfg(all(target_os = "linux", feature = "cli"))]
mod serve;
mod suggestions;
mod support;
mod workbench;

#[global_allocator]
static ALLOCATOR: snipbox::Allocator = snipbox::Allocator::new();
