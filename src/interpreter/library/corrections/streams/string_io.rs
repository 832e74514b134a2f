//! `io.StringIO`. RustPython's keeps UTF-8, which it overwrites by bytes and searches to seek.

use rustpython_vm::builtins::{PyDictRef, PyStr, PyStrRef, PyTupleRef, PyTypeRef};
use rustpython_vm::common::lock::{PyMutex, PyMutexGuard};
use rustpython_vm::common::wtf8::{Wtf8, Wtf8Buf};
use rustpython_vm::function::{FuncArgs, OptionalArg, OptionalOption};
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{
    AsObject, Context, FromArgs, Py, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine,
};

use super::characters::Characters;
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::vm::native_types::{self, NativeType};

const LINE_ENDS: [&str; 3] = ["\r", "\n", "\r\n"];

#[derive(Debug, Default)]
pub struct StringIo(PyMutex<Contents>);

#[derive(Debug, Default)]
struct Contents {
    characters: Characters,
    position: usize,
    /// The `newline` argument. `None` turns each line end into `\n`, and with `""` any of them ends
    /// a line.
    newline: Option<&'static str>,
    /// Which of [`LINE_ENDS`] have been written, if any may end a line.
    seen: [bool; 3],
    is_closed: bool,
}

native_class!(
    StringIo,
    ClassBuilder::new("_io.StringIO", define)
        .base(text_file_class)
        .flags(&[PyTypeFlags::BASETYPE])
        .constructor(new)
);

fn text_file_class(context: &Context) -> NativeType {
    let child = |base: NativeType, name: &str| -> NativeType {
        let mut children = native_types::subclasses(base).into_iter();
        let child = children.find(|it| it.heaptype_ext().is_none() && &*it.name() == name);
        Box::leak(Box::new(child.expect("`_io` has been loaded")))
    };
    child(child(context.types.object_type, "_IOBase"), "_TextIOBase")
}

fn define(class: Members) {
    class.slots().init.store(Some(initialise));
    class.method("write", write);
    class.method("read", read);
    class.method("readline", readline);
    class.method("seek", seek);
    class.method("tell", tell);
    class.method("truncate", truncate);
    class.method("getvalue", getvalue);
    class.method("close", close);
    for name in ["readable", "writable", "seekable"] {
        class.method(name, is_usable);
    }
    class.method("__getstate__", get_state);
    class.method("__setstate__", set_state);
    class.getter("closed", |file: &Py<StringIo>, _| file.0.lock().is_closed);
    class.getter("line_buffering", |file, vm| {
        is_usable(file, vm).map(|_| false)
    });
    class.getter("newlines", newlines);
}

fn new(class: PyTypeRef, _: FuncArgs, vm: &VirtualMachine) -> PyResult {
    Ok(StringIo::default().into_ref_with_type(vm, class)?.into())
}

#[derive(FromArgs)]
struct Opening {
    #[pyarg(any, optional)]
    initial_value: Option<PyObjectRef>,
    #[pyarg(any, optional)]
    newline: OptionalArg,
}

fn initialise(file: &PyObject, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult<()> {
    let Opening {
        initial_value,
        newline,
    } = arguments.bind_for(vm, "StringIO")?;
    let mut contents = Contents {
        newline: newline.map_or(Ok(Some("\n")), |it| newline_of(&it, vm))?,
        ..Contents::default()
    };
    if let Some(text) = optional_text("initial_value", initial_value.as_deref(), vm)? {
        contents.write(text.as_wtf8(), vm)?;
        contents.position = 0;
    }
    *file.try_downcast_ref::<StringIo>(vm)?.0.lock() = contents;
    Ok(())
}

fn optional_text<'a>(
    name: &str,
    given: Option<&'a PyObject>,
    vm: &VirtualMachine,
) -> PyResult<Option<&'a Py<PyStr>>> {
    let as_text = |given: &'a PyObject| {
        let refusal = || {
            format!(
                "{name} must be str or None, not {}",
                given.class().slot_name()
            )
        };
        given
            .downcast_ref()
            .ok_or_else(|| vm.new_type_error(refusal()))
    };
    given.filter(|it| !vm.is_none(it)).map(as_text).transpose()
}

