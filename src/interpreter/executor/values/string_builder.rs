//! A string that `+=` is building. RustPython's strings cannot grow, so each `+=` would copy it.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use rustpython_vm::builtins::{PyStr, PyStrRef};
use rustpython_vm::common::lock::PyMutex;
use rustpython_vm::common::wtf8::{Wtf8, Wtf8Buf};
use rustpython_vm::{Py, PyResult};

use crate::interpreter::executor::restricted_vm::RestrictedVm;

/// Copying a shorter string costs less than keeping a buffer.
pub const MIN_BUILDER_BYTES: usize = 256;

/// A prefix of a shared buffer. A builder appends in place only if it reaches the buffer's end, and
/// copies otherwise, so a clone never sees a change.
#[derive(Clone)]
pub struct StringBuilder {
    buffer: Arc<PyMutex<Buffer>>,
    bytes: usize,
    characters: usize,
}

enum Buffer {
    Growing(Wtf8Buf),
    /// The contents have moved into a Python string, which cannot change.
    Finished(PyStrRef),
}

impl Buffer {
    fn contents(&self) -> &Wtf8 {
        match self {
            Self::Growing(buffer) => buffer,
            Self::Finished(text) => text.as_wtf8(),
        }
    }
}

impl StringBuilder {
    pub fn new(start: &Py<PyStr>) -> Self {
        Self {
            bytes: start.as_bytes().len(),
            characters: start.char_len(),
            buffer: Arc::new(PyMutex::new(Buffer::Finished(start.to_owned()))),
        }
    }

    pub fn characters(&self) -> usize {
        self.characters
    }

    pub fn read<T>(&self, read: impl FnOnce(&Wtf8) -> T) -> T {
        read(&self.buffer.lock().contents()[..self.bytes])
    }

    /// A copy of a range of its characters. `None` if finding them would take a long scan.
    pub fn part(&self, range: Range<usize>, vm: RestrictedVm<'_>) -> Option<PyStrRef> {
        self.read(|contents| {
            let bytes = contents.as_bytes();
            let bytes = self.byte_of(range.start, bytes)?..self.byte_of(range.end, bytes)?;
            Some(vm.ctx().new_str(&contents[bytes]))
        })
    }

    /// The byte offset of a character. In non-ASCII text, only one near either end is looked for.
    fn byte_of(&self, character: usize, bytes: &[u8]) -> Option<usize> {
        const NEAR: usize = 256;
        let is_continuation = |byte: u8| byte & 0xc0 == 0x80;
        let mut starts = (0..bytes.len()).filter(|at| !is_continuation(bytes[*at]));
        match self.characters.checked_sub(character)? {
            _ if self.characters == self.bytes => Some(character),
            0 => Some(self.bytes),
            from_end @ ..NEAR => starts.nth_back(from_end - 1),
            _ => (character < NEAR).then(|| starts.nth(character))?,
        }
    }

    /// After an error the builder is unchanged.
    pub fn append(&mut self, piece: &Py<PyStr>, vm: RestrictedVm<'_>) -> PyResult<()> {
        let added = piece.as_bytes().len();
        let mut buffer = self.buffer.lock();
        match &mut *buffer {
            Buffer::Growing(buffer) if buffer.len() == self.bytes => {
                if buffer.capacity() - buffer.len() < added {
                    vm.reserve_memory(added)?;
                    // Spare capacity counts toward `max_memory`, so grow by far less than a `Vec`.
                    buffer.reserve_exact(added + self.bytes / 8);
                }
                buffer.push_wtf8(piece.as_wtf8());
            }
            other => {
                vm.reserve_memory(self.bytes + added)?;
                let mut copy = Wtf8Buf::with_capacity(self.bytes + added);
                copy.push_wtf8(&other.contents()[..self.bytes]);
                copy.push_wtf8(piece.as_wtf8());
                drop(buffer);
                self.buffer = Arc::new(PyMutex::new(Buffer::Growing(copy)));
            }
        }
        self.bytes += added;
        self.characters += piece.char_len();
        Ok(())
    }

    /// The Python string. A builder that covers its whole buffer gives the buffer up without a
    /// copy.
    pub fn finish(&self, vm: RestrictedVm<'_>) -> PyStrRef {
        let mut buffer = self.buffer.lock();
        if buffer.contents().len() != self.bytes {
            return vm.ctx().new_str(&buffer.contents()[..self.bytes]);
        }
        let text = match &mut *buffer {
            Buffer::Growing(buffer) => vm.ctx().new_str(mem::take(buffer)),
            Buffer::Finished(text) => return text.clone(),
        };
        *buffer = Buffer::Finished(text.clone());
        text
    }
}
