//! Every program that measures snipbox, as one binary because each release link takes minutes.
//!
//! - `cargo bench`: the criterion benchmarks.
//! - `snipbox-tools measure`: times one job for `scripts/benchmark`.
//! - `snipbox-tools soak`: the soak, for `scripts/soak`.

mod hot_paths;
mod measure;
#[cfg(target_os = "linux")]
mod soak;
mod usage;

use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[global_allocator]
static ALLOCATOR: snipbox::Allocator = snipbox::Allocator::new();

fn main() -> ExitCode {
    snipbox::serve_if_worker();
    let result = match std::env::args().nth(1).as_deref() {
        Some("measure") => measure::main(),
        #[cfg(target_os = "linux")]
        Some("soak") => soak::main(),
        _ => hot_paths::main(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
