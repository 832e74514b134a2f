//! The replacement template of `sub` and `expand`: text, with references to groups.

use rustpython_vm::builtins::{PyInt, PyListRef, PyTuple, PyTupleRef};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::compiled::Spans;
use super::subject::{Subject, piece};
use crate::interpreter::library::loader::Library;
use crate::interpreter::limits::sizes::append;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::wrappers::Original;

/// `_sre.template`, for the parts that `re` has parsed.
pub fn freeze(arguments: FuncArgs, _: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let (_, parts): (PyObjectRef, PyListRef) = arguments.bind(vm)?;
    Ok(vm.ctx.new_tuple(parts.borrow_vec().to_vec()).into())
}

/// Literal text alternating with group numbers.
pub struct Template(PyTupleRef);

impl Template {
    pub fn new(pattern: &PyObject, text: &PyObject, vm: &VirtualMachine) -> PyResult<Self> {
        let is_text = Subject(text).is_text();
        let read = |it: &[u8]| (it.contains(&b'\\'), (!is_text).then(|| it.to_vec()));
        let (has_escapes, bytes) = Subject(text).read(vm, |it| Ok(read(it.bytes)))?;
        // `re` caches parsed templates, so the text must be hashable.
        let text = bytes.map_or_else(|| text.to_owned(), |bytes| vm.new_pyobj(bytes));
        if !has_escapes {
            return Ok(Self(vm.new_tuple((text,))));
        }
        let module = Library::of(vm)?.load("re", vm)?;
        let parts = vm.call_method(&module, "_compile_template", (pattern.to_owned(), text))?;
        parts.try_downcast::<PyTuple>(vm).map(Self)
    }

    pub fn expand(
        &self,
        spans: Spans<'_>,
        subject: Subject<'_>,
        output: &mut Vec<u8>,
        vm: &VirtualMachine,
    ) -> PyResult<()> {
        for part in self.0.as_slice() {
            let Some(group) = part.downcast_ref::<PyInt>() else {
                add_text(part, subject, output, vm)?;
                continue;
            };
            if let Some(span) = spans.get(group.try_to_primitive(vm)?) {
                subject.read(vm, |text| append(output, piece(text, span), vm))?;
            }
        }
        Ok(())
    }
}

/// Appends `text` to the output. It must be a string if the subject is, and a buffer otherwise.
pub fn add_text(
    text: &PyObject,
    subject: Subject<'_>,
    output: &mut Vec<u8>,
    vm: &VirtualMachine,
) -> PyResult<()> {
    let is_buffer = text.class().slots().as_buffer.load().is_some();
    let (wanted, is_wanted) = match subject.is_text() {
        true => ("str instance", Subject(text).is_text()),
        false => ("a bytes-like object", is_buffer),
    };
    if !is_wanted {
        let (index, found) = (usize::from(!output.is_empty()), text.class().slot_name());
        return Err(vm.new_type_error(format!(
            "sequence item {index}: expected {wanted}, {found} found"
        )));
    }
    Subject(text).read(vm, |text| append(output, text.bytes, vm))
}
