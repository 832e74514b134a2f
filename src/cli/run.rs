//! `snipbox run`.

use std::io;
use std::path::PathBuf;

use clap::ValueHint;
use snipbox::Snippet;

use super::args::{AllowlistArgs, JsonArg, SandboxArgs};
use super::failure::{Exit, Failure};
use super::inputs::InputArgs;
use super::interrupt::{self, OpenSandbox};
use super::relay::Relay;
use super::{files, report, terminal};

const EXAMPLES: &str = "\
Examples:
  snipbox run -c \"print('Hello, world!')\"
  snipbox run -a stdlib --timeout 2s script.py
  snipbox run --json --allow sum --input 'prices=[3, 4]' -c 'sum(prices)'
  snipbox run -a script --mount data:/data --workspace out script.py < input.txt
  snipbox run --isolation docker -a unrestricted --workspace data script.py";

#[derive(clap::Args)]
#[group(id = "snippet", required = true, multiple = false, args = ["file", "code"])]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A Python file, or - for stdin
    #[arg(value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,
    /// Run this code
    #[arg(short, allow_hyphen_values = true)]
    code: Option<String>,
    #[command(flatten)]
    format: JsonArg,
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
        let stdin_is_taken = self.file.as_deref().is_some_and(files::is_stdin);
        let inputs = self
            .inputs
            .load(stdin_is_taken, self.sandbox.max_memory(&allowlist))?;
        let (filename, code) = match &self.file {
            Some(path) => (
                files::name(path),
                files::read_up_to(path, self.sandbox.max_source(&allowlist))?,
            ),
            None => ("<string>".to_owned(), self.code.unwrap_or_default()),
        };
        let cancel = interrupt::on_ctrl_c();
        let sandbox = OpenSandbox::build(self.sandbox.builder_for_one_worker(allowlist)?)?;

        let mut snippet = Snippet::new(&code)
            .filename(&filename)
            .cancel_handle(cancel);
        snippet = inputs.give_to(snippet);
        drop(inputs);
        if !stdin_is_taken && self.inputs.count_from_stdin() == 0 {
            snippet = snippet.stdin_reader(io::stdin());
        }
        let mut relay = Relay::default();
        let outcome = match self.format.json {
            true => sandbox.run(snippet)?,
            false => sandbox.run(snippet.on_output(|stream, text| relay.push(stream, text)))?,
        };
        drop(relay);

        let notice = (!self.sandbox.environment.keeps_files())
            .then(|| report::dropped_files(&outcome))
            .flatten();
        if self.format.json {
            terminal::print_json(&outcome);
            notice.iter().for_each(|notice| terminal::warning(notice));
        } else {
            report::draw(
                &outcome,
                notice,
                &filename,
                &code,
                sandbox.limits().max_output,
            );
        }
        Ok(outcome.status().into())
    }
}
