//! Reads a file of tasks a line at a time, and never holds a line that is too long.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::cli::failure::Failure;
use crate::cli::files;

/// In bytes, without the line's ending.
pub const MAX_LENGTH: u64 = 16 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A line that is not blank.
pub struct Line {
    /// From 1. Blank lines count.
    pub number: u64,
    /// `None` if it is too long.
    pub bytes: Option<Vec<u8>>,
}

pub struct Lines {
    pub name: String,
    reader: BufReader<Box<dyn Read + Send>>,
    number: u64,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let source: Box<dyn Read + Send> = match files::is_stdin(path) {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(path).map_err(|error| Failure::file(path, error))?),
        };
        // UTF-8 passes unchecked, so that an invalid byte costs only its own line.
        let source = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(source);
        Ok(Self {
            name: files::name(path),
            reader: BufReader::with_capacity(64 << 10, Box::new(source)),
            number: 0,
        })
    }

    fn read(&mut self) -> io::Result<Option<Line>> {
        let max_bytes = MAX_LENGTH + (BYTE_ORDER_MARK.len() + "\r\n".len()) as u64;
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
            let fits = bytes.len() as u64 <= MAX_LENGTH;
            if !(fits && bytes.trim_ascii().is_empty()) {
                let (number, bytes) = (self.number, fits.then_some(bytes));
                return Ok(Some(Line { number, bytes }));
            }
        }
    }
}

impl Iterator for Lines {
    type Item = Result<Line, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        let line = self.read();
        line.map_err(|error| Failure::file(&self.name, error))
            .transpose()
    }
}
