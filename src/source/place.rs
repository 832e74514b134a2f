//! Turns byte offsets in a text into lines and columns.

use std::fmt;

use serde::{Deserialize, Serialize};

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
