//! Counts, decodes and keeps a run's output, and queues the pieces that its caller has yet to take.

use std::mem::take;

use encoding_rs::{Decoder, UTF_8};

use crate::isolation::Chunk;
use crate::outcome::Stream;
use crate::request::OutputRule;

pub struct Output {
    pieces: Vec<(Stream, String)>,
    /// Whether the caller wants each piece as it comes.
    pub is_streamed: bool,
    rule: OutputRule,
    /// Bytes left of `max_output`, by [`OutputRule::count_of`].
    room: [u64; 2],
    overflowed: bool,
    /// Stdout and stderr, each with the decoder that holds a character whose end has not arrived.
    streams: [(String, Decoder); 2],
}

impl Output {
    pub fn new(max_output: u64, rule: OutputRule) -> Self {
        Self {
            pieces: Vec::new(),
            is_streamed: false,
            rule,
            room: [max_output; 2],
            overflowed: false,
            streams: [(); 2].map(|()| (String::new(), UTF_8.new_decoder_without_bom_handling())),
        }
    }

    /// Keeps as much of the chunk as `max_output` has room for.
    pub fn push(&mut self, (stream, mut bytes): Chunk) {
        let room = &mut self.room[self.rule.count_of(stream)];
        if bytes.len() as u64 > *room {
            bytes.truncate(*room as usize);
            self.overflowed |= !self.rule.cuts(stream);
        }
        *room -= bytes.len() as u64;
        self.append(stream, &bytes, false);
    }

    pub fn take_pieces(&mut self) -> impl ExactSizeIterator<Item = (Stream, String)> {
        self.pieces.drain(..)
    }

    pub fn overflowed(&self) -> bool {
        self.overflowed
    }

    /// Stdout and stderr so far.
    pub fn printed(&self) -> [&str; 2] {
        self.streams.each_ref().map(|(text, _)| text.as_str())
    }

    /// Stdout and stderr.
    pub fn finish(&mut self) -> (String, String) {
        // A character that the limit cut in two is left out: it was not invalid.
        for stream in [Stream::Stdout, Stream::Stderr] {
            if self.room[self.rule.count_of(stream)] > 0 {
                self.append(stream, &[], true);
            }
        }
        (take(&mut self.streams[0].0), take(&mut self.streams[1].0))
    }

    /// Decodes UTF-8 that arrives in pieces, with U+FFFD for what is invalid.
    fn append(&mut self, stream: Stream, bytes: &[u8], is_last: bool) {
        let (text, decoder) = &mut self.streams[stream as usize];
        let mut piece =
            String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
        let _ = decoder.decode_to_string(bytes, &mut piece, is_last);
        text.push_str(&piece);
        if self.is_streamed && !piece.is_empty() {
            piece.shrink_to_fit();
            self.pieces.push((stream, piece));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn captured(max_output: u64, pieces: &[&[u8]]) -> (String, bool) {
        let mut output = Output::new(max_output, OutputRule::Limited);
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
