//! Reads statements, with line editing and history.

use std::io::{self, BufRead, IsTerminal, Read};
use std::path::PathBuf;
use std::{env, fs};

use rustyline::error::ReadlineError;
use rustyline::{Cmd, Config, DefaultEditor, KeyEvent};
use snipbox::workbench::is_unfinished;

use crate::cli::failure::Failure;
use crate::cli::{interrupt, terminal};

pub struct Prompt {
    editor: DefaultEditor,
    history: Option<PathBuf>,
    max_source: u64,
}

impl Prompt {
    pub fn new(max_source: u64) -> Result<Self, Failure> {
        let config = Config::builder()
            .max_history_size(1000)
            .map_err(unreadable)?;
        let mut editor = DefaultEditor::with_config(config.build()).map_err(unreadable)?;
        editor.bind_sequence(KeyEvent::from('\t'), Cmd::Insert(1, "    ".into()));
        let history = history_file().filter(|_| io::stdin().is_terminal());
        if let Some(file) = &history {
            // There is none on first use.
            let _ = editor.load_history(file);
        }
        Ok(Self {
            editor,
            history,
            max_source,
        })
    }

    /// The next statement, or `None` at the end of input. Ctrl-C drops what was typed.
    pub fn read(&mut self) -> Result<Option<String>, Failure> {
        interrupt::nothing_runs();
        let mut lines = Vec::new();
        loop {
            if interrupt::is_terminated() {
                return Ok(None);
            }
            let line = match io::stdin().is_terminal() {
                true => self
                    .editor
                    .readline(if lines.is_empty() { ">>> " } else { "... " }),
                false => piped_line(self.max_source),
            };
            match line {
                Ok(line) => lines.push(line),
                Err(ReadlineError::Interrupted | ReadlineError::Signal(_)) => {
                    lines.clear();
                    continue;
                }
                Err(ReadlineError::Eof) if lines.is_empty() => return Ok(None),
                Err(ReadlineError::Eof) => break,
                Err(error) => return Err(unreadable(error)),
            }
            let typed = lines.join("\n");
            if typed.len() as u64 > self.max_source || !is_unfinished(&typed) {
                break;
            }
        }
        let statement = lines.join("\n");
        self.remember(statement.trim_end());
        Ok(Some(statement))
    }

    fn remember(&mut self, statement: &str) {
        if let Ok(true) = self.editor.add_history_entry(statement)
            && let Some(file) = &self.history
        {
            let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
            let saved = folder
                .map_err(ReadlineError::from)
                .and_then(|()| self.editor.append_history(file));
            if let Err(error) = saved {
                terminal::warning(&format!(
                    "history is not saved to {}: {error}",
                    file.display()
                ));
                self.history = None;
            }
        }
    }
}

/// Of a line that is longer than `max_source`, only enough is kept for the run to refuse it.
fn piped_line(max_source: u64) -> Result<String, ReadlineError> {
    let (mut stdin, mut line) = (io::stdin().lock(), Vec::new());
    let most = max_source.saturating_add("\r\n".len() as u64);
    match stdin.by_ref().take(most).read_until(b'\n', &mut line)? {
        0 => return Err(ReadlineError::Eof),
        read if read as u64 == most && !line.ends_with(b"\n") => {
            stdin.skip_until(b'\n')?;
            return Ok(String::from_utf8_lossy(&line).into_owned());
        }
        _ => {}
    }
    let line = String::from_utf8(line).map_err(io::Error::other)?;
    Ok(line.lines().next().unwrap_or_default().to_owned())
}

fn history_file() -> Option<PathBuf> {
    if let Some(file) = env::var_os("SNIPBOX_HISTORY") {
        return (!file.is_empty()).then(|| file.into());
    }
    let state = env::var_os("XDG_STATE_HOME").map(PathBuf::from);
    let state = state.filter(|folder| folder.is_absolute());
    let state = state.or_else(|| Some(env::home_dir()?.join(".local/state")))?;
    Some(state.join("snipbox/history"))
}

fn unreadable(error: ReadlineError) -> Failure {
    Failure::file("stdin", io::Error::other(error))
}
