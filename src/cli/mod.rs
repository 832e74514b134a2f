//! The command line: parsing and drawing, on top of the public API only.

mod doctor;
mod workbench;

pub fn main() -> std::process::ExitCode {
    todo!()
}
