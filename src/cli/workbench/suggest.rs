//! `snipbox suggest`.

use snipbox::workbench;

use super::scripts::ScriptArgs;
use super::{findings, found_if};
use crate::cli::args::JsonArg;
use crate::cli::failure::{Exit, Failure};
use crate::cli::terminal;

const EXAMPLES: &str = "\
Examples:
  snipbox suggest snippets/*.py > agent.toml
  snipbox suggest --isolation docker report.py

What no allowlist can grant is reported on stderr, and makes it exit with 1.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    scripts: ScriptArgs,
    #[command(flatten)]
    output: JsonArg,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let scripts = self.scripts.read()?;
        let suggestion = workbench::suggest(&scripts, &self.scripts.options());
        if self.output.json {
            terminal::print_json(&suggestion);
        } else {
            terminal::eprint(findings::draw(&suggestion.unmet, &scripts));
            terminal::print(suggestion.to_toml());
        }
        Ok(found_if(!suggestion.unmet.is_empty()))
    }
}
