//! Reads statements, with line editing and history.

use std::io::{self, BufRead, IsTerminal, Read};
use std::path::PathBuf;
use std::{env, fs};

use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Editor, Event, EventHandler};
use snipbox::workbench::continuation;

use super::completion::Completion;
use super::keys::{INDENT, Indenting};
use super::session::ReplSession;
use crate::cli::failure::Failure;
use crate::cli::{interrupt, terminal};

pub struct Prompt<'a> {
    editor: Editor<Completion<'a>, DefaultHistory>,
    indenting: Indenting,
    history: Option<PathBuf>,
    max_source: u64,
}

impl<'a> Prompt<'a> {
    pub fn new(session: &'a ReplSession<'a>) -> Result<Self, Failure> {
        #[cfg(unix)]
        restore_terminal_on_exit();
        let config = Config::builder()
            .completion_type(CompletionType::List)
            .indent_size(INDENT.len() as u8)
            .max_history_size(1000)
            .map_err(unreadable)?;
        let mut editor = Editor::with_config(config.build()).map_err(unreadable)?;
        let indenting = Indenting::default();
        editor.set_helper(Some(Completion::new(session, indenting.clone())));
        editor.bind_sequence(
            Event::Any,
            EventHandler::Conditional(Box::new(indenting.clone())),
        );
        let history = history_file().filter(|_| io::stdin().is_terminal());
        if let Some(file) = &history {
            // There is none on first use.
            let _ = editor.load_history(file);
        }
        Ok(Self {
            editor,
            indenting,
            history,
            max_source: session.sandbox.limits().max_source,
        })
    }

    /// The next statement, or `None` at the end of input. Ctrl-C drops what was typed.
    pub fn read(&mut self) -> Result<Option<String>, Failure> {
        interrupt::nothing_runs();
        let mut statement = String::new();
        // Present from a statement's second line on.
        let mut indentation = None;
        while !interrupt::is_terminated() {
            match self.read_line(indentation.as_deref()) {
                Ok(line) if indentation.is_some() => statement = statement + "\n" + &line,
                Ok(line) => statement = line,
                Err(ReadlineError::Interrupted | ReadlineError::Signal(_)) => {
                    indentation = None;
                    continue;
                }
                Err(ReadlineError::Eof) => return Ok(indentation.map(|_| self.finish(statement))),
                Err(error) => return Err(unreadable(error)),
            }
            let fits = statement.len() as u64 <= self.max_source;
            indentation = fits.then(|| continuation(&statement)).flatten();
            if indentation.is_none() {
                return Ok(Some(self.finish(statement)));
            }
        }
        Ok(None)
    }

    fn read_line(&mut self, indentation: Option<&str>) -> Result<String, ReadlineError> {
        match indentation {
            _ if !io::stdin().is_terminal() => piped_line(self.max_source),
            None => self.editor.readline(">>> "),
            Some(indentation) => {
                self.indenting.start_auto_indent();
                self.editor.readline_with_initial("... ", (indentation, ""))
            }
        }
    }

    fn finish(&mut self, statement: String) -> String {
        if io::stdin().is_terminal() {
            self.remember(statement.trim_end());
        }
        statement
    }

    fn remember(&mut self, statement: &str) {
        if let Some(completion) = self.editor.helper_mut() {
            completion.learn(statement);
        }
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

/// A signal may end the process while the editor has the terminal in raw mode.
#[cfg(unix)]
fn restore_terminal_on_exit() {
    use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

    const END_BRACKETED_PASTE: &[u8] = b"\x1b[?2004l\n";
    if let Ok(mode) = tcgetattr(io::stdin()) {
        interrupt::before_exit(move || {
            // The terminal may be gone.
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, &mode);
            if io::stdout().is_terminal() {
                let _ = rustix::io::write(io::stdout(), END_BRACKETED_PASTE);
            }
        });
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
    let line = String::from_utf8(line)
        .map_err(|_| io::Error::other("a line is not valid UTF-8; send the code as UTF-8"))?;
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
