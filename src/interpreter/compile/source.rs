//! A snippet's text, kept for tracebacks.

use super::outline::RESULT;

#[derive(Clone)]
pub struct Source {
    /// The file name of its code objects. No two snippets of a session share one.
    pub path: String,
    pub text: String,
    /// The byte offset at which `__result__=` was inserted.
    pub(super) insertion: Option<usize>,
}

impl Source {
    /// Text that is compiled as it stands.
    pub fn as_written(path: &str, text: &str) -> Self {
        Self {
            path: path.to_owned(),
            text: text.to_owned(),
            insertion: None,
        }
    }

    /// Line `number`, counted from 1, and the byte where it starts.
    pub fn line(&self, number: usize) -> Option<(usize, &str)> {
        let mut start = 0;
        for (index, line) in self.text.split('\n').enumerate() {
            if index + 1 == number {
                return Some((start, line));
            }
            start += line.len() + 1;
        }
        None
    }

    /// The column in characters, from 1, of a byte offset into a line of the compiled text.
    pub fn column(&self, number: usize, offset: usize) -> Option<u32> {
        let (start, line) = self.line(number)?;
        let is_shifted = self
            .insertion
            .is_some_and(|at| (start..start + offset).contains(&at) && at <= start + line.len());
        let offset = offset.saturating_sub(if is_shifted { RESULT.len() + 1 } else { 0 });
        let characters = line
            .char_indices()
            .take_while(|(at, _)| *at < offset)
            .count();
        u32::try_from(characters + 1).ok()
    }
}
