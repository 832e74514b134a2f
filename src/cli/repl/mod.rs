//! `snipbox repl`.

mod completion;
mod keys;
mod prompt;
mod session;

use std::io::{self, IsTerminal};

use self::prompt::Prompt;
use self::session::ReplSession;
use super::args::{AllowlistArgs, SandboxArgs};
use super::failure::{Exit, Failure};
use super::inputs::InputArgs;
use super::interrupt::{self, OpenSandbox};
use super::terminal;

const EXAMPLES: &str = "\
Examples:
  snipbox repl -a agent.toml
  snipbox repl -a stdlib --input-file orders=orders.json";

const KEYS: &str =
    "Tab completes. An empty line ends a block. :reset forgets everything. :quit or Ctrl-D leaves.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    allowlist: AllowlistArgs,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let allowlist = self.allowlist.load()?;
        let inputs = self
            .inputs
            .load(true, self.sandbox.max_memory(&allowlist))?;
        let cancel = interrupt::on_ctrl_c();
        let sandbox = OpenSandbox::build(self.sandbox.builder_for_one_worker(allowlist)?)?;
        if cancel.is_cancelled() {
            return Ok(Exit::Cancelled);
        }
        if io::stdin().is_terminal() {
            let version = env!("CARGO_PKG_VERSION");
            let allowlist = terminal::harmless(sandbox.allowlist().name());
            terminal::print(format_args!(
                "snipbox {version}, allowlist '{allowlist}'\n{KEYS}\n"
            ));
        }
        let keeps_files = self.sandbox.environment.keeps_files();
        read_eval_print(&ReplSession::start(&sandbox, &inputs, keeps_files)?)?;
        Ok(if interrupt::is_terminated() {
            Exit::Cancelled
        } else {
            Exit::Ok
        })
    }
}

fn read_eval_print(session: &ReplSession) -> Result<(), Failure> {
    let mut prompt = Prompt::new(session)?;
    while let Some(code) = prompt.read()? {
        match code.trim() {
            "" => {}
            ":quit" | "exit" | "exit()" | "quit" | "quit()" => break,
            ":help" => terminal::print(format_args!("{KEYS}\n")),
            ":reset" => session.reset()?,
            _ => session.run(&code)?,
        }
    }
    Ok(())
}
