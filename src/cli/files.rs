//! Reads the text files that a command is given. A path of `-` is stdin.

use std::fs::{self, File};
use std::io::{self, BufRead, Read};
use std::path::Path;

use snipbox::{Limits, decode_source, decode_text};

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
    let max_bytes = max_source.saturating_add(2).saturating_mul(8);
    let bytes = read_start(path, max_bytes)?;
    Ok(match bytes.len() as u64 == max_bytes {
        true => String::from_utf8_lossy(&bytes).into_owned(),
        false => decode_source(&name(path), &bytes)?,
    })
}

/// The text of an input, or `None` if the file has more than `max_bytes`.
pub fn read_input(path: &Path, max_bytes: u64) -> Result<Option<String>, Failure> {
    match read_whole(path, max_bytes.min(MAX_FILE_SIZE))? {
        Some(bytes) => Ok(Some(decode_text(&name(path), bytes)?)),
        None if max_bytes >= MAX_FILE_SIZE || known_size(path) > MAX_FILE_SIZE => {
            Err(too_large(path))
        }
        None => Ok(None),
    }
}

fn too_large(path: &Path) -> Failure {
    let cause = format!(
        "the file is larger than {}",
        Limits::format_size(MAX_FILE_SIZE)
    );
    Failure::file(name(path), io::Error::other(cause))
}

/// `None` if there are more than `max_bytes`. A regular file is then not read at all.
fn read_whole(path: &Path, max_bytes: u64) -> Result<Option<Vec<u8>>, Failure> {
    if known_size(path) > max_bytes {
        return Ok(None);
    }
    Ok(Some(read_start(path, max_bytes + 1)?).filter(|bytes| bytes.len() as u64 <= max_bytes))
}

/// Zero for a pipe or a device.
fn known_size(path: &Path) -> u64 {
    let file = fs::metadata(path).ok();
    file.filter(|file| file.is_file() && !is_stdin(path))
        .map_or(0, |file| file.len())
}

fn read_start(path: &Path, max_bytes: u64) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let read = match is_stdin(path) {
        true => io::stdin().take(max_bytes).read_to_end(&mut bytes),
        false => File::open(path).and_then(|file| file.take(max_bytes).read_to_end(&mut bytes)),
    };
    read.map_err(|error| Failure::file(name(path), error))?;
    Ok(bytes)
}

/// Reads through the next newline and no further, for a line that is too long to hold.
pub struct RestOfLine<'a, R> {
    reader: &'a mut R,
    pub length: u64,
    pub has_newline: bool,
}

impl<'a, R> RestOfLine<'a, R> {
    pub fn new(reader: &'a mut R) -> Self {
        Self {
            reader,
            length: 0,
            has_newline: false,
        }
    }
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.has_newline {
            return Ok(0);
        }
        let bytes = self.reader.fill_buf()?;
        let bytes = &bytes[..bytes.len().min(out.len())];
        let newline = memchr::memchr(b'\n', bytes);
        let count = newline.map_or(bytes.len(), |at| at + 1);
        out[..count].copy_from_slice(&bytes[..count]);
        self.reader.consume(count);
        self.length += count as u64;
        self.has_newline = newline.is_some();
        Ok(count)
    }
}
