//! Character classes, anchors, and the text that is searched.

use rustpython_unicode::{case, classify};

/// The numbers that `re._constants` gives to the parts of a set.
pub mod part {
    pub const END: u32 = 0;
    pub const CATEGORY: u32 = 8;
    pub const BITMAP: u32 = 9;
    pub const BLOCKS: u32 = 10;
    pub const LITERAL: u32 = 16;
    pub const NEGATE: u32 = 21;
    pub const RANGE: u32 = 22;
    pub const RANGE_IN_ANY_CASE: u32 = 42;
}

/// How case is ignored. The locale is always C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Folding {
    Exact,
    Ascii,
    Locale,
    Unicode,
}

impl Folding {
    pub fn lower(self, point: u32) -> u32 {
        match (self, char::from_u32(point)) {
            (Self::Exact, _) | (_, None) => point,
            (Self::Unicode, Some(letter)) => case::simple_lowercase(letter).into(),
            (_, Some(letter)) => letter.to_ascii_lowercase().into(),
        }
    }
}

#[derive(Debug)]
pub struct Class {
    /// Whether each Latin-1 character is in the class, computed in advance.
    pub low: [bool; 256],
    set: Box<[u32]>,
    folding: Folding,
}

impl Class {
    pub fn new(set: &[u32], folding: Folding) -> Self {
        let mut class = Self {
            low: [false; _],
            set: set.into(),
            folding,
        };
        class.low = std::array::from_fn(|point| class.compute(point as u32));
        class
    }

    #[inline]
    pub fn contains(&self, point: u32) -> bool {
        match self.low.get(point as usize) {
            Some(&answer) => answer,
            None => self.compute(point),
        }
    }

    /// Roughly the steps that a character past Latin-1 takes.
    pub fn cost(&self) -> usize {
        self.set.len() / 16
    }

    fn compute(&self, point: u32) -> bool {
        let has = |point| is_in(&self.set, point).unwrap_or(false);
        let upper = u8::try_from(point).map_or(point, |it| it.to_ascii_uppercase().into());
        has(self.folding.lower(point)) || (self.folding == Folding::Locale && has(upper))
    }
}

fn is_in(mut set: &[u32], point: u32) -> Option<bool> {
    const MAP: usize = 256 / 32;
    const INDEX: usize = 256 / 4;
    let bit = |map: &[u32]| Some(map.get(point as usize % 256 / 32)? >> (point % 32) & 1 == 1);
    let mut is_wanted = true;
    loop {
        let (is_found, length) = match *set {
            [part::NEGATE, ..] => {
                is_wanted = !is_wanted;
                (false, 1)
            }
            [part::LITERAL, literal, ..] => (point == literal, 2),
            [part::CATEGORY, category, ..] => (is_of_category(category, point), 2),
            [part::RANGE, first, last, ..] => ((first..=last).contains(&point), 3),
            [part::RANGE_IN_ANY_CASE, first, last, ..] => {
                let upper =
                    char::from_u32(point).map_or(point, |it| case::simple_uppercase(it).into());
                (
                    [point, upper].iter().any(|it| (first..=last).contains(it)),
                    3,
                )
            }
            [part::BITMAP, ref map @ ..] => (point < 256 && bit(map)?, 1 + MAP),
            // `BIGCHARSET`: one byte for each block of 256 characters selects that block's bitmap.
            [part::BLOCKS, count, ref rest @ ..] => {
                let high = point as usize >> 8;
                let block = || Some(usize::from(rest.get(high / 4)?.to_ne_bytes()[high % 4]));
                let is_found = high < 256 && bit(rest.get(INDEX + block()? * MAP..)?)?;
                (is_found, 2 + INDEX + count as usize * MAP)
            }
            _ => return Some(!is_wanted),
        };
        if is_found {
            return Some(is_wanted);
        }
        set = set.get(length..)?;
    }
}

/// Each odd category is the opposite of the one before it.
fn is_of_category(category: u32, point: u32) -> bool {
    let is_member = char::from_u32(point).is_some_and(|it| match category / 2 {
        0 => it.is_ascii_digit(),
        1 => matches!(it, ' ' | '\t'..='\r'),
        2 | 4 => is_word(point, false),
        3 => it == '\n',
        5 => classify::is_decimal(it),
        6 => classify::is_space(it),
        7 => is_word(point, true),
        _ => matches!(it, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}'),
    });
    is_member == category.is_multiple_of(2)
}

