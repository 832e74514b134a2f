//! `snipbox diff`.

use std::path::PathBuf;

use clap::ValueHint;
use snipbox::Allowlist;
use snipbox::workbench::{self, Change, ChangeKind, Diff};

use super::text::{BOLD, GREEN, YELLOW, one_line};
use super::{found_if, warn_of_mistakes};
use crate::cli::args::JsonArg;
use crate::cli::failure::{Exit, Failure};
use crate::cli::terminal;

const EXAMPLES: &str = "\
Examples:
  snipbox diff standard agent.toml
  snipbox diff --fail-if-wider --quiet stdlib agent.toml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The allowlist to compare against: a preset or a TOML file
    #[arg(value_name = "A", value_hint = ValueHint::FilePath)]
    old: PathBuf,
    /// The allowlist whose changes are listed
    #[arg(value_name = "B", value_hint = ValueHint::FilePath)]
    new: PathBuf,
    /// Exit with 1 if B allows anything that A does not
    #[arg(long)]
    fail_if_wider: bool,
    /// Print only what B widens, and nothing if it widens nothing
    #[arg(short, long, conflicts_with = "json")]
    quiet: bool,
    #[command(flatten)]
    output: JsonArg,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let (old, new) = (Allowlist::load(&self.old)?, Allowlist::load(&self.new)?);
        warn_of_mistakes(&old);
        warn_of_mistakes(&new);
        let mut diff = workbench::diff(&old, &new);
        if self.quiet {
            diff.narrows.clear();
        }
        match self.output.json {
            true => terminal::print_json(&diff),
            false if self.quiet && diff.widens.is_empty() => {}
            false => terminal::print(draw(&diff)),
        }
        Ok(found_if(self.fail_if_wider && !diff.widens.is_empty()))
    }
}

fn draw(diff: &Diff) -> String {
    let (old, new) = (one_line(&diff.old), one_line(&diff.new));
    let mut sections = Vec::new();
    for (verb, sign, colour, changes) in [
        ("widens", '+', YELLOW, &diff.widens),
        ("narrows", '-', GREEN, &diff.narrows),
    ] {
        let line = |change| {
            format!(
                "  {colour}{sign} {}{colour:#}\n",
                one_line(&describe(change))
            )
        };
        if !changes.is_empty() {
            let lines: String = changes.iter().map(line).collect();
            sections.push(format!("{BOLD}{new} {verb} {old}{BOLD:#}\n{lines}"));
        }
    }
    match sections.is_empty() {
        true => format!("{new} grants the same as {old}.\n"),
        false => sections.join("\n"),
    }
}

fn describe(change: &Change) -> String {
    let name = &change.name;
    let what = match (change.kind, &change.from, &change.to) {
        (_, Some(from), Some(to)) => format!("limit {name}: {from} -> {to}"),
        (ChangeKind::Builtin, ..) => format!("builtin {name}"),
        (ChangeKind::Module, ..) => format!("module {name}"),
        _ => format!("{name}: the rest of Python"),
    };
    match change.except.is_empty() {
        true => what,
        false => format!("{what}, except {}", change.except.join(", ")),
    }
}
