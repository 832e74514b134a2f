//! Passes a snippet's output on to this process's own streams.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

use crate::escape::escape_controls;
use crate::outcome::Stream;

pub fn print(stream: Stream, text: &str) {
    match stream {
        Stream::Stdout => write(io::stdout().lock(), text),
        Stream::Stderr => write(io::stderr().lock(), text),
    }
}

fn write(mut stream: impl Write + IsTerminal, text: &str) {
    let text = match escape_controls(text) {
        Cow::Owned(escaped) if stream.is_terminal() => Cow::Owned(escaped),
        _ => Cow::Borrowed(text),
    };
    // Nobody is left to tell about a closed pipe, and the outcome still holds the output.
    let _ = stream
        .write_all(text.as_bytes())
        .and_then(|()| stream.flush());
}
