//! Turns the bytes of a file into text, and offsets in that text into places.

use std::fmt;

use encoding_rs::{DecoderResult, Encoding};
use serde::{Deserialize, Serialize};

/// Why a file's bytes are not text.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct SourceError {
    pub(crate) place: Place,
    pub(crate) cause: String,
}

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// The file's path, or a preset's name.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// Characters into the line, from 1.
    pub column: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Finds places in one text. It reads only the text between one place and the next.
pub(crate) struct Locator<'a> {
    file: &'a str,
    text: &'a str,
    offset: usize,
    line: u32,
    column: u32,
}

impl<'a> Locator<'a> {
    pub fn new(file: &'a str, text: &'a str) -> Self {
        Self {
            file,
            text,
            offset: 0,
            line: 1,
            column: 1,
        }
    }

    pub fn place(&mut self, offset: usize) -> Place {
        let offset = self.text.floor_char_boundary(offset);
        if offset < self.offset {
            self.go_back(offset);
        }
        for character in self.text[self.offset..offset].chars() {
            (self.line, self.column) = match character {
                '\n' => (self.line.saturating_add(1), 1),
                _ => (self.line, self.column.saturating_add(1)),
            };
        }
        self.offset = offset;
        Place {
            file: self.file.to_owned(),
            line: self.line,
            column: self.column,
        }
    }

    fn go_back(&mut self, offset: usize) {
        let count = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
        let between = &self.text[offset..self.offset];
        match between.matches('\n').count() {
            0 => {
                self.column = self.column.saturating_sub(count(between.chars().count()));
                self.offset = offset;
            }
            lines => {
                self.line = self.line.saturating_sub(count(lines));
                self.column = 1;
                self.offset = self.text[..offset].rfind('\n').map_or(0, |end| end + 1);
            }
        }
    }
}

/// Decodes a Python file as people save it. `name` labels it in an error.
///
/// It reads UTF-8, UTF-16 and UTF-32, with or without a byte order mark, and the encoding that a
/// `coding:` comment in the first two lines names. Every line ending becomes `\n`.
/// It is not for data, whose first lines may only look like such a comment.
///
/// # Errors
///
/// The bytes are binary, or are not valid in their encoding.
pub fn decode_source(name: &str, bytes: &[u8]) -> Result<String, SourceError> {
    let fail = |Undecodable { before, cause }| {
        let before = normalize(&before);
        let place = Locator::new(name, &before).place(before.len());
        SourceError { place, cause }
    };
    let text = decode(bytes).map_err(fail)?;
    match text.find('\0') {
        Some(offset) => Err(fail(Undecodable::binary(&text[..offset]))),
        None => Ok(normalize(&text)),
    }
}

/// Decodes an allowlist. Valid UTF-8 is UTF-8, whatever its first lines say.
///
/// Files in the other encodings of [`decode_source`] must go on opening. Some of those can be valid
/// UTF-8 too, but then hold NUL or ESC, which TOML never does.
pub(crate) fn decode_allowlist(name: &str, bytes: &[u8]) -> Result<String, SourceError> {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains(['\0', '\x1b']) => Ok(normalize(text)),
        _ => decode_source(name, bytes),
    }
}

/// Drops byte order marks and DOS's end-of-file mark, and ends every line with `\n`.
pub(crate) fn normalize(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\x1a');
    text.replace("\r\n", "\n").replace('\r', "\n")
}

struct Undecodable {
    /// The text up to the fault.
    before: String,
    cause: String,
}

impl Undecodable {
    fn binary(before: &str) -> Self {
        Self {
            before: before.to_owned(),
            cause: "this is a binary file, not text: it holds a NUL byte".to_owned(),
        }
    }
}

fn decode(bytes: &[u8]) -> Result<String, Undecodable> {
    // The mark of UTF-32 starts like that of UTF-16.
    match bytes {
        [0xff, 0xfe, 0, 0, ..] => return decode_utf32(bytes, u32::from_le_bytes),
        [0, 0, 0xfe, 0xff, ..] => return decode_utf32(bytes, u32::from_be_bytes),
        _ => {}
    }
    if let Some((encoding, mark)) = Encoding::for_bom(bytes) {
        return decode_as(encoding, &bytes[mark..]);
    }
    if let Some(nul) = bytes.iter().position(|&byte| byte == 0) {
        let binary = || Undecodable::binary(&String::from_utf8_lossy(&bytes[..nul]));
        return decode_unmarked_wide(bytes).ok_or_else(binary);
    }
    match declared_encoding(bytes) {
        Some(declaration) => decode_declared(&declaration, bytes),
        None => decode_as(encoding_rs::UTF_8, bytes),
    }
}

