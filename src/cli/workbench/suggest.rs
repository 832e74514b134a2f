//! `snipbox suggest`.

use clap::ValueHint;
use snipbox::Allowlist;
use snipbox::workbench::{self, SuggestOptions};

use super::scripts::ScriptArgs;
use super::{findings, found_if, warn_of_mistakes};
use crate::cli::args::JsonArg;
use crate::cli::failure::{Exit, Failure};
use crate::cli::terminal;

const EXAMPLES: &str = "\
Examples:
  snipbox suggest snippets/ > agent.toml
  snipbox suggest --extends standard --whole-modules snippets/
  snipbox suggest --isolation docker report.py

What no allowlist can grant is reported on stderr, and makes it exit with 1.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    scripts: ScriptArgs,
    /// Start from this preset or TOML file, and list only what it lacks
    #[arg(short = 'a', long, alias = "allowlist", value_name = "NAME_OR_PATH", value_hint = ValueHint::FilePath)]
    extends: Option<String>,
    /// Grant whole modules in place of the members that are used
    #[arg(long)]
    whole_modules: bool,
    #[command(flatten)]
    output: JsonArg,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let (mut scripts, options) = self.scripts.read()?;
        let library_scripts = Vec::from_iter(options.library_scripts());
        let mut options = SuggestOptions::new()
            .check_options(options)
            .whole_modules(self.whole_modules);
        if let Some(base) = &self.extends {
            let base = Allowlist::load(base)?;
            self.scripts.require_level_suits(&base)?;
            warn_of_mistakes(&base);
            options = options.extends(base);
        }
        let suggestion = workbench::suggest(&scripts, &options);
        scripts.extend(library_scripts);
        if self.output.json {
            terminal::print_json(&suggestion);
        } else {
            terminal::eprint(findings::draw(&suggestion.unmet, &scripts));
            terminal::print(suggestion.to_toml());
        }
        Ok(found_if(!suggestion.unmet.is_empty()))
    }
}
