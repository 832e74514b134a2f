//! The snippets that `check` and `suggest` read, and how they will be run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::ValueHint;
use snipbox::workbench::{CheckOptions, Script};
use snipbox::{Allowlist, Sandbox};

use super::folders::{files_in, has_extension, modules_in};
use super::text::one_line;
use crate::cli::failure::Failure;
use crate::cli::files;
use snipbox::Isolation;

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct ScriptArgs {
    /// Python files, folders to search for *.py, or - for stdin
    #[arg(value_name = "FILE", required_unless_present = "code", value_hint = ValueHint::AnyPath)]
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
    /// A folder of your Python modules, which the snippets may import. Repeatable
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    library: Vec<PathBuf>,
    /// Where the snippets will run. Docker can grant more [default: in-process, or docker if the
    /// allowlist needs it]
    #[arg(long, value_name = "LEVEL")]
    isolation: Option<Isolation>,
}

impl ScriptArgs {
    pub fn read(&self) -> Result<(Vec<Script>, CheckOptions), Failure> {
        let (mut scripts, mut folders) = (Vec::new(), BTreeSet::new());
        for given in &self.files {
            let paths = match given.is_dir() && !files::is_stdin(given) {
                true => {
                    folders.insert(given.clone());
                    files_in(given, "py")?
                }
                false => vec![given.clone()],
            };
            for path in paths {
                refuse_allowlist(&path)?;
                if !files::is_stdin(&path) {
                    folders.extend(path.parent().map(Path::to_owned));
                }
                scripts.push(Script::new(
                    files::name(&path),
                    &files::read_snippet(&path)?,
                ));
            }
        }
        scripts.extend(self.code.iter().map(|code| Script::new("<string>", code)));
        let own_modules = folders.iter().flat_map(|folder| modules_in(folder));
        let options = self.options().own_modules(own_modules);
        Ok((
            scripts,
            self.library
                .iter()
                .try_fold(options, CheckOptions::library)?,
        ))
    }

    /// Fails as `run` would, if the level was named and cannot give what `allowlist` lists.
    pub fn require_level_suits(&self, allowlist: &Allowlist) -> Result<(), Failure> {
        if self
            .isolation
            .is_some_and(|level| level != Isolation::Docker)
            && allowlist.needs_docker()
        {
            Sandbox::builder().allowlist(allowlist.clone()).build()?;
        }
        Ok(())
    }

    fn options(&self) -> CheckOptions {
        let inputs = self
            .input
            .iter()
            .filter_map(|input| input.split('=').next());
        let names = inputs.chain(self.function.iter().map(String::as_str));
        CheckOptions::new()
            .define(names.map(str::trim))
            .docker(self.isolation == Some(Isolation::Docker))
    }
}

/// Most allowlists are valid Python too, and would pass.
fn refuse_allowlist(path: &Path) -> Result<(), Failure> {
    if !has_extension(path, "toml") {
        return Ok(());
    }
    let name = one_line(&files::name(path));
    Err(Failure::usage(format_args!(
        "{name} is an allowlist, not Python; give it with -a, and then the snippets: -a {name} script.py"
    )))
}
