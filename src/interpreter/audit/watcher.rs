//! Watches each value that enters a snippet's frames: every result, attribute, argument and
//! exception is on a frame's stack, or in its variables, before some instruction.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use rustpython_vm::builtins::{
    PyBaseException, PyCode, PyDict, PyFrozenSet, PyList, PySet, PyStrRef, PyTuple, PyType,
};
use rustpython_vm::bytecode::Instruction;
use rustpython_vm::frame::{FrameObject, FrameObjectRef};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use crate::interpreter::guards::TRAMPOLINE;
use crate::interpreter::limits::stop::{self, Halt};
use crate::interpreter::vm::engine_local::{EngineLocal, engine_local};
use crate::interpreter::vm::ownership::{is_library_code, is_mutable_class};
use crate::interpreter::vm::text;

/// The items of a longer container are seen only if the snippet takes them out.
const MAX_PARTS: usize = 300;
/// How deep to look into a value as it enters a frame, since its contents may be replaced a moment
/// later.
const DEPTH: usize = 2;

/// Where a value first entered a snippet's frame.
pub struct Place {
    program: Rc<str>,
    code: PyRef<PyCode>,
    line: i32,
    caller: Option<PyRef<PyCode>>,
}

impl Place {
    pub fn describe(&self) -> String {
        let caller = self.caller.as_ref();
        let caller = caller.map(|code| format!(", called by {}", code.qualname));
        let (program, function) = (&self.program, self.code.qualname);
        let (line, caller) = (self.line, caller.unwrap_or_default());
        format!("<{program}: a value in {function}, line {line}{caller}>")
    }
}

#[derive(Default)]
pub struct Watcher {
    program: RefCell<Rc<str>>,
    steps_left: Cell<usize>,
    /// Holds each value, so that no other can take its address.
    values: RefCell<Vec<(PyObjectRef, Rc<Place>)>>,
    ids: RefCell<HashSet<usize>>,
}

engine_local!(Watcher);

impl Watcher {
    /// Watches the program `name` until [`pause`](Self::pause), and stops it after `max_steps`
    /// trace events. The executor must be off, since it makes no frames.
    pub fn watch(&self, name: &str, max_steps: usize, vm: &VirtualMachine) {
        self.program.replace(name.into());
        self.steps_left.set(max_steps);
        vm.trace_func
            .replace(vm.new_function("trace", trace).into());
        vm.use_tracing.set(true);
    }

    pub fn pause(vm: &VirtualMachine) {
        vm.trace_func.replace(vm.ctx.none());
        vm.use_tracing.set(false);
    }

    /// Every value so far, and what each holds now.
    pub fn values(&self, vm: &VirtualMachine) -> Vec<(PyObjectRef, Rc<Place>)> {
        let seen = self.values.borrow().clone();
        for (value, place) in seen {
            for part in parts(&value) {
                self.record(part, DEPTH, &mut || place.clone(), vm);
            }
        }
        self.values.borrow().clone()
    }

    /// The first `count` values of each class.
    pub fn samples(&self, count: usize) -> Vec<(PyObjectRef, Rc<Place>)> {
        let (mut counts, mut samples) = (HashMap::new(), self.values.borrow().clone());
        samples.retain(|(value, _)| {
            let seen = counts.entry(value.class().get_id()).or_insert(0);
            *seen += 1;
            *seen <= count
        });
        samples
    }

    fn look_at(&self, frame: &Py<FrameObject>, vm: &VirtualMachine) -> PyResult<()> {
        let (code, builtins) = (frame.iframe().code(), frame.iframe().builtins());
        let mut values = frame.as_object().gc_get_referents();
        // A frame refers to its code and its builtins without the snippet having them.
        for own in [code.as_object(), builtins] {
            if let Some(index) = values.iter().position(|value| value.is(own)) {
                values.swap_remove(index);
            }
        }
        let mut place = None;
        let mut place = || {
            let new = || Place {
                program: self.program.borrow().clone(),
                code: code.to_owned(),
                line: frame.lineno(),
                caller: frame.f_back(vm).map(|caller| caller.f_code()),
            };
            place.get_or_insert_with(|| Rc::new(new())).clone()
        };
        for value in values {
            if !self.ids.borrow().contains(&value.get_id()) && !is_for_syntax(&value, code, vm)? {
                self.record(value, DEPTH, &mut place, vm);
            }
        }
        Ok(())
    }

