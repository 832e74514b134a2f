//! A text buffer that is indexed by character in constant time.

use std::ops::Range;

use rustpython_vm::common::wtf8::{CodePoint, Wtf8, Wtf8Buf};
use rustpython_vm::{PyResult, VirtualMachine};

use crate::interpreter::limits::sizes::make_room;

#[derive(Debug)]
pub enum Characters {
    Ascii(Vec<u8>),
    Wide(Vec<CodePoint>),
}

impl Default for Characters {
    fn default() -> Self {
        Self::Ascii(Vec::new())
    }
}

impl Characters {
    pub fn len(&self) -> usize {
        match self {
            Self::Ascii(bytes) => bytes.len(),
            Self::Wide(points) => points.len(),
        }
    }

    pub fn truncate(&mut self, length: usize) {
        match self {
            Self::Ascii(bytes) => bytes.truncate(length),
            Self::Wide(points) => points.truncate(length),
        }
    }

    pub fn is_at(&self, index: usize, wanted: u8) -> bool {
        match self {
            Self::Ascii(bytes) => bytes.get(index) == Some(&wanted),
            Self::Wide(points) => points
                .get(index)
                .is_some_and(|it| it.to_u32() == u32::from(wanted)),
        }
    }

    /// The first place in `range` that has either character.
    pub fn find(&self, range: Range<usize>, [one, other]: [u8; 2]) -> Option<usize> {
        let start = range.start;
        let found = match self {
            Self::Ascii(bytes) => memchr::memchr2(one, other, bytes.get(range)?),
            Self::Wide(points) => {
                let mut points = points.get(range)?.iter().map(|it| it.to_u32());
                points.position(|point| point == u32::from(one) || point == u32::from(other))
            }
        };
        Some(start + found?)
    }

    pub fn text(&self, range: Range<usize>) -> Wtf8Buf {
        match self {
            Self::Ascii(bytes) => {
                let ascii = bytes.get(range).unwrap_or_default();
                String::from_utf8_lossy(ascii).into_owned().into()
            }
            Self::Wide(points) => points
                .get(range)
                .unwrap_or_default()
                .iter()
                .copied()
                .collect(),
        }
    }

    /// Writes over what is there, and gives the position after `text`. A gap is filled with NUL.
    pub fn write(&mut self, at: usize, text: &Wtf8, vm: &VirtualMachine) -> PyResult<usize> {
        match self {
            Self::Ascii(bytes) if text.as_bytes().is_ascii() => {
                span(bytes, at, text.len(), 0, vm)?.copy_from_slice(text.as_bytes());
                Ok(at + text.len())
            }
            Self::Ascii(bytes) => {
                let mut points = Vec::new();
                make_room(&mut points, bytes.len(), vm)?;
                points.extend(bytes.iter().map(|&byte| CodePoint::from(char::from(byte))));
                *self = Self::Wide(points);
                self.write(at, text, vm)
            }
            Self::Wide(points) => {
                let length = text.code_points().count();
                let places = span(points, at, length, '\0'.into(), vm)?.iter_mut();
                places
                    .zip(text.code_points())
                    .for_each(|(place, point)| *place = point);
                Ok(at + length)
            }
        }
    }
}

fn span<'a, T: Copy>(
    items: &'a mut Vec<T>,
    start: usize,
    length: usize,
    filler: T,
    vm: &VirtualMachine,
) -> PyResult<&'a mut [T]> {
    let end = start.saturating_add(length);
    if let Some(more) = end.checked_sub(items.len()) {
        make_room(items, more, vm)?;
        items.resize(end, filler);
    }
    Ok(&mut items[start..end])
}
