//! What a register holds.

use std::mem;

use num_traits::ToPrimitive;
use rustpython_vm::builtins::{
    PyBaseExceptionRef, PyCode, PyDictRef, PyFloat, PyInt, PyListRef, PyStr, PyStrRef, PyTupleRef,
    PyType,
};
use rustpython_vm::function::PyMethodDef;
use rustpython_vm::{
    AsObject, Context, Py, PyObject, PyObjectRef, PyPayload, PyRef, VirtualMachine,
};

use super::shortcut::Shortcut;
use super::text::Text;

/// Every payload is one word and none is an `f64`, so a value travels in two machine registers.
#[derive(Default)]
pub enum Value {
    #[default]
    Unbound,
    None,
    False,
    True,
    Int(i64),
    Float(Real),
    /// A builtin that is about to be called.
    Shortcut(Shortcut),
    /// A native method that is about to be called on its receiver.
    Native(&'static PyMethodDef),
    /// A pinned function that is about to be called, without and with a receiver.
    Pinned(usize),
    PinnedMethod(usize),
    /// Never `None` or a bool. It may be a number that has an identity to keep.
    Object(PyObjectRef),
    /// A function that is about to be called on its receiver.
    Method(PyObjectRef),
    Text(Box<Text>),
    Cursor(Box<Cursor>),
}

#[derive(Clone, Copy)]
pub struct Real(u64);

impl Real {
    #[inline(always)]
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

/// An iterator that no Python code can see, and so needs no object.
pub enum Cursor {
    Range {
        next: i64,
        step: i64,
        remaining: u64,
    },
    List {
        list: PyListRef,
        next: usize,
    },
    Reversed {
        list: PyListRef,
        remaining: usize,
    },
    Tuple {
        tuple: PyTupleRef,
        next: usize,
    },
    Ascii {
        text: PyStrRef,
        next: usize,
    },
    Dict {
        dict: PyDictRef,
        view: View,
        next: usize,
        size: (usize, usize),
    },
    Enumerate {
        items: Box<Cursor>,
        count: i64,
    },
    Zip(Box<[Cursor]>),
    Map {
        function: PyObjectRef,
        items: Box<Cursor>,
    },
    Generator(Suspended),
    /// One of our generators that has an object.
    Shell {
        shell: PyObjectRef,
        core: PyObjectRef,
    },
    Foreign {
        iterator: PyObjectRef,
        is_quiet: bool,
    },
}

#[derive(Clone, Copy)]
pub enum View {
    Keys,
    Values,
    Items,
}

/// A generator between two of its steps.
pub struct Suspended {
    pub code: PyRef<PyCode>,
    /// Empty once it has finished.
    pub slots: Box<[Value]>,
    /// The operation where it stands: zero until it has started.
    pub position: u32,
    /// The exception that it was handling.
    pub handling: Option<PyBaseExceptionRef>,
    /// An item that a shortcut took, and could not use.
    pub returned_item: Option<PyObjectRef>,
}

impl Value {
    #[inline(always)]
    pub fn bool(is_true: bool) -> Self {
        if is_true { Self::True } else { Self::False }
    }

    #[inline(always)]
    pub fn float(number: f64) -> Self {
        Self::Float(Real(number.to_bits()))
    }

    #[inline]
    pub fn from_object(object: PyObjectRef, vm: &VirtualMachine) -> Self {
        match Self::singleton(&object, vm) {
            Some(value) => value,
            None => Self::Object(object),
        }
    }

    /// Keeps a number's identity.
    #[inline]
    pub fn of(object: &PyObject, vm: &VirtualMachine) -> Self {
        Self::singleton(object, vm).unwrap_or_else(|| Self::Object(object.to_owned()))
    }

    /// For a value whose identity will not matter if it is a number.
    #[inline]
    pub fn unboxed(object: &PyObject, vm: &VirtualMachine) -> Self {
        Self::number(object, vm).unwrap_or_else(|| Self::of(object, vm))
    }

    /// Like [`Self::unboxed`], for an object that is ours to keep.
    #[inline]
    pub fn unbox(object: PyObjectRef, vm: &VirtualMachine) -> Self {
        Self::number(&object, vm).unwrap_or_else(|| Self::from_object(object, vm))
    }