fn newline_of(given: &PyObject, vm: &VirtualMachine) -> PyResult<Option<&'static str>> {
    let Some(text) = optional_text("newline", Some(given), vm)? else {
        return Ok(None);
    };
    match LINE_ENDS
        .into_iter()
        .chain([""])
        .find(|it| it.as_bytes() == text.as_bytes())
    {
        None => Err(vm.new_value_error(format!("illegal newline value: {}", given.repr(vm)?))),
        found => Ok(found),
    }
}

fn open<'a>(file: &'a Py<StringIo>, vm: &VirtualMachine) -> PyResult<PyMutexGuard<'a, Contents>> {
    let contents = Some(file.0.lock()).filter(|contents| !contents.is_closed);
    contents.ok_or_else(|| vm.new_value_error("I/O operation on closed file"))
}

fn is_usable(file: &Py<StringIo>, vm: &VirtualMachine) -> PyResult<bool> {
    open(file, vm).map(|_| true)
}

fn write(file: &Py<StringIo>, text: PyObjectRef, vm: &VirtualMachine) -> PyResult<usize> {
    let Some(text) = text.downcast_ref::<PyStr>() else {
        let found = text.class().slot_name();
        return Err(vm.new_type_error(format!("string argument expected, got '{found}'")));
    };
    open(file, vm)?.write(text.as_wtf8(), vm)?;
    Ok(text.char_len())
}

fn read(
    file: &Py<StringIo>,
    size: OptionalOption<isize>,
    vm: &VirtualMachine,
) -> PyResult<Wtf8Buf> {
    let mut contents = open(file, vm)?;
    let end = contents.reach(size);
    Ok(contents.read_to(end))
}

fn readline(
    file: &Py<StringIo>,
    size: OptionalOption<isize>,
    vm: &VirtualMachine,
) -> PyResult<Wtf8Buf> {
    let mut contents = open(file, vm)?;
    let limit = contents.reach(size);
    let end = contents.line_end(limit).map_or(limit, |end| end.min(limit));
    Ok(contents.read_to(end))
}

fn seek(
    file: &Py<StringIo>,
    offset: isize,
    whence: OptionalArg<i32>,
    vm: &VirtualMachine,
) -> PyResult<usize> {
    let mut contents = open(file, vm)?;
    contents.position = match (whence.unwrap_or(0), offset) {
        (0, 0..) => offset.unsigned_abs(),
        (0, _) => return Err(vm.new_value_error(format!("Negative seek position {offset}"))),
        (1, 0) => contents.position,
        (2, 0) => contents.characters.len(),
        (1 | 2, _) => return Err(vm.new_os_error("Can't do nonzero cur-relative seeks")),
        (whence, _) => {
            return Err(
                vm.new_value_error(format!("Invalid whence ({whence}, should be 0, 1 or 2)"))
            );
        }
    };
    Ok(contents.position)
}

fn tell(file: &Py<StringIo>, vm: &VirtualMachine) -> PyResult<usize> {
    Ok(open(file, vm)?.position)
}

fn truncate(
    file: &Py<StringIo>,
    size: OptionalOption<isize>,
    vm: &VirtualMachine,
) -> PyResult<usize> {
    let mut contents = open(file, vm)?;
    let size = match size.flatten() {
        Some(size @ ..0) => return Err(vm.new_value_error(format!("Negative size value {size}"))),
        size => size.map_or(contents.position, isize::unsigned_abs),
    };
    contents.characters.truncate(size);
    Ok(size)
}

fn getvalue(file: &Py<StringIo>, vm: &VirtualMachine) -> PyResult<Wtf8Buf> {
    let characters = &open(file, vm)?.characters;
    Ok(characters.text(0..characters.len()))
}

fn close(file: &Py<StringIo>) {
    let mut contents = file.0.lock();
    (contents.characters, contents.is_closed) = (Characters::default(), true);
}

