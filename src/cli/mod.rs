//! The command line: parsing and drawing, on top of the public API. It reaches past that only for
//! the queue under `run_many`, for cutting and escaping text, and to set up the process's allocator.

mod args;
mod batch;
mod completions;
mod doctor;
mod failure;
mod files;
mod flags;
mod harmless_json;
mod inputs;
mod interrupt;
mod mcp;
mod relay;
mod repl;
mod report;
mod run;
mod serve;
mod terminal;
mod usage;
mod workbench;

use std::ffi::OsString;
use std::panic;

use clap::{CommandFactory, FromArgMatches, Parser};
use snipbox::config::EntryPoint;

use failure::{Exit, Failure};

const EXAMPLES: &str = "\
Examples:
  snipbox run -c \"print('Hello, world!')\"
  snipbox run -a script --isolation process script.py
  snipbox batch tasks.jsonl --output results.jsonl
  snipbox suggest script.py > agent.toml

Exit codes:
  0 ok   1 error   2 bad usage   3 denied   4 limit   5 crashed or not started   130 cancelled";

/// Run untrusted Python snippets behind an allowlist that you can test and audit
#[derive(Parser)]
#[command(name = "snipbox", bin_name = "snipbox", version, max_term_width = 100, after_help = EXAMPLES)]
enum Command {
    /// Run one snippet
    Run(run::Args),
    /// Run and grade many snippets, from a file of JSON Lines
    Batch(batch::Args),
    /// Run snippets for HTTP clients, as SandboxFusion's /run_code does
    Serve(serve::Args),
    #[command(flatten)]
    Workbench(workbench::Command),
    /// Try an allowlist at an interactive prompt
    Repl(repl::Args),
    /// Serve a run_python tool over MCP, on stdin and stdout
    Mcp(mcp::Args),
    /// Show which isolation levels work here, and what each enforces
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    fn run(self) -> Result<Exit, Failure> {
        match self {
            Self::Run(args) => args.run(),
            Self::Batch(args) => args.run(),
            Self::Serve(args) => args.run(),
            Self::Workbench(command) => command.run(),
            Self::Repl(args) => args.run(),
            Self::Mcp(args) => args.run(),
            Self::Doctor(args) => args.run(),
            Self::Completions(args) => args.run(),
        }
    }
}

/// Runs the command whose name and arguments are `words`, and gives its exit code.
pub fn main(words: impl IntoIterator<Item = OsString>) -> u8 {
    // A panic in the interpreter is reported as a crashed run, and one of ours as a failure.
    if std::env::var_os("SNIPBOX_DEBUG").is_none() {
        panic::set_hook(Box::new(|_| {}));
    }
    EntryPoint::Cli.set_current();
    crate::allocator::share_one_arena_if_limited();
    let words = Vec::from_iter(words);
    let names_a_level = |word: &OsString| word.as_encoded_bytes().starts_with(b"--isolation");
    if words.get(1).is_some_and(|word| word == "run") && !words.iter().any(names_a_level) {
        snipbox::expect_one_run();
    }
    let exit = match parse(&words) {
        Ok((command, json)) => panic::catch_unwind(panic::AssertUnwindSafe(|| command.run()))
            .unwrap_or_else(|_| Err(Failure::bug()))
            .unwrap_or_else(|failure| failure.report(json)),
        Err(error) => usage::report(error, &words),
    };
    match terminal::write_failure() {
        Some(error) => Failure::file("stdout", error).report(false),
        None => exit,
    }
    .into()
}

/// The command, and whether it was given `--json`.
fn parse(words: &[OsString]) -> Result<(Command, bool), clap::Error> {
    let mut matches = Command::command().try_get_matches_from(words)?;
    let json = matches
        .subcommand()
        .is_some_and(|(_, flags)| matches!(flags.try_get_one("json"), Ok(Some(true))));
    Ok((Command::from_arg_matches_mut(&mut matches)?, json))
}
