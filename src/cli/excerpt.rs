//! Keeps the ends of a long text without ever holding the whole of it.

use std::fmt::{self, Display, Write};

/// A text that comes in more pieces than this is not followed to its end. The `repr` of a huge
/// string comes an escape at a time, and would take seconds.
const MAX_PIECES_SKIPPED: usize = 8 << 20;

/// How much of a value or a message is shown: they are no way around `max_output`.
pub fn room_for_value(max_output: u64) -> usize {
    const ALWAYS_SHOWN: u64 = 4096;
    usize::try_from(max_output.max(ALWAYS_SHOWN)).unwrap_or(usize::MAX)
}

/// The first `room` bytes of `text`, and a note if there are more.
pub fn head(text: impl Display, room: usize) -> String {
    let excerpt = Excerpt::of(text, room);
    match excerpt.is_whole() {
        true => excerpt.head,
        false => format!("{}\n{}", excerpt.head, excerpt.note(excerpt.head.len())),
    }
}

struct Excerpt {
    head: String,
    head_room: usize,
    /// The bytes in the text so far.
    length: usize,
    pieces_skipped: usize,
}

impl Excerpt {
    fn of(text: impl Display, head_room: usize) -> Self {
        let mut excerpt = Self {
            head: String::new(),
            head_room,
            length: 0,
            pieces_skipped: 0,
        };
        // It fails only by giving up, which `note` reports.
        let _ = write!(excerpt, "{text}");
        excerpt
    }

    fn is_whole(&self) -> bool {
        self.length == self.head.len()
    }

    fn gave_up(&self) -> bool {
        self.pieces_skipped > MAX_PIECES_SKIPPED
    }

    fn note(&self, shown: usize) -> String {
        let over = if self.gave_up() { "over " } else { "" };
        format!("[{over}{} more bytes left out]", self.length - shown)
    }
}

impl Write for Excerpt {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.is_whole() {
            let kept = text.floor_char_boundary(self.head_room - self.head.len());
            self.head.push_str(&text[..kept]);
        } else {
            self.pieces_skipped += 1;
        }
        self.length += text.len();
        if self.gave_up() {
            Err(fmt::Error)
        } else {
            Ok(())
        }
    }
}
