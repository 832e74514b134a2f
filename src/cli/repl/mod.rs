//! `snipbox repl`.

mod prompt;

use std::io::{self, IsTerminal};

use snipbox::{Outcome, Sandbox, Session, Snippet, Status, Stream};

use self::prompt::Prompt;
use super::args::{AllowlistArgs, SandboxArgs};
use super::failure::{Exit, Failure};
use super::inputs::{InputArgs, Inputs};
use super::interrupt::{self, OpenSandbox};
use super::relay::Relay;
use super::{excerpt, report, terminal};

const EXAMPLES: &str = "\
Examples:
  snipbox repl -a agent.toml
  snipbox repl -a stdlib --input-file orders=orders.json";

const KEYS: &str = "An empty line ends a block. :reset forgets everything. :quit or Ctrl-D leaves.";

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
        converse(&sandbox, &inputs)?;
        Ok(if interrupt::is_terminated() {
            Exit::Cancelled
        } else {
            Exit::Ok
        })
    }
}

fn converse(sandbox: &Sandbox, inputs: &Inputs) -> Result<(), Failure> {
    let mut prompt = Prompt::new(sandbox.limits().max_source)?;
    let mut session = open_session(sandbox, inputs)?;
    let mut count = 0;
    while let Some(code) = prompt.read()? {
        match code.trim() {
            "" => {}
            ":quit" | "exit" | "exit()" | "quit" | "quit()" => break,
            ":help" => terminal::print(format_args!("{KEYS}\n")),
            ":reset" => session = open_session(sandbox, inputs)?,
            _ => {
                count += 1;
                let filename = format!("<stdin-{count}>");
                let mut relay = Relay::default();
                let snippet = Snippet::new(&code)
                    .filename(&filename)
                    .cancel_handle(interrupt::on_ctrl_c())
                    .on_output(move |stream, text| relay.push(stream, text));
                let outcome = session.run(snippet)?;
                if interrupt::is_terminated() {
                    break;
                }
                show(&outcome, &filename, &code, sandbox.limits().max_output);
                if outcome.state_lost() {
                    session = open_session(sandbox, inputs)?;
                }
            }
        }
    }
    Ok(())
}

/// Starts the interpreter at once, so that a bad input or a missing engine shows before a prompt.
fn open_session(sandbox: &Sandbox, inputs: &Inputs) -> Result<Session, Failure> {
    let mut session = sandbox.session();
    let snippet = Snippet::new("").cancel_handle(interrupt::on_ctrl_c());
    let outcome = session.run(inputs.give_to(snippet))?;
    report::draw(&outcome, "", "", sandbox.limits().max_output);
    Ok(session)
}

fn show(outcome: &Outcome, filename: &str, code: &str, max_output: u64) {
    // The next prompt would draw over an unfinished line.
    if outcome.status() == Status::Ok
        && [outcome.stdout(), outcome.stderr()]
            .into_iter()
            .any(report::ends_mid_line)
    {
        terminal::print("\n");
    }
    if !outcome.value().is_none() {
        let value = excerpt::head(outcome.value(), excerpt::room_for_value(max_output));
        terminal::print_untrusted(Stream::Stdout, &(value + "\n"));
    }
    report::draw(outcome, filename, code, max_output);
    if outcome.state_lost() {
        terminal::warning("the session's variables were lost, so it starts afresh");
    }
}
