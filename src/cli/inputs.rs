//! The flags that give a snippet variables.

use std::path::Path;

use snipbox::{Snippet, Value};

use super::failure::Failure;
use super::files::read_snippet;

#[derive(clap::Args)]
#[command(next_help_heading = "Inputs")]
pub struct InputArgs {
    /// Give the snippet a variable. Repeatable
    #[arg(long, value_name = "NAME=JSON", value_parser = assignment)]
    input: Vec<(String, String)>,
    /// Give the snippet a variable from a JSON file. - is stdin
    #[arg(long, value_name = "NAME=PATH", value_parser = assignment)]
    input_file: Vec<(String, String)>,
    /// Give the snippet a file's text as a string. - is stdin
    #[arg(long, value_name = "NAME=PATH", value_parser = assignment)]
    input_text: Vec<(String, String)>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("write a name, then = and the value")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl InputArgs {
    /// Reads the values. `stdin_is_taken` says that the code comes from stdin.
    pub fn load(&self, stdin_is_taken: bool) -> Result<Inputs, Failure> {
        let files = self.input_file.iter().chain(&self.input_text);
        if files.filter(|(_, path)| path == "-").count() + usize::from(stdin_is_taken) > 1 {
            return Err(Failure::usage(
                "stdin can be read only once; name a file in place of -",
            ));
        }
        let mut inputs = Inputs(Vec::new());
        for (name, json) in &self.input {
            let value = Value::from_json(json).map_err(|error| {
                let fix = format!("a string needs its quotes, as in --input '{name}=\"text\"'");
                Failure::usage(format_args!("--input {name}: {error}; {fix}"))
            })?;
            inputs.add(name, value)?;
        }
        for (name, path) in &self.input_file {
            let (file, json) = read_snippet(Path::new(path))?;
            let value = Value::from_json(&json).map_err(|error| {
                let fix = "to pass a file as a string, use --input-text";
                Failure::usage(format_args!("{file}: {error}; {fix}"))
            })?;
            inputs.add(name, value)?;
        }
        for (name, path) in &self.input_text {
            let (_, text) = read_snippet(Path::new(path))?;
            inputs.add(name, text.into())?;
        }
        Ok(inputs)
    }
}

pub struct Inputs(Vec<(String, Value)>);

impl Inputs {
    fn add(&mut self, name: &str, value: Value) -> Result<(), Failure> {
        if self.0.iter().any(|(earlier, _)| earlier == name) {
            return Err(Failure::usage(format_args!(
                "the input {name} is given twice"
            )));
        }
        self.0.push((name.to_owned(), value));
        Ok(())
    }

    pub fn give_to<'a>(&self, snippet: Snippet<'a>) -> Snippet<'a> {
        let inputs = self.0.iter();
        inputs.fold(snippet, |snippet, (name, value)| snippet.input(name, value))
    }
}
