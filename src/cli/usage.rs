//! What is printed when the arguments name nothing to do.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue};

use super::failure::{Exit, Failure};
use super::terminal::{self, one_line};

/// Prints help, the version or a usage error.
pub fn report(mut error: clap::Error, words: &[OsString]) -> Exit {
    if !error.use_stderr() {
        terminal::print(error.render().ansi());
        return Exit::Ok;
    }
    escape_arguments(&mut error);
    terminal::eprint(error.render().ansi());
    let mut flags = words.iter().take_while(|argument| *argument != "--");
    if flags.any(|flag| flag == "--json") {
        let text = error.render().to_string();
        let cause = text.split("\n\n").next().unwrap_or_default();
        Failure::usage(cause.trim_start_matches("error: ")).print_json();
    }
    Exit::Usage
}

/// clap echoes the argument at fault as it came, between escape sequences of its own.
fn escape_arguments(error: &mut clap::Error) {
    let escaped = |(kind, value): (ContextKind, &ContextValue)| match value {
        ContextValue::String(text) => Some((kind, one_line(text))).filter(|(_, safe)| safe != text),
        _ => None,
    };
    for (kind, safe) in error.context().filter_map(escaped).collect::<Vec<_>>() {
        error.insert(kind, ContextValue::String(safe));
        // The tips repeat it, already mixed with their styles.
        error.remove(ContextKind::Suggested);
    }
}
