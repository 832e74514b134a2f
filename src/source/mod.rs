//! Turns the bytes of a file into text. No encoding is guessed: a file is UTF-8 unless it says
//! otherwise.

mod coding_line;
mod decoder;
mod place;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use decoder::{Undecodable, decode_as, decode_marked, decode_utf32};
pub(crate) use place::Locator;
pub use place::Place;

/// Why a file's bytes are not text.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct SourceError {
    pub(crate) place: Place,
    pub(crate) cause: String,
}

impl SourceError {
    fn new(name: &str, Undecodable { before, cause }: Undecodable) -> Self {
        let before = normalize(&before);
        let place = Locator::new(name, &before).place(before.len());
        Self { place, cause }
    }
}

/// Decodes data that is UTF-8, or what its byte order mark says. The mark is dropped, and line
/// endings are kept. `name` labels the file in an error.
///
/// # Errors
///
/// The bytes are not valid in that encoding.
pub fn decode_text(name: &str, bytes: Vec<u8>) -> Result<String, SourceError> {
    let decoded = decode_marked(&bytes).unwrap_or_else(|| match is_unmarked_wide_text(&bytes) {
        true => Err(Undecodable::nul_byte("")),
        false => String::from_utf8(bytes).or_else(|error| decode_as(UTF_8, error.as_bytes())),
    });
    decoded.map_err(|error| SourceError::new(name, error))
}

/// Much text in UTF-16 or UTF-32 is valid UTF-8 too, and would be misread without an error. It has
/// a NUL beside each ASCII character: those at its start, or else its line ends.
fn is_unmarked_wide_text(bytes: &[u8]) -> bool {
    let is_beside_nul = |at: usize| {
        bytes[at.saturating_sub(1)..]
            .iter()
            .take(3)
            .any(|it| *it == 0)
    };
    let mut line_ends = memchr::memchr_iter(b'\n', bytes).peekable();
    matches!(bytes, [_, 0, _, 0, ..] | [0, _, 0, _, ..])
        || bytes.len().is_multiple_of(2)
            && line_ends.peek().is_some()
            && line_ends.all(is_beside_nul)
}

/// Decodes a Python file that is UTF-8, or what its byte order mark or its `coding:` line says.
/// Every line ending becomes `\n`. `name` labels the file in an error.
///
/// For data, whose first line may only look like a `coding:` line, use [`decode_text`].
///
/// # Errors
///
/// The bytes are not valid in that encoding, or hold a NUL.
pub fn decode_source(name: &str, bytes: &[u8]) -> Result<String, SourceError> {
    let decoded = decode_marked(bytes)
        .or_else(|| coding_line::decode(bytes))
        .unwrap_or_else(|| decode_as(UTF_8, bytes));
    as_source(name, decoded)
}

/// Decodes an allowlist file. Version 1 of the format admits all that [`decode_source`] does, and
/// UTF-16 and UTF-32 without a byte order mark, so stored files rely on both.
pub(crate) fn decode_allowlist(name: &str, bytes: &[u8]) -> Result<String, SourceError> {
    const ESCAPE: u8 = 0x1b;
    // TOML starts with an ASCII character, so the NULs around it give the encoding for certain.
    let decoded = match bytes {
        [1..0x80, 0, 0, 0, ..] => decode_utf32(bytes, u32::from_le_bytes),
        [0, 0, 0, 1..0x80, ..] => decode_utf32(bytes, u32::from_be_bytes),
        [1..0x80, 0, ..] => decode_as(UTF_16LE, bytes),
        [0, 1..0x80, ..] => decode_as(UTF_16BE, bytes),
        // A comment may only look like a `coding:` line, so valid UTF-8 overrides it. ISO-2022-JP
        // is valid UTF-8 too, but holds ESC, which TOML forbids.
        _ if str::from_utf8(bytes).is_ok() && !bytes.contains(&ESCAPE) => decode_as(UTF_8, bytes),
        _ => return decode_source(name, bytes),
    };
    as_source(name, decoded)
}

/// Refuses a NUL, which neither Python nor TOML allows, and normalizes the line endings.
fn as_source(name: &str, decoded: Result<String, Undecodable>) -> Result<String, SourceError> {
    let source = decoded.and_then(|text| match text.split_once('\0') {
        Some((before, _)) => Err(Undecodable::nul_byte(before)),
        None => Ok(normalize(&text)),
    });
    source.map_err(|error| SourceError::new(name, error))
}

/// Drops byte order marks and DOS's end-of-file mark, and ends every line with `\n`.
pub(crate) fn normalize(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\x1a');
    text.replace("\r\n", "\n").replace('\r', "\n")
}
