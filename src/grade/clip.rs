//! Keeps a message short, whatever it quotes.

use std::fmt::{self, Display, Write};

/// The first `max_bytes` of `text`, and `...` if there are more. The rest is never formatted.
pub fn clip(text: impl Display, max_bytes: usize) -> String {
    struct Head(String, usize);
    impl Write for Head {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let end = text.floor_char_boundary(self.1 - self.0.len());
            self.0.push_str(&text[..end]);
            (end == text.len()).then_some(()).ok_or(fmt::Error)
        }
    }
    let mut head = Head(String::new(), max_bytes);
    match write!(head, "{text}") {
        Ok(()) => head.0,
        Err(_) => head.0 + "...",
    }
}
