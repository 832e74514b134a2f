//! The `snipbox` command.

#[global_allocator]
static ALLOCATOR: snipbox::Allocator = snipbox::Allocator::new();

fn main() -> std::process::ExitCode {
    snipbox::serve_if_worker();
    snipbox::cli::main(std::env::args_os()).into()
}
