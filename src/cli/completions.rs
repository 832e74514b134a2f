//! `snipbox completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::failure::{Exit, Failure};
use super::{Command, terminal};

const EXAMPLES: &str = "\
Examples:
  source <(snipbox completions bash)
  snipbox completions fish > ~/.config/fish/completions/snipbox.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell to complete for
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        // The generator panics on a closed pipe, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "snipbox", &mut script);
        terminal::print(String::from_utf8_lossy(&script));
        Ok(Exit::Ok)
    }
}
