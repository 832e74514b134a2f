//! Keeps the ends of a long text without ever holding the whole of it.

use std::fmt::{self, Display, Write};

/// A text that comes in more pieces than this is not followed to its end. The `repr` of a huge
/// string comes an escape at a time, and would take seconds.
const MAX_PIECES_SKIPPED: usize = 8 << 20;

/// How much of a value or a message is shown, so that neither is a way around `max_output`.
pub fn max_value_bytes(max_output: u64) -> usize {
    const ALWAYS_SHOWN: u64 = 4096;
    usize::try_from(max_output.max(ALWAYS_SHOWN)).unwrap_or(usize::MAX)
}

/// The first `max_bytes` of `text`, and a note if there are more.
pub fn head(text: impl Display, max_bytes: usize) -> String {
    let excerpt = Excerpt::of(text, max_bytes, 0);
    match excerpt.is_whole() {
        true => excerpt.head,
        false => format!("{}\n{}", excerpt.head, excerpt.note(excerpt.head.len())),
    }
}

/// `text`, or its two ends around a note, in `max_bytes`. Only the note itself can need more.
pub fn head_and_tail(text: impl Display, max_bytes: usize) -> String {
    let excerpt = Excerpt::of(text, max_bytes, max_bytes);
    if excerpt.is_whole() {
        return excerpt.head;
    }
    let max_bytes = max_bytes.saturating_sub(excerpt.note(0).len() + "\n\n".len());
    let tail = if excerpt.gave_up() {
        ""
    } else {
        last_bytes(&excerpt.tail, max_bytes / 2)
    };
    let head = &excerpt.head[..excerpt.head.floor_char_boundary(max_bytes - tail.len())];
    format!("{head}\n{}\n{tail}", excerpt.note(head.len() + tail.len()))
}

fn last_bytes(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

struct Excerpt {
    head: String,
    max_head: usize,
    /// Ends as the text does, and may overlap the head.
    tail: String,
    max_tail: usize,
    /// The bytes in the text so far.
    length: usize,
    pieces_skipped: usize,
}

impl Excerpt {
    fn of(text: impl Display, max_head: usize, max_tail: usize) -> Self {
        let mut excerpt = Self {
            head: String::new(),
            max_head,
            tail: String::new(),
            max_tail,
            length: 0,
            pieces_skipped: 0,
        };
        // Writing fails only past `MAX_PIECES_SKIPPED`, which `note` reports.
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
            let kept = text.floor_char_boundary(self.max_head - self.head.len());
            self.head.push_str(&text[..kept]);
        } else {
            self.pieces_skipped += 1;
        }
        if text.len() >= self.max_tail {
            last_bytes(text, self.max_tail).clone_into(&mut self.tail);
        } else {
            if self.tail.len() / 2 > self.max_tail {
                self.tail = last_bytes(&self.tail, self.max_tail).to_owned();
            }
            self.tail.push_str(text);
        }
        self.length += text.len();
        if self.gave_up() {
            Err(fmt::Error)
        } else {
            Ok(())
        }
    }
}
