//! `snipbox audit`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::ValueHint;
use serde::Serialize;
use snipbox::workbench::{self, Audit};

use super::text::{BOLD, GREEN, RED, YELLOW, count, one_line, wrap};
use super::{found_if, targets};
use crate::cli::args::JsonArg;
use crate::cli::failure::{Exit, Failure};
use crate::cli::terminal;

const EXAMPLES: &str = "\
Examples:
  snipbox audit agent.toml
  snipbox audit --json stdlib policies/

Exits with 1 if it finds a path to something that is not granted.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Presets (minimal, standard, stdlib, script), TOML files, or folders to search for *.toml
    #[arg(value_name = "ALLOWLIST", required = true, value_hint = ValueHint::AnyPath)]
    allowlists: Vec<PathBuf>,
    #[command(flatten)]
    output: JsonArg,
}

#[derive(Serialize)]
struct Summary {
    ok: bool,
    allowlists: Vec<Audited>,
    /// Allowlists in a folder that need Docker.
    skipped: Vec<String>,
}

#[derive(Serialize)]
struct Audited {
    allowlist: String,
    #[serde(flatten)]
    audit: Audit,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let targets = targets::load(&self.allowlists)?;
        let (mut allowlists, mut skipped) = (Vec::new(), Vec::new());
        for target in targets {
            let allowlist = target.allowlist.name().to_owned();
            let text = if target.may_skip() {
                skipped.push(allowlist.clone());
                format!(
                    "{YELLOW}skipped{YELLOW:#} {}: it needs Docker\n",
                    one_line(&allowlist)
                )
            } else {
                let audit = workbench::audit(&target.allowlist)?;
                let text = draw(&audit, &allowlist);
                allowlists.push(Audited { allowlist, audit });
                text
            };
            if !self.output.json {
                let gap = if allowlists.len() + skipped.len() > 1 {
                    "\n"
                } else {
                    ""
                };
                terminal::print(format_args!("{gap}{text}"));
            }
        }
        let is_sound = |audited: &Audited| audited.audit.findings.is_empty();
        let ok = !allowlists.is_empty() && allowlists.iter().all(is_sound);
        if self.output.json {
            terminal::print_json(&Summary {
                ok,
                allowlists,
                skipped,
            });
        }
        Ok(found_if(!ok))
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
