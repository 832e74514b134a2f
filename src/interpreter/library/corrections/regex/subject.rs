//! The string or the buffer that is searched.

use rustpython_vm::builtins::{PyBytes, PyStr};
use rustpython_vm::common::wtf8::Wtf8Buf;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::characters::Text;

/// The start and the end of a piece of text, in bytes.
pub type Span = (usize, usize);

#[derive(Clone, Copy)]
pub struct Subject<'a>(pub &'a PyObject);

impl Subject<'_> {
    pub fn is_text(self) -> bool {
        self.0.downcastable::<PyStr>()
    }

    /// A buffer is locked meanwhile, so `read` must run no Python.
    #[inline]
    pub fn read<T>(
        self,
        vm: &VirtualMachine,
        read: impl FnOnce(Text<'_>) -> PyResult<T>,
    ) -> PyResult<T> {
        let narrow = |bytes| Text {
            bytes,
            is_wide: false,
        };
        if let Some(text) = self.0.downcast_ref::<PyStr>() {
            read(Text {
                bytes: text.as_bytes(),
                is_wide: !text.isascii(),
            })
        } else if let Some(bytes) = self.0.downcast_ref::<PyBytes>() {
            read(narrow(bytes.as_bytes()))
        } else if self.0.class().slots().as_buffer.load().is_some() {
            self.0.try_bytes_like(vm, |bytes| {
                read(Text {
                    bytes,
                    is_wide: false,
                })
            })?
        } else {
            let found = self.0.class().slot_name();
            Err(vm.new_type_error(format!(
                "expected string or bytes-like object, got '{found}'"
            )))
        }
    }

    /// The byte offset of the character at `index`, or the end of the text.
    pub fn offset(self, index: isize, length: usize) -> usize {
        let index = index.max(0).unsigned_abs();
        match self.0.downcast_ref::<PyStr>() {
            Some(text) if (1..length).contains(&index) => text.char_index_to_byte(index),
            _ => index.min(length),
        }
    }

    pub fn index(self, offset: usize) -> usize {
        match self.0.downcast_ref::<PyStr>() {
            Some(text) if offset > 0 => text.byte_to_char_index(offset),
            _ => offset,
        }
    }

    pub fn slice(self, (start, end): Span, vm: &VirtualMachine) -> PyResult {
        match self.0.downcast_ref::<PyStr>() {
            Some(text)
                if end - start == text.as_bytes().len()
                    && text.class().is(vm.ctx.types.str_type) =>
            {
                Ok(self.0.to_owned())
            }
            Some(text) => Ok(vm.ctx.new_str(&text.as_wtf8()[start..end]).into()),
            None => self.read(vm, |text| {
                Ok(vm.new_pyobj(piece(text, (start, end)).to_vec()))
            }),
        }
    }

    /// Turns `bytes` into a `str` or a `bytes`, to match the subject.
    pub fn same_type(self, bytes: Vec<u8>, vm: &VirtualMachine) -> PyResult<PyObjectRef> {
        if !self.is_text() {
            return Ok(vm.new_pyobj(bytes));
        }
        let text =
            Wtf8Buf::from_bytes(bytes).map_err(|_| vm.new_value_error("the text is not valid"))?;
        Ok(vm.new_pyobj(text))
    }
}

/// The bytes of a span, clamped because a buffer may have shrunk since it was searched.
pub fn piece(text: Text<'_>, (start, end): Span) -> &[u8] {
    let end = end.min(text.bytes.len());
    &text.bytes[start.min(end)..end]
}