    /// A NaN keeps its object, by which alone it is found in a list.
    #[inline(always)]
    pub fn number(object: &PyObject, vm: &VirtualMachine) -> Option<Self> {
        match object.downcast_ref_if_exact::<PyFloat>(vm) {
            Some(float) => (!float.to_f64().is_nan()).then(|| Self::float(float.to_f64())),
            None => small_int(object, vm).map(Self::Int),
        }
    }

    #[inline(always)]
    fn singleton(object: &PyObject, vm: &VirtualMachine) -> Option<Self> {
        if !object.is_immortal() {
            None
        } else if object.class().is(vm.ctx.types.int_type) {
            small_int(object, vm)
                .filter(|int| is_cached(*int))
                .map(Self::Int)
        } else if object.class().is(vm.ctx.types.bool_type) {
            Some(Self::bool(object.is(&vm.ctx.true_value)))
        } else {
            object.is(&vm.ctx.none).then_some(Self::None)
        }
    }

    #[inline]
    pub fn into_object(self, vm: &VirtualMachine) -> PyObjectRef {
        match self {
            Self::Object(object) | Self::Method(object) => object,
            other => other.to_object(vm),
        }
    }

    /// A number gets a new object each time.
    pub fn to_object(&self, vm: &VirtualMachine) -> PyObjectRef {
        match self {
            Self::Int(int) => vm.ctx.new_int(*int).into(),
            Self::Float(float) => vm.ctx.new_float(float.get()).into(),
            Self::True => vm.ctx.true_value.clone().into(),
            Self::False => vm.ctx.false_value.clone().into(),
            Self::Object(object) | Self::Method(object) => object.clone(),
            Self::Text(text) => text.finish(vm).into(),
            Self::None => vm.ctx.none(),
            Self::Unbound
            | Self::Shortcut(_)
            | Self::Native(_)
            | Self::Pinned(_)
            | Self::PinnedMethod(_)
            | Self::Cursor(_) => {
                unreachable!("only a call or a loop reads this register")
            }
        }
    }

    /// The value as an object, which from now on is this value's identity.
    #[inline]
    pub fn settle(&mut self, vm: &VirtualMachine) -> PyObjectRef {
        match self {
            Self::Object(object) => object.clone(),
            Self::Int(int) if is_cached(*int) => vm.ctx.new_int(*int).into(),
            Self::Int(_) | Self::Float(_) | Self::Text(_) => {
                let object = self.to_object(vm);
                self.replace(Self::Object(object.clone()));
                object
            }
            _ => self.to_object(vm),
        }
    }

    /// A second reference to the value. Two copies of a number would later get two objects, so it
    /// is settled first where that could show.
    #[inline(always)]
    pub fn share(&mut self, keeps_identity: bool, vm: &VirtualMachine) -> Self {
        match self {
            Self::Object(object) => Self::Object(object.clone()),
            Self::Int(int) if !keeps_identity => Self::Int(*int),
            Self::Float(float) if !keeps_identity && !float.get().is_nan() => Self::Float(*float),
            Self::Text(_) if !keeps_identity => self.copy(),
            _ => self.share_settled(vm),
        }
    }

    fn share_settled(&mut self, vm: &VirtualMachine) -> Self {
        match self {
            Self::Int(int) if is_cached(*int) => Self::Int(*int),
            Self::Int(_) | Self::Float(_) | Self::Text(_) => Self::Object(self.settle(vm)),
            _ => self.copy(),
        }
    }

    /// A second reference, with no care for a number's identity.
    #[inline]
    pub fn copy(&self) -> Self {
        match self {
            Self::Unbound | Self::Cursor(_) => Self::Unbound,
            Self::None => Self::None,
            Self::False => Self::False,
            Self::True => Self::True,
            Self::Int(int) => Self::Int(*int),
            Self::Float(float) => Self::Float(*float),
            Self::Shortcut(shortcut) => Self::Shortcut(*shortcut),
            Self::Native(method) => Self::Native(method),
            Self::Pinned(pin) => Self::Pinned(*pin),
            Self::PinnedMethod(pin) => Self::PinnedMethod(*pin),
            Self::Object(object) => Self::Object(object.clone()),
            Self::Method(function) => Self::Method(function.clone()),
            Self::Text(text) => Self::Text(text.clone()),
        }
    }

    /// An assignment that calls no destructor for a value that has none.
    #[inline(always)]
    pub fn replace(&mut self, new: Self) {
        mem::replace(self, new).discard();
    }

