//! `snipbox check`.

use std::collections::BTreeSet;

use snipbox::workbench::{self, Check, FindingKind};

use super::scripts::ScriptArgs;
use super::text::{count, one_line};
use super::{findings, found_if, warn_of_mistakes};
use crate::cli::args::{AllowlistArgs, JsonArg};
use crate::cli::failure::{Exit, Failure};
use crate::cli::terminal;

const EXAMPLES: &str = "\
Examples:
  snipbox check -a agent.toml snippets/
  snipbox check -a stdlib --function open --json script.py

Exits with 1 if it finds anything. It cannot see names that a snippet computes.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    scripts: ScriptArgs,
    #[command(flatten)]
    output: JsonArg,
    #[command(flatten)]
    allowlist: AllowlistArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let allowlist = self.allowlist.load()?;
        self.scripts.require_level_suits(&allowlist)?;
        warn_of_mistakes(&allowlist);
        let (mut scripts, options) = self.scripts.read()?;
        let check = workbench::check(&allowlist, &scripts, &options);
        scripts.extend(options.library_scripts());
        match self.output.json {
            true => terminal::print_json(&check),
            false => terminal::print(findings::draw(&check.findings, &scripts) + &summary(&check)),
        }
        Ok(found_if(!check.findings.is_empty()))
    }
}

fn summary(check: &Check) -> String {
    let (files, allowlist) = (count(check.files, "file"), one_line(&check.allowlist));
    let found = match check.findings.len() + check.omitted {
        0 => "No findings".to_owned(),
        found => count(found, "finding"),
    };
    let line = |key, kind| {
        let grantable = check
            .findings
            .iter()
            .filter(|finding| finding.kind == kind && finding.grant.is_some());
        let names: BTreeSet<_> = grantable
            .map(|finding| format!("\"{}\"", finding.name))
            .collect();
        match names.is_empty() {
            true => String::new(),
            false => format!("  {key} = [{}]\n", Vec::from_iter(names).join(", ")),
        }
    };
    let lines = line("builtins", FindingKind::Builtin) + &line("modules", FindingKind::Module);
    let advice = if lines.is_empty() {
        ""
    } else {
        " An allowlist can grant:"
    };
    format!("{found} in {files} under '{allowlist}'.{advice}\n{lines}")
}
