//! The commands `run`, `repl`, `mcp` and `completions`, and what all commands share.

mod environment;
mod failures;
mod inputs;
#[cfg(target_os = "linux")]
mod large;
mod mcp;
mod mcp_wire;
mod repl;
mod run;
#[cfg(target_os = "linux")]
mod signals;
#[cfg(unix)]
mod terminal;
