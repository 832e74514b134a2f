//! The flags that give a snippet variables.

use std::path::Path;

use snipbox::{Limits, Snippet, Value, ValueError};

use super::failure::Failure;
use super::files;
use super::terminal::one_line;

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
    pub fn count_from_stdin(&self) -> usize {
        let files = self.input_file.iter().chain(&self.input_text);
        files.filter(|(_, path)| path == "-").count()
    }

    /// Reads the values. `stdin_is_taken` says that the command reads something else from it.
    pub fn load(&self, stdin_is_taken: bool, max_memory: u64) -> Result<Inputs, Failure> {
        if self.count_from_stdin() + usize::from(stdin_is_taken) > 1 {
            return Err(Failure::usage(
                "stdin can be read only once; name a file in place of -",
            ));
        }
        let mut loader = Loader {
            values: Vec::new(),
            max_memory,
            bytes_left: max_memory,
        };
        for (name, json) in &self.input {
            let shown = one_line(name);
            let fix = format!("a string needs its quotes, as in --input '{shown}=\"text\"'");
            let value = loader.parse(json, &format!("--input {shown}"), &fix)?;
            loader.add(name, value)?;
        }
        for (name, path) in &self.input_file {
            let (file, json) = loader.read(Path::new(path))?;
            let value =
                loader.parse(&json, &file, "to pass a file as a string, use --input-text")?;
            loader.add(name, value)?;
        }
        for (name, path) in &self.input_text {
            let (file, text) = loader.read(Path::new(path))?;
            loader.charge(text.len() as u64, &file)?;
            loader.add(name, text.into())?;
        }
        Ok(Inputs(loader.values))
    }
}

/// Keeps the inputs, together, within `max_memory`. `origin` is a flag or a file, for messages.
struct Loader {
    values: Vec<(String, Value)>,
    max_memory: u64,
    bytes_left: u64,
}

impl Loader {
    /// The file's name and text.
    fn read(&self, path: &Path) -> Result<(String, String), Failure> {
        let origin = one_line(&files::name(path));
        match files::read_input(path, self.bytes_left)? {
            Some(text) => Ok((origin, text)),
            None => Err(self.too_large(&origin)),
        }
    }

    fn parse(&mut self, json: &str, origin: &str, fix: &str) -> Result<Value, Failure> {
        let too_deep = |error: ValueError| Failure::usage(format_args!("{origin}: {error}"));
        self.charge(Value::measure_json(json).map_err(too_deep)?, origin)?;
        Value::from_json(json)
            .map_err(|error| Failure::usage(format_args!("{origin}: {error}; {fix}")))
    }

    fn charge(&mut self, size: u64, origin: &str) -> Result<(), Failure> {
        self.bytes_left = self
            .bytes_left
            .checked_sub(size)
            .ok_or_else(|| self.too_large(origin))?;
        Ok(())
    }

    fn too_large(&self, origin: &str) -> Failure {
        Failure::too_large(format_args!(
            "{origin}: the inputs are larger than the limit, which is the max_memory of {}; \
             raise it with --max-memory, or pass less",
            Limits::format_size(self.max_memory)
        ))
    }

    fn add(&mut self, name: &str, value: Value) -> Result<(), Failure> {
        if self.values.iter().any(|(earlier, _)| earlier == name) {
            return Err(Failure::usage(format_args!(
                "the input {} is given twice",
                one_line(name)
            )));
        }
        self.values.push((name.to_owned(), value));
        Ok(())
    }
}

pub struct Inputs(Vec<(String, Value)>);

impl Inputs {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub fn give_to<'a>(&self, snippet: Snippet<'a>) -> Snippet<'a> {
        let inputs = self.0.iter();
        inputs.fold(snippet, |snippet, (name, value)| snippet.input(name, value))
    }
}