fn newlines(file: &Py<StringIo>, vm: &VirtualMachine) -> PyResult {
    let seen = LINE_ENDS.into_iter().zip(open(file, vm)?.seen);
    let mut seen: Vec<_> = seen
        .filter(|it| it.1)
        .map(|it| vm.new_pyobj(it.0))
        .collect();
    Ok(match seen.len() {
        0 | 1 => vm.new_pyobj(seen.pop()),
        _ => vm.ctx.new_tuple(seen).into(),
    })
}

fn get_state(file: &Py<StringIo>, vm: &VirtualMachine) -> PyResult<PyTupleRef> {
    let (text, newline) = (getvalue(file, vm)?, file.0.lock().newline);
    let attributes = file.as_object().dict().filter(|it| !it.is_empty());
    let attributes = attributes.map(|it| it.copy().into_ref(&vm.ctx));
    Ok(vm.new_tuple((text, newline, tell(file, vm)?, attributes)))
}

fn set_state(file: &Py<StringIo>, state: PyTupleRef, vm: &VirtualMachine) -> PyResult<()> {
    let (text, newline, position, attributes): (PyStrRef, PyObjectRef, usize, Option<PyDictRef>) =
        FuncArgs::from(state.as_slice().to_vec()).bind_for(vm, "__setstate__")?;
    let newline = newline_of(&newline, vm)?;
    let mut contents = Contents {
        position,
        newline,
        ..Contents::default()
    };
    // The text has been translated already.
    contents.characters.write(0, text.as_wtf8(), vm)?;
    contents.note_line_ends(text.as_bytes());
    *open(file, vm)? = contents;
    match file.as_object().dict().zip(attributes) {
        Some((own, given)) => own.merge_object(given.into(), vm),
        None => Ok(()),
    }
}

impl Contents {
    fn write(&mut self, text: &Wtf8, vm: &VirtualMachine) -> PyResult<()> {
        self.note_line_ends(text.as_bytes());
        let replace = |text: &Wtf8, old: &str, new: &str| text.replace(old.as_ref(), new.as_ref());
        let translated = match self.newline {
            _ if text.is_empty() => return Ok(()),
            None => Some(replace(&replace(text, "\r\n", "\n"), "\r", "\n")),
            Some("" | "\n") => None,
            Some(newline) => Some(replace(text, "\n", newline)),
        };
        let text = translated.as_deref().unwrap_or(text);
        self.position = self.characters.write(self.position, text, vm)?;
        Ok(())
    }

    fn note_line_ends(&mut self, text: &[u8]) {
        if self.newline.is_none_or(str::is_empty) {
            for at in memchr::memchr2_iter(b'\r', b'\n', text) {
                let is_pair = text[at..].starts_with(b"\r\n") || text[..=at].ends_with(b"\r\n");
                self.seen[if is_pair {
                    2
                } else {
                    usize::from(text[at] == b'\n')
                }] = true;
            }
        }
    }

    /// Where a read of `size` characters would end.
    fn reach(&self, size: OptionalOption<isize>) -> usize {
        let size = size.flatten().and_then(|size| usize::try_from(size).ok());
        let end = self.position.saturating_add(size.unwrap_or(usize::MAX));
        end.min(self.characters.len()).max(self.position)
    }

    fn line_end(&self, limit: usize) -> Option<usize> {
        let find = |from, wanted| self.characters.find(from..limit, wanted);
        let is_pair = |at| self.characters.is_at(at, b'\r') && self.characters.is_at(at + 1, b'\n');
        match self.newline {
            None | Some("\n") => Some(find(self.position, *b"\n\n")? + 1),
            Some("\r") => Some(find(self.position, *b"\r\r")? + 1),
            Some("") => find(self.position, *b"\r\n").map(|at| at + 1 + usize::from(is_pair(at))),
            Some(_) => Some((self.position..limit).find(|&at| is_pair(at))? + 2),
        }
    }

    fn read_to(&mut self, end: usize) -> Wtf8Buf {
        let start = std::mem::replace(&mut self.position, end);
        self.characters.text(start..end)
    }
}