#[inline]
pub fn is_word(point: u32, is_unicode: bool) -> bool {
    match char::from_u32(point) {
        Some(it) if it.is_ascii() => it.is_ascii_alphanumeric() || it == '_',
        other => is_unicode && other.is_some_and(classify::is_alnum),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    Start,
    LineStart,
    /// At the end, or just before a final newline.
    End,
    LineEnd,
    VeryEnd,
    Boundary {
        is_wanted: bool,
        is_unicode: bool,
    },
}

/// The numbers of the anchors in `re._constants`.
pub mod at {
    pub const START: u32 = 0;
    pub const LINE_START: u32 = 1;
    pub const VERY_START: u32 = 2;
    pub const BOUNDARY: u32 = 3;
    pub const NO_BOUNDARY: u32 = 4;
    pub const END: u32 = 5;
    pub const LINE_END: u32 = 6;
    pub const VERY_END: u32 = 7;
    pub const LOCALE_BOUNDARY: u32 = 8;
    pub const LOCALE_NO_BOUNDARY: u32 = 9;
    pub const UNICODE_BOUNDARY: u32 = 10;
    pub const UNICODE_NO_BOUNDARY: u32 = 11;
}

impl Anchor {
    pub fn numbered(number: u32) -> Option<Self> {
        let boundary = |is_wanted, is_unicode| Self::Boundary {
            is_wanted,
            is_unicode,
        };
        Some(match number {
            at::START | at::VERY_START => Self::Start,
            at::LINE_START => Self::LineStart,
            at::END => Self::End,
            at::LINE_END => Self::LineEnd,
            at::VERY_END => Self::VeryEnd,
            at::BOUNDARY | at::LOCALE_BOUNDARY => boundary(true, false),
            at::NO_BOUNDARY | at::LOCALE_NO_BOUNDARY => boundary(false, false),
            at::UNICODE_BOUNDARY => boundary(true, true),
            at::UNICODE_NO_BOUNDARY => boundary(false, true),
            _ => return None,
        })
    }
}

/// Text that is being searched. A position counts bytes.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub bytes: &'a [u8],
    /// Whether it is UTF-8 with characters past ASCII, rather than one byte for each character.
    pub is_wide: bool,
}

impl Text<'_> {
    /// The character at a position, and the position after it.
    #[inline]
    pub fn next(self, at: usize) -> Option<(u32, usize)> {
        let first = *self.bytes.get(at)?;
        if first.is_ascii() || !self.is_wide {
            return Some((first.into(), at + 1));
        }
        let length = first.leading_ones() as usize;
        let rest = self.bytes.get(at + 1..at + length)?.iter();
        let start = u32::from(first & (0x7f >> length));
        let point = rest.fold(start, |point, byte| point << 6 | u32::from(byte & 0x3f));
        Some((point, at + length))
    }

    #[inline]
    pub fn before(self, at: usize) -> Option<usize> {
        let mut at = at.checked_sub(1)?;
        while self.is_wide && self.bytes[at] & 0xc0 == 0x80 {
            at -= 1;
        }
        Some(at)
    }

    /// Skips at most `most` characters of a class. Returns the position after them, and their
    /// number.
    #[inline]
    pub fn run(self, class: &Class, mut at: usize, most: usize) -> (usize, usize) {
        let start = at;
        if !self.is_wide {
            let end = self.bytes.len().min(at.saturating_add(most));
            while at < end && class.low[usize::from(self.bytes[at])] {
                at += 1;
            }
            return (at, at - start);
        }
        let mut count = 0;
        while count < most
            && let Some((point, after)) = self.next(at)
            && class.contains(point)
        {
            (at, count) = (after, count + 1);
        }
        (at, count)
    }

    pub fn is_at(self, anchor: Anchor, at: usize) -> bool {
        let (before, after) = self.bytes.split_at(at);
        match anchor {
            Anchor::Start => at == 0,
            Anchor::LineStart => matches!(before, [] | [.., b'\n']),
            Anchor::End => matches!(after, [] | [b'\n']),
            Anchor::LineEnd => matches!(after, [] | [b'\n', ..]),
            Anchor::VeryEnd => after.is_empty(),
            Anchor::Boundary {
                is_wanted,
                is_unicode,
            } => {
                let has_word = |at| self.next(at).is_some_and(|(it, _)| is_word(it, is_unicode));
                (self.before(at).is_some_and(has_word) != has_word(at)) == is_wanted
            }
        }
    }
}
