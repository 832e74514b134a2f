//! The allowlist commands: check, test, audit, suggest, show and diff.

mod audit;
mod check;
mod diff;
mod findings;
mod folders;
mod scripts;
mod show;
mod suggest;
mod targets;
mod test;
mod test_report;
mod text;

use snipbox::Allowlist;

use super::failure::{Exit, Failure};
use super::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List what an allowlist would deny in snippets, without running them
    Check(check::Args),
    /// Run the cases of allowlists
    Test(Box<test::Args>),
    /// Walk all that a snippet can reach, and report what is not granted
    Audit(audit::Args),
    /// Print the smallest allowlist under which snippets run
    Suggest(suggest::Args),
    /// Print what an allowlist grants, and where each entry comes from
    Show(show::Args),
    /// Print what one allowlist grants or takes away against another
    Diff(diff::Args),
}

impl Command {
    pub fn run(self) -> Result<Exit, Failure> {
        match self {
            Self::Check(args) => args.run(),
            Self::Test(args) => args.run(),
            Self::Audit(args) => args.run(),
            Self::Suggest(args) => args.run(),
            Self::Show(args) => args.run(),
            Self::Diff(args) => args.run(),
        }
    }
}

/// A command that builds no sandbox would otherwise pass over a misspelt module.
fn warn_of_mistakes(allowlist: &Allowlist) {
    allowlist
        .warnings()
        .iter()
        .for_each(|warning| terminal::warning(warning));
}

fn found_if(found: bool) -> Exit {
    if found { Exit::Found } else { Exit::Ok }
}
