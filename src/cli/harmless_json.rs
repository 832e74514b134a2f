//! Keeps JSON from steering a terminal.

use std::io::{self, Write};

/// Escapes what JSON leaves as it is and `escape_controls` does not: DEL, the C1 controls and the
/// characters that reorder text. They stand only in strings, which arrive in whole characters.
pub struct HarmlessJson<W>(pub W);

impl<W: Write> Write for HarmlessJson<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        let (mut written, mut at) = (0, 0);
        while at < json.len() {
            match harmful_start(&json[at..]) {
                Some((code, length)) => {
                    if written < at {
                        self.0.write_all(&json[written..at])?;
                    }
                    self.0.write_all(&escape(code))?;
                    at += length;
                    written = at;
                }
                None => at += 1,
            }
        }
        self.0.write_all(&json[written..])?;
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// The code point and the length of the character that starts `utf8`, if it needs an escape.
fn harmful_start(utf8: &[u8]) -> Option<(u16, usize)> {
    match *utf8 {
        [0x7f, ..] => Some((0x7f, 1)),
        [0xc2, last @ ..=0x9f, ..] => Some((last.into(), 2)),
        [0xe2, 0x80, last @ 0xaa..=0xae, ..] => Some((0x2000 | u16::from(last & 0x3f), 3)),
        [0xe2, 0x81, last @ 0xa6..=0xa9, ..] => Some((0x2040 | u16::from(last & 0x3f), 3)),
        _ => None,
    }
}

/// `write!` is ten times as slow, and a result can hold a hundred million of these.
fn escape(code: u16) -> [u8; 6] {
    let digit = |shift: u16| b"0123456789abcdef"[usize::from(code >> shift & 15)];
    [b'\\', b'u', digit(12), digit(8), digit(4), digit(0)]
}