    #[inline(always)]
    pub fn discard(self) {
        match self.owns_something() {
            true => self.release(),
            false => mem::forget(self),
        }
    }

    #[inline(never)]
    fn release(self) {
        match self {
            Self::Object(object) => drop(object),
            other => drop(other),
        }
    }

    #[inline(always)]
    pub fn owns_something(&self) -> bool {
        matches!(
            self,
            Self::Object(_) | Self::Method(_) | Self::Text(_) | Self::Cursor(_)
        )
    }

    #[inline(always)]
    pub fn object(&self) -> Option<&PyObject> {
        match self {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The object, if its class is `T`'s and not a subclass.
    #[inline(always)]
    pub fn exact<T: PyPayload>(&self, vm: &VirtualMachine) -> Option<&Py<T>> {
        self.object()?.downcast_ref_if_exact(vm)
    }

    /// An `int` that fits, and is no bool.
    #[inline(always)]
    pub fn int(&self, vm: &VirtualMachine) -> Option<i64> {
        match self {
            Self::Int(int) => Some(*int),
            _ => small_int(self.object()?, vm),
        }
    }

    pub fn class<'a>(&'a self, vm: &VirtualMachine) -> Option<&'a Py<PyType>> {
        let types = &vm.ctx.types;
        Some(match self {
            Self::Object(object) => object.class(),
            Self::None => types.none_type,
            Self::False | Self::True => types.bool_type,
            Self::Int(_) => types.int_type,
            Self::Float(_) => types.float_type,
            Self::Text(_) => types.str_type,
            _ => return None,
        })
    }

    /// Whether nothing could notice when it is freed.
    pub fn is_inert(&self, vm: &VirtualMachine) -> bool {
        const SHORT: usize = 256;
        let is_short = |text: &Py<PyStr>| text.as_bytes().len() < SHORT;
        !self.owns_something()
            || self.int(vm).is_some()
            || self.exact::<PyFloat>(vm).is_some()
            || self.exact(vm).is_some_and(is_short)
    }

    /// Visits each reference that it owns, for the collector.
    pub fn traverse(&self, visit: &mut dyn FnMut(&PyObject)) {
        match self {
            Self::Object(object) | Self::Method(object) => visit(object),
            Self::Cursor(cursor) => cursor.traverse(visit),
            _ => {}
        }
    }
}

impl Cursor {
    fn traverse(&self, visit: &mut dyn FnMut(&PyObject)) {
        match self {
            Self::Range { .. } | Self::Ascii { .. } => {}
            Self::List { list, .. } | Self::Reversed { list, .. } => visit(list.as_object()),
            Self::Tuple { tuple, .. } => visit(tuple.as_object()),
            Self::Dict { dict, .. } => visit(dict.as_object()),
            Self::Enumerate { items, .. } => items.traverse(visit),
            Self::Map { function, items } => {
                visit(function);
                items.traverse(visit);
            }
            Self::Zip(parts) => parts.iter().for_each(|part| part.traverse(visit)),
            Self::Generator(generator) => generator.traverse(visit),
            Self::Shell { shell, core } => {
                visit(shell);
                visit(core);
            }
            Self::Foreign { iterator, .. } => visit(iterator),
        }
    }
}

impl Suspended {
    pub fn new(code: &Py<PyCode>, slots: Box<[Value]>) -> Self {
        Self {
            code: code.to_owned(),
            slots,
            position: 0,
            handling: None,
            returned_item: None,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn traverse(&self, visit: &mut dyn FnMut(&PyObject)) {
        self.slots.iter().for_each(|slot| slot.traverse(visit));
        self.handling
            .iter()
            .for_each(|raised| visit(raised.as_object()));
        self.returned_item.iter().for_each(|item| visit(item));
    }
}

#[inline(always)]
pub fn small_int(object: &PyObject, vm: &VirtualMachine) -> Option<i64> {
    let int = object.downcast_ref_if_exact::<PyInt>(vm)?.as_bigint();
    // The first conversion takes a fraction of the second's time.
    match int.to_u64() {
        Some(int) => int.try_into().ok(),
        None => int.to_i64(),
    }
}

/// RustPython has one object for each of these.
#[inline(always)]
fn is_cached(int: i64) -> bool {
    let cached = Context::INT_CACHE_POOL_RANGE;
    (i64::from(*cached.start())..=i64::from(*cached.end())).contains(&int)
}