/// Source code starts with ASCII or is mostly ASCII, and has no stray control characters. That tells
/// UTF-16 and UTF-32 without a byte order mark from each other and from a binary file.
fn decode_unmarked_wide(bytes: &[u8]) -> Option<String> {
    let readings = [
        decode_as(encoding_rs::UTF_16LE, bytes),
        decode_as(encoding_rs::UTF_16BE, bytes),
        decode_utf32(bytes, u32::from_le_bytes),
        decode_utf32(bytes, u32::from_be_bytes),
    ];
    let ascii = |text: &String| text.chars().filter(char::is_ascii).count();
    let is_code = |text: &String| {
        (text.starts_with(|c: char| c.is_ascii()) || ascii(text) * 2 > text.chars().count())
            && !text
                .chars()
                .any(|c| c.is_control() && !c.is_whitespace() && c != '\x1a')
    };
    readings
        .into_iter()
        .flatten()
        .filter(is_code)
        .max_by_key(ascii)
}

fn decode_as(encoding: &'static Encoding, bytes: &[u8]) -> Result<String, Undecodable> {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let capacity = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(capacity.unwrap_or_default());
    let (result, read) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    let at = match result {
        DecoderResult::InputEmpty => return Ok(text),
        DecoderResult::Malformed(bad, after) => read.saturating_sub(usize::from(bad + after)),
        DecoderResult::OutputFull => read,
    };
    let byte = bytes.get(at).copied().unwrap_or_default();
    let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let cause = if encoding != encoding_rs::UTF_8 {
        let name = encoding.name();
        format!("byte 0x{byte:02X} is not valid {name}; save the file as UTF-8")
    } else if bytes.iter().any(is_control) {
        format!("this is a binary file, not text: byte 0x{byte:02X} is not valid UTF-8")
    } else {
        format!(
            "byte 0x{byte:02X} is not valid UTF-8; save the file as UTF-8, or name its encoding \
             in its first line, as in `# coding: cp1252`"
        )
    };
    Err(Undecodable {
        before: text,
        cause,
    })
}

fn decode_utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Result<String, Undecodable> {
    let mut text = String::new();
    for chunk in bytes.chunks(4) {
        match chunk.try_into().ok().map(unit).and_then(char::from_u32) {
            Some(character) => text.push(character),
            None => {
                let cause = "this is not valid UTF-32; save the file as UTF-8".to_owned();
                return Err(Undecodable {
                    before: text,
                    cause,
                });
            }
        }
    }
    Ok(text)
}

/// A `coding:` comment.
struct Declaration {
    label: String,
    /// The text up to the label.
    before: String,
}

/// Follows PEP 263: the comment is on line 1, or on line 2 below a comment or a blank line.
fn declared_encoding(bytes: &[u8]) -> Option<Declaration> {
    let head = normalize(&String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]));
    let mut start = 0;
    for line in head.split_inclusive('\n').take(2) {
        if !line.trim_start().starts_with('#') && !line.trim().is_empty() {
            return None;
        }
        for (at, word) in line.match_indices("coding") {
            let Some(rest) = line[at + word.len()..].strip_prefix([':', '=']) else {
                continue;
            };
            let rest = rest.trim_start_matches([' ', '\t']);
            let in_label = |c: &char| c.is_ascii_alphanumeric() || "-_.".contains(*c);
            let label: String = rest.chars().take_while(in_label).collect();
            if !label.is_empty() {
                let before = head[..start + line.len() - rest.len()].to_owned();
                return Some(Declaration { label, before });
            }
        }
        start += line.len();
    }
    None
}

fn decode_declared(declaration: &Declaration, bytes: &[u8]) -> Result<String, Undecodable> {
    let label = declaration.label.to_ascii_lowercase().replace('_', "-");
    // Emacs appends the line ending.
    let label = ["-unix", "-dos", "-mac"]
        .iter()
        .fold(label.as_str(), |label, ending| {
            label.trim_end_matches(ending)
        });
    let squeezed = label.replace('-', "");
    let web_label = match squeezed.as_str() {
        // The web reads these labels as Windows-1252; Python does not.
        "latin1" | "latin" | "l1" | "iso88591" | "isolatin1" => {
            return Ok(encoding_rs::mem::decode_latin1(bytes).into_owned());
        }
        // A file with no NUL byte is not UTF-16: it was converted, and the comment stayed.
        "ascii" | "usascii" | "utf8sig" | "u8" | "utf" | "utf16" | "utf16le" | "utf16be"
        | "utf32" => "utf-8",
        "cp874" => "windows-874",
        "cp932" => "shift_jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "latin9" => "iso-8859-15",
        "macroman" => "macintosh",
        "maccyrillic" => "x-mac-cyrillic",
        "eucjp" => "euc-jp",
        "euckr" => "euc-kr",
        "shiftjis" => "shift_jis",
        _ => label,
    };
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    match known(web_label).or_else(|| known(&squeezed)) {
        Some(encoding) => decode_as(encoding, bytes),
        None => Err(Undecodable {
            before: declaration.before.clone(),
            cause: format!(
                "unknown encoding '{}'; save the file as UTF-8, without the `coding` comment",
                declaration.label
            ),
        }),
    }
}
