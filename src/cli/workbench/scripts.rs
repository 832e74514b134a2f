//! The snippets that `check` and `suggest` read, and how they will be run.

use std::path::PathBuf;

use clap::ValueHint;
use snipbox::workbench::{CheckOptions, Script};

use crate::cli::failure::Failure;
use crate::cli::files;

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct ScriptArgs {
    /// Python files, or - for stdin
    #[arg(value_name = "FILE", required_unless_present = "code", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
    /// A snippet, in place of a file
    #[arg(short, value_name = "CODE", allow_hyphen_values = true)]
    code: Option<String>,
    /// A variable that the snippets will be given. Repeatable; a value is ignored
    #[arg(long, value_name = "NAME[=JSON]")]
    input: Vec<String>,
    /// Host functions that the snippets will be given
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    function: Vec<String>,
    /// Where the snippets will run. Docker can grant more
    #[arg(long, value_name = "LEVEL", default_value = "in-process", value_parser = ["in-process", "process", "docker"])]
    isolation: String,
}

impl ScriptArgs {
    pub fn read(&self) -> Result<Vec<Script>, Failure> {
        let files = self
            .files
            .iter()
            .map(|path| Ok(Script::new(files::name(path), &files::read_snippet(path)?)));
        files
            .chain(
                self.code
                    .iter()
                    .map(|code| Ok(Script::new("<string>", code))),
            )
            .collect()
    }

    pub fn options(&self) -> CheckOptions {
        let inputs = self
            .input
            .iter()
            .filter_map(|input| input.split('=').next());
        let names = inputs.chain(self.function.iter().map(String::as_str));
        CheckOptions::new()
            .define(names.map(str::trim))
            .docker(self.isolation == "docker")
    }
}
