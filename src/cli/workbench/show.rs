//! `snipbox show`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::ValueHint;
use snipbox::Allowlist;
use snipbox::workbench::{self, Entry, Resolved};

use super::text::{BOLD, count, one_line, wrap};
use crate::cli::args::JsonArg;
use crate::cli::failure::{Exit, Failure};
use crate::cli::terminal;

const EXAMPLES: &str = "\
Examples:
  snipbox show stdlib
  snipbox show --json agent.toml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A preset (minimal, standard, stdlib, script, unrestricted) or a TOML file
    #[arg(value_hint = ValueHint::FilePath)]
    allowlist: PathBuf,
    #[command(flatten)]
    output: JsonArg,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let allowlist = Allowlist::load(&self.allowlist)?;
        let resolved = workbench::show(&allowlist);
        resolved
            .warnings
            .iter()
            .for_each(|warning| terminal::warning(warning));
        match self.output.json {
            true => terminal::print_json(&resolved),
            false => terminal::print(draw(&resolved)),
        }
        Ok(Exit::Ok)
    }
}

fn draw(resolved: &Resolved) -> String {
    let mut text = format!("{BOLD}{}{BOLD:#}", one_line(&resolved.name));
    let _ = match &resolved.description {
        Some(description) => writeln!(text, ": {}", one_line(description.trim())),
        None => writeln!(text),
    };
    if !resolved.extends.is_empty() {
        let _ = writeln!(text, "extends {}", one_line(&resolved.extends.join(" -> ")));
    }
    if resolved.needs_docker {
        text.push_str("needs Docker isolation\n");
    }
    for (title, entries) in [
        ("builtins", &resolved.builtins),
        ("modules", &resolved.modules),
    ] {
        text += &match (resolved.unrestricted, entries.is_empty()) {
            (true, _) => section(&format!("{title}: all"), entries, resolved),
            (false, true) => section(&format!("{title}: none"), entries, resolved),
            (false, false) => section(&format!("{title}: {}", entries.len()), entries, resolved),
        };
    }
    if !resolved.denied.is_empty() {
        text += &section("except", &resolved.denied, resolved);
    }
    let _ = writeln!(text, "\n{BOLD}limits{BOLD:#}");
    for limit in &resolved.limits {
        let from = limit.from.as_ref().map_or("default".to_owned(), |place| {
            format!("from {}", one_line(&place.file))
        });
        let _ = writeln!(text, "  {:14}  {:8}  {from}", limit.name, limit.value);
    }
    text + &format!("\n{}\n", count(resolved.cases, "case"))
}

/// Entries by the file that they come from, the first of the chain first.
fn section(title: &str, entries: &[Entry], resolved: &Resolved) -> String {
    let mut text = format!("\n{BOLD}{title}{BOLD:#}\n");
    for file in resolved.extends.iter().rev().chain([&resolved.name]) {
        let is_from_file =
            |entry: &&Entry| entry.from.as_ref().is_some_and(|place| place.file == *file);
        let names = wrap(
            entries
                .iter()
                .filter(is_from_file)
                .map(|entry| entry.name.as_str()),
            "    ",
        );
        if !names.is_empty() {
            let _ = write!(text, "  from {}\n{names}", one_line(file));
        }
    }
    text
}