    fn record(
        &self,
        value: PyObjectRef,
        depth: usize,
        place: &mut dyn FnMut() -> Rc<Place>,
        vm: &VirtualMachine,
    ) {
        if is_atom(&value, vm) || !self.ids.borrow_mut().insert(value.get_id()) {
            return;
        }
        self.values.borrow_mut().push((value.clone(), place()));
        if let Some(depth) = depth.checked_sub(1) {
            for part in parts(&value) {
                self.record(part, depth, place, vm);
            }
        }
    }
}

/// A function for `sys.settrace`.
fn trace(frame: FrameObjectRef, event: PyStrRef, _: PyObjectRef, vm: &VirtualMachine) -> PyResult {
    let watcher = Watcher::of(vm)?;
    match watcher.steps_left.get().checked_sub(1) {
        Some(left) => watcher.steps_left.set(left),
        None => return Err(stop::raise(Halt::Interrupted, vm)),
    }
    let code = frame.iframe().code();
    if is_library_code(code) || code.source_path().as_str() == TRAMPOLINE {
        return Ok(vm.ctx.none());
    }
    watcher.look_at(&frame, vm)?;
    if event.as_bytes() != b"call" {
        return Ok(vm.ctx.none());
    }
    let frame = frame.as_object();
    frame.set_attr("f_trace_opcodes", vm.ctx.new_bool(true), vm)?;
    frame.set_attr("f_trace_lines", vm.ctx.new_bool(false), vm)?;
    Ok(vm.trace_func.borrow().clone())
}

fn is_atom(value: &PyObject, vm: &VirtualMachine) -> bool {
    let types = &vm.ctx.types;
    let atoms = [
        types.str_type,
        types.int_type,
        types.float_type,
        types.bytes_type,
    ];
    atoms.iter().any(|atom| value.class().is(*atom))
}

/// Whether `value` is a builtin that `class`, or a call of `any` or `all`, puts on the stack, where
/// the snippet cannot take it.
fn is_for_syntax(value: &PyObject, code: &Py<PyCode>, vm: &VirtualMachine) -> PyResult<bool> {
    if !(value.class()).is(vm.ctx.types.builtin_function_or_method_type) {
        return Ok(false);
    }
    let has = |test: fn(Instruction) -> bool| code.instructions.iter().any(|unit| test(unit.op));
    let name = text::of(&*value.get_attr("__name__", vm)?);
    Ok(match name.as_deref() {
        Some("__build_class__") => has(|op| matches!(op, Instruction::LoadBuildClass)),
        Some("all" | "any") => has(|op| matches!(op, Instruction::LoadCommonConstant { .. })),
        _ => false,
    })
}

/// What any snippet can take out of `value`, found without running Python.
fn parts(value: &PyObject) -> Vec<PyObjectRef> {
    let is_open = value.downcastable::<PyBaseException>()
        || value.downcastable::<PyDict>()
        || value.downcastable::<PyFrozenSet>()
        || value.downcastable::<PyList>()
        || value.downcastable::<PySet>()
        || value.downcastable::<PyTuple>();
    let mut parts = match value.downcast_ref::<PyType>() {
        Some(class) if is_mutable_class(value) => {
            let members = class.attributes().entries().into_iter();
            members.map(|(_, member)| member).collect()
        }
        _ if is_open => value.gc_get_referents(),
        _ => value.dict().map_or(Vec::new(), |own| own.values_vec()),
    };
    parts.truncate(MAX_PARTS);
    parts
}
