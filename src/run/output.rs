//! Counts, decodes and keeps a run's output, and queues the pieces that its caller has yet to take.

use std::mem::take;

use crate::isolation::Chunk;
use crate::outcome::Stream;

pub struct Output {
    pieces: Vec<(Stream, String)>,
    /// Whether the caller wants each piece as it comes.
    pub is_streamed: bool,
    /// Bytes left of `max_output`.
    room: u64,
    overflowed: bool,
    stdout: Decoder,
    stderr: Decoder,
}

impl Output {
    pub fn new(max_output: u64) -> Self {
        Self {
            pieces: Vec::new(),
            is_streamed: false,
            room: max_output,
            overflowed: false,
            stdout: Decoder::default(),
            stderr: Decoder::default(),
        }
    }

    /// Keeps as much of the chunk as `max_output` has room for.
    pub fn push(&mut self, (stream, mut bytes): Chunk) {
        if bytes.len() as u64 > self.room {
            bytes.truncate(self.room as usize);
            self.overflowed = true;
        }
        self.room -= bytes.len() as u64;
        self.append(stream, |decoder| decoder.decode(bytes));
    }

    pub fn take_pieces(&mut self) -> impl ExactSizeIterator<Item = (Stream, String)> {
        self.pieces.drain(..)
    }

    pub fn overflowed(&self) -> bool {
        self.overflowed
    }

    /// Stdout and stderr so far.
    pub fn printed(&self) -> [&str; 2] {
        [&self.stdout.text, &self.stderr.text]
    }

    /// Stdout and stderr.
    pub fn finish(&mut self) -> (String, String) {
        // A character that the limit cut in two is left out: it was not invalid.
        if self.room > 0 {
            self.append(Stream::Stdout, Decoder::finish);
            self.append(Stream::Stderr, Decoder::finish);
        }
        (take(&mut self.stdout.text), take(&mut self.stderr.text))
    }

    fn append(&mut self, stream: Stream, decode: impl FnOnce(&mut Decoder)) {
        let decoder = match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        };
        let start = decoder.text.len();
        decode(decoder);
        if self.is_streamed && decoder.text.len() > start {
            let text = decoder.text[start..].to_owned();
            self.pieces.push((stream, text));
        }
    }
}

/// Decodes UTF-8 that arrives in pieces, with U+FFFD for what is invalid.
#[derive(Default)]
struct Decoder {
    text: String,
    /// The start of a character whose end has not arrived.
    unfinished: Vec<u8>,
}

impl Decoder {
    fn decode(&mut self, mut bytes: Vec<u8>) {
        if !self.unfinished.is_empty() {
            bytes.splice(..0, self.unfinished.drain(..));
        }
        match String::from_utf8(bytes) {
            Ok(text) if self.text.is_empty() => self.text = text,
            Ok(text) => self.text.push_str(&text),
            Err(error) => self.decode_lossily(error.as_bytes()),
        }
    }

    fn decode_lossily(&mut self, bytes: &[u8]) {
        let mut parts = bytes.utf8_chunks().peekable();
        while let Some(part) = parts.next() {
            self.text.push_str(part.valid());
            match str::from_utf8(part.invalid()).map_err(|error| error.error_len()) {
                Ok(_) => {}
                Err(None) if parts.peek().is_none() => self.unfinished = part.invalid().to_vec(),
                Err(_) => self.text.push(char::REPLACEMENT_CHARACTER),
            }
        }
    }

    fn finish(&mut self) {
        if !self.unfinished.is_empty() {
            self.text.push(char::REPLACEMENT_CHARACTER);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn captured(max_output: u64, pieces: &[&[u8]]) -> (String, bool) {
        let mut output = Output::new(max_output);
        for piece in pieces {
            output.push((Stream::Stdout, piece.to_vec()));
        }
        let overflowed = output.overflowed();
        (output.finish().0, overflowed)
    }

    #[test]
    fn any_split_decodes_like_the_whole() {
        let bytes = b"a\xc3\xa9\xff\xf0\x9f\x90\x8d\xe2\x82z\xf0\x9f";
        let whole = String::from_utf8_lossy(bytes);
        for size in 1..=bytes.len() {
            let pieces: Vec<_> = bytes.chunks(size).collect();
            assert_eq!(captured(100, &pieces).0, whole, "pieces of {size}");
        }
    }

    #[test]
    fn the_limit_is_exact_and_cuts_between_characters() {
        assert_eq!(captured(3, &[b"a", "é".as_bytes()]), ("aé".into(), false));
        assert_eq!(captured(2, &[b"a", "é".as_bytes()]), ("a".into(), true));
    }
}
