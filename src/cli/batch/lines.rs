//! Reads a file of JSON Lines a line at a time, and never holds a line that is too long.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use snipbox::Limits;

use crate::cli::failure::Failure;
use crate::cli::files;

/// Of a task or a sample, in bytes, without the line's ending.
pub const MAX_LENGTH: u64 = 16 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// No text starts with it.
const FIRST_BYTE_OF_GZIP: u8 = 0x1f;

type Source = Box<dyn Read + Send>;

/// A line that is not blank.
pub struct Line {
    /// From 1. Blank lines count.
    pub number: u64,
    pub text: Result<String, Unreadable>,
}

#[derive(Clone, Copy)]
pub enum Unreadable {
    LongerThan(u64),
    NotUtf8,
    HasNul,
    CarriageReturns,
}

impl From<Unreadable> for Failure {
    fn from(cause: Unreadable) -> Self {
        match cause {
            Unreadable::LongerThan(length) => Self::too_large(format_args!(
                "the line is longer than {}; give large data to tasks with --mount",
                Limits::format_size(length)
            )),
            Unreadable::NotUtf8 => Self::task(
                "the line is not UTF-8 text, so the file has another encoding, such as \
                 Windows-1252, or is binary; save it as JSON Lines in UTF-8",
            ),
            Unreadable::HasNul => Self::task(
                "the line is not UTF-8 text: it has NUL bytes, as do the encodings UTF-32 and \
                 UTF-16 without a byte order mark; save the file as JSON Lines in UTF-8",
            ),
            Unreadable::CarriageReturns => Self::task(
                "the file's lines end with CR (a carriage return) alone; save it with LF or CRLF \
                 line ends",
            ),
        }
    }
}

pub struct Lines {
    pub name: String,
    /// Until the first line is asked for: on stdin, a look at the first byte may have to wait.
    undecoded: Option<Source>,
    reader: BufReader<Source>,
    max_length: u64,
    number: u64,
}

impl Lines {
    pub fn open(path: &Path, max_length: u64) -> Result<Self, Failure> {
        let source: Source = match files::is_stdin(path) {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(path).map_err(|error| Failure::file(path, error))?),
        };
        Ok(Self {
            name: files::name(path),
            undecoded: Some(source),
            reader: BufReader::with_capacity(64 << 10, Box::new(io::empty())),
            max_length,
            number: 0,
        })
    }

    fn read(&mut self) -> io::Result<Option<Line>> {
        if let Some(source) = self.undecoded.take() {
            *self.reader.get_mut() = decode(source)?;
        }
        let max_bytes = self.max_length + (BYTE_ORDER_MARK.len() + "\r\n".len()) as u64;
        loop {
            let mut bytes = Vec::new();
            let read = (self.reader.by_ref().take(max_bytes)).read_until(b'\n', &mut bytes)?;
            if read == 0 {
                return Ok(None);
            } else if read as u64 == max_bytes && !bytes.ends_with(b"\n") {
                self.reader.skip_until(b'\n')?;
            }
            self.number += 1;
            // Concatenated files have a byte order mark wherever a part begins.
            if bytes.starts_with(BYTE_ORDER_MARK) {
                bytes.drain(..BYTE_ORDER_MARK.len());
            }
            for ending in [b'\n', b'\r'] {
                bytes.pop_if(|last| *last == ending);
            }
            let fits = bytes.len() as u64 <= self.max_length;
            let text = if has_several_objects(&bytes) {
                Err(Unreadable::CarriageReturns)
            } else if !fits {
                Err(Unreadable::LongerThan(self.max_length))
            } else if bytes.trim_ascii().is_empty() {
                continue;
            } else if bytes.contains(&0) {
                Err(Unreadable::HasNul)
            } else {
                String::from_utf8(bytes).map_err(|_| Unreadable::NotUtf8)
            };
            let number = self.number;
            return Ok(Some(Line { number, text }));
        }
    }
}

fn decode(source: Source) -> io::Result<Source> {
    let mut source = BufReader::new(source);
    let source: Source = match source.fill_buf()?.first() {
        Some(&FIRST_BYTE_OF_GZIP) => Box::new(Gzip(MultiGzDecoder::new(source))),
        _ => Box::new(source),
    };
    // UTF-8 passes unchecked, so that an invalid byte costs only its own line.
    let mut decoder = DecodeReaderBytesBuilder::new();
    Ok(Box::new(
        decoder.utf8_passthru(true).strip_bom(true).build(source),
    ))
}

/// Says in its errors that it is gzip that failed.
struct Gzip(MultiGzDecoder<BufReader<Source>>);

impl Read for Gzip {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).map_err(|error| {
            let cause = format!("the gzip data is damaged or cut short: {error}");
            io::Error::new(error.kind(), cause)
        })
    }
}

/// Whether a CR parts one object from the next, which it can do nowhere within JSON.
fn has_several_objects(line: &[u8]) -> bool {
    let parts = line.split(|byte| *byte == b'\r').map(<[u8]>::trim_ascii);
    let parts = parts.filter(|part| !part.is_empty());
    let mut neighbours = parts.clone().zip(parts.skip(1));
    neighbours.any(|(one, next)| one.ends_with(b"}") && next.starts_with(b"{"))
}

impl Iterator for Lines {
    type Item = Result<Line, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        let line = self.read();
        line.map_err(|error| Failure::file(&self.name, error))
            .transpose()
    }
}
