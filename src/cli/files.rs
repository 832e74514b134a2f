//! Reads the text files that a command is given. A path of `-` is stdin.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use snipbox::{Limits, SourceError, decode_source};

use super::failure::Failure;

const MAX_FILE_SIZE: u64 = 256 << 20;

/// What messages and tracebacks call the file.
pub fn name(path: &Path) -> String {
    match is_stdin(path) {
        true => "<stdin>".to_owned(),
        false => path.display().to_string(),
    }
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// The text of a Python file.
pub fn read_snippet(path: &Path) -> Result<String, Failure> {
    let bytes = read_whole(path, MAX_FILE_SIZE)?.ok_or_else(|| too_large(path))?;
    Ok(decode_source(&name(path), &bytes)?)
}

/// Like [`read_snippet`], but it stops once the text is sure to be longer than `max_source`.
pub fn read_up_to(path: &Path, max_source: u64) -> Result<String, Failure> {
    // No encoding needs more than eight bytes for one byte of decoded text: CRLF in UTF-32.
    let most = max_source.saturating_add(2).saturating_mul(8);
    let bytes = read_start(path, most)?;
    Ok(match bytes.len() as u64 == most {
        true => String::from_utf8_lossy(&bytes).into_owned(),
        false => decode_source(&name(path), &bytes)?,
    })
}

/// The text of an input, or `None` if the file has more than `room` bytes.
pub fn read_input(path: &Path, room: u64) -> Result<Option<String>, Failure> {
    match read_whole(path, room.min(MAX_FILE_SIZE))? {
        Some(bytes) => Ok(Some(decode_input(&name(path), bytes)?)),
        None if room >= MAX_FILE_SIZE || known_size(path) > MAX_FILE_SIZE => Err(too_large(path)),
        None => Ok(None),
    }
}

/// Data that is valid UTF-8 is UTF-8, whatever its first lines say. The other encodings of source
/// files stay readable, since programs rely on that; UTF-16 can be valid UTF-8 too, NULs and all.
fn decode_input(name: &str, bytes: Vec<u8>) -> Result<String, SourceError> {
    let mut text = match String::from_utf8(bytes) {
        Ok(text) => text,
        Err(error) => return decode_source(name, error.as_bytes()),
    };
    if text.contains('\0')
        && let Ok(wide) = decode_source(name, text.as_bytes())
    {
        return Ok(wide);
    }
    text.truncate(text.trim_end_matches('\x1a').len());
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    for ending in ["\r\n", "\r"] {
        if text.contains(ending) {
            text = text.replace(ending, "\n");
        }
    }
    Ok(text)
}

fn too_large(path: &Path) -> Failure {
    let cause = format!(
        "the file is larger than {}",
        Limits::format_size(MAX_FILE_SIZE)
    );
    Failure::file(name(path), io::Error::other(cause))
}

/// `None` if there are more than `most` bytes. A regular file is then not read at all.
fn read_whole(path: &Path, most: u64) -> Result<Option<Vec<u8>>, Failure> {
    if known_size(path) > most {
        return Ok(None);
    }
    Ok(Some(read_start(path, most + 1)?).filter(|bytes| bytes.len() as u64 <= most))
}

/// Zero for a pipe or a device.
fn known_size(path: &Path) -> u64 {
    let file = fs::metadata(path).ok();
    file.filter(|file| file.is_file() && !is_stdin(path))
        .map_or(0, |file| file.len())
}

fn read_start(path: &Path, most: u64) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let read = match is_stdin(path) {
        true => io::stdin().take(most).read_to_end(&mut bytes),
        false => File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes)),
    };
    read.map_err(|error| Failure::file(name(path), error))?;
    Ok(bytes)
}
