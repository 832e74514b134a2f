//! Reads statements, with line editing and history.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::{env, fs};

use rustyline::error::ReadlineError;
use rustyline::{Cmd, Config, DefaultEditor, KeyEvent};
use snipbox::workbench::is_unfinished;

use crate::cli::failure::Failure;
use crate::cli::terminal;

pub struct Prompt {
    editor: DefaultEditor,
    history: Option<PathBuf>,
}

impl Prompt {
    pub fn new() -> Result<Self, Failure> {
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
        Ok(Self { editor, history })
    }

    /// The next statement, or `None` at the end of input. Ctrl-C drops what was typed.
    pub fn read(&mut self) -> Result<Option<String>, Failure> {
        let mut lines = Vec::new();
        loop {
            match self
                .editor
                .readline(if lines.is_empty() { ">>> " } else { "... " })
            {
                Ok(line) => lines.push(line),
                Err(ReadlineError::Interrupted) => {
                    lines.clear();
                    continue;
                }
                Err(ReadlineError::Eof) if lines.is_empty() => return Ok(None),
                Err(ReadlineError::Eof) => break,
                Err(error) => return Err(unreadable(error)),
            }
            if !is_unfinished(&lines.join("\n")) {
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
