//! Reads the text files that a command is given.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use snipbox::{Limits, decode_source};

use super::failure::Failure;

/// The name and the text of a file, or of stdin for `-`.
pub fn read_snippet(path: &Path) -> Result<(String, String), Failure> {
    const MOST: u64 = 256 << 20;
    let (name, bytes) = read_bytes(path, MOST + 1)?;
    if bytes.len() as u64 > MOST {
        let cause = format!("the file is larger than {}", Limits::format_size(MOST));
        return Err(Failure::file(name, io::Error::other(cause)));
    }
    let text = decode_source(&name, &bytes)?;
    Ok((name, text))
}

/// Like [`read_snippet`], but it stops once the text is sure to be longer than `max_source`.
pub fn read_up_to(path: &Path, max_source: u64) -> Result<(String, String), Failure> {
    // No encoding needs more than eight bytes for one byte of decoded text: CRLF in UTF-32.
    let most = max_source.saturating_add(2).saturating_mul(8);
    let (name, bytes) = read_bytes(path, most)?;
    let text = match bytes.len() as u64 == most {
        true => String::from_utf8_lossy(&bytes).into_owned(),
        false => decode_source(&name, &bytes)?,
    };
    Ok((name, text))
}

fn read_bytes(path: &Path, most: u64) -> Result<(String, Vec<u8>), Failure> {
    let mut bytes = Vec::new();
    let (name, read) = if path == Path::new("-") {
        (
            "<stdin>".to_owned(),
            io::stdin().take(most).read_to_end(&mut bytes),
        )
    } else {
        let read = File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes));
        (path.display().to_string(), read)
    };
    read.map_err(|error| Failure::file(&name, error))?;
    Ok((name, bytes))
}
