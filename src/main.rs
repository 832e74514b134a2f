//! The `snipbox` command.

mod cli;

#[global_allocator]
static ALLOCATOR: snipbox::Allocator = snipbox::Allocator::new();

fn main() -> std::process::ExitCode {
    snipbox::serve_if_worker();
    cli::main()
}
