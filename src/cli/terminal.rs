//! Writing to stdout and stderr: colour only on a terminal, and no panic on a closed pipe.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::{LazyLock, Mutex};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use serde::Serialize;
use snipbox::Stream;
pub use snipbox::escape_controls as harmless;

use super::harmless_json::HarmlessJson;
pub(super) use crate::escape::one_line;

static WRITE_FAILURE: Mutex<Option<io::Error>> = Mutex::new(None);

/// Prints our own text, which may be styled.
pub fn print(styled: impl Display) {
    write(
        AutoStream::auto(io::stdout().lock()),
        Stream::Stdout,
        &styled.to_string(),
    );
}

/// Like [`print`], to stderr.
pub fn eprint(styled: impl Display) {
    write(
        AutoStream::auto(io::stderr().lock()),
        Stream::Stderr,
        &styled.to_string(),
    );
}

pub fn error(message: &str) {
    labelled("error", AnsiColor::BrightRed, message);
}

pub fn warning(message: &str) {
    labelled("warning", AnsiColor::Yellow, message);
}

fn labelled(label: &str, colour: AnsiColor, message: &str) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    eprint(format_args!(
        "{style}{label}{style:#}: {}\n",
        harmless(message)
    ));
}

/// Streams one JSON document: indented on a terminal, and otherwise on one line.
pub fn print_json(value: &impl Serialize) {
    write_json(value, io::stdout().is_terminal());
}

/// Streams one JSON document on one line.
pub fn print_json_line(value: &impl Serialize) {
    write_json(value, false);
}

fn write_json(value: &impl Serialize, is_indented: bool) {
    let mut out = HarmlessJson(BufWriter::with_capacity(64 << 10, io::stdout().lock()));
    let written = match is_indented {
        true => serde_json::to_writer_pretty(&mut out, value),
        false => serde_json::to_writer(&mut out, value),
    };
    match written {
        Ok(()) => write(out, Stream::Stdout, "\n"),
        Err(error) => note_failure(error.into()),
    }
}

/// Prints a snippet's text: unchanged to a file or a pipe, and made harmless for a terminal.
pub fn print_untrusted(stream: Stream, text: &str) {
    static STDOUT_IS_TERMINAL: LazyLock<bool> = LazyLock::new(|| io::stdout().is_terminal());
    static STDERR_IS_TERMINAL: LazyLock<bool> = LazyLock::new(|| io::stderr().is_terminal());
    let shown = |on_terminal: bool| {
        if on_terminal {
            harmless(text)
        } else {
            text.into()
        }
    };
    match stream {
        Stream::Stdout => write(io::stdout().lock(), stream, &shown(*STDOUT_IS_TERMINAL)),
        Stream::Stderr => write(io::stderr().lock(), stream, &shown(*STDERR_IS_TERMINAL)),
    }
}

fn write(mut out: impl Write, stream: Stream, text: &str) {
    if let Err(error) = out.write_all(text.as_bytes()).and_then(|()| out.flush())
        && stream == Stream::Stdout
    {
        note_failure(error);
    }
}

fn note_failure(error: io::Error) {
    // A reader that closed its pipe has all that it wants, but a full disk loses output.
    if error.kind() != io::ErrorKind::BrokenPipe
        && let Ok(mut failure) = WRITE_FAILURE.lock()
    {
        failure.get_or_insert(error);
    }
}

/// Why something that was printed to stdout did not arrive.
pub fn write_failure() -> Option<io::Error> {
    WRITE_FAILURE.lock().ok()?.take()
}
