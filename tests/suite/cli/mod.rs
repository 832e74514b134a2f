//! The commands `run`, `repl`, `mcp` and `completions`, and what all commands share.

mod failures;
mod mcp;
mod repl;
mod run;
#[cfg(unix)]
mod terminal;
