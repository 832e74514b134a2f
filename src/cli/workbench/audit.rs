//! `snipbox audit`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::ValueHint;
use snipbox::Allowlist;
use snipbox::workbench::{self, Audit};

use super::found_if;
use super::text::{BOLD, GREEN, RED, count, one_line, wrap};
use crate::cli::args::JsonArg;
use crate::cli::failure::{Exit, Failure};
use crate::cli::terminal;

const EXAMPLES: &str = "\
Examples:
  snipbox audit agent.toml
  snipbox audit --json stdlib

Exits with 1 if it finds a path to something that is not granted. It does not follow calls.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A preset (minimal, standard, stdlib) or a TOML file
    #[arg(value_hint = ValueHint::FilePath)]
    allowlist: PathBuf,
    #[command(flatten)]
    output: JsonArg,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let allowlist = Allowlist::load(&self.allowlist)?;
        let audit = workbench::audit(&allowlist)?;
        match self.output.json {
            true => terminal::print_json(&audit),
            false => terminal::print(draw(&audit, allowlist.name())),
        }
        Ok(found_if(!audit.findings.is_empty()))
    }
}

fn draw(audit: &Audit, allowlist: &str) -> String {
    let mut text = String::new();
    if !audit.implied_types.is_empty() {
        let types = wrap(audit.implied_types.iter().map(String::as_str), "  ");
        let _ = writeln!(
            text,
            "{BOLD}implied types{BOLD:#}, which come with their values\n{types}"
        );
    }
    for implication in &audit.implications {
        let names = wrap(implication.granted_by.iter().map(String::as_str), "  ");
        let _ = writeln!(
            text,
            "{BOLD}implies {}{BOLD:#}, through\n{names}",
            one_line(&implication.what)
        );
    }
    for finding in &audit.findings {
        let (path, reaches) = (one_line(&finding.path), one_line(&finding.reaches));
        let _ = writeln!(text, "{RED}not granted{RED:#}: {path} reaches {reaches}");
    }
    let verdict = match audit.findings.len() {
        0 => format!("{GREEN}ok{GREEN:#}. No path"),
        found => format!("{RED}FAILED{RED:#}. {}", count(found, "path")),
    };
    let (allowlist, objects) = (one_line(allowlist), count(audit.objects_visited, "object"));
    text + &format!("audit result: {verdict} past '{allowlist}'; visited {objects}\n")
}
