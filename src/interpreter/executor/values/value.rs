//! What a register holds: a Python object, or an unboxed form that gets an object only when needed.

use std::mem;

use num_traits::ToPrimitive;
use rustpython_vm::builtins::{
    PyBaseExceptionRef, PyCode, PyDictRef, PyFloat, PyInt, PyListRef, PyStr, PyStrRef, PyTupleRef,
    PyType,
};
use rustpython_vm::function::PyMethodDef;
use rustpython_vm::{AsObject, Context, Py, PyObject, PyObjectRef, PyPayload, PyRef};

use super::known_builtin::KnownBuiltin;
use super::string_builder::StringBuilder;
use crate::interpreter::executor::classes::CacheSafe;
use crate::interpreter::executor::restricted_vm::{Downcast, RestrictedVm};

/// Every payload is one word and none is an `f64`, so a value is passed in two CPU registers.
///
/// `Builtin`, `Native`, `Retained`, `RetainedMethod` and `Method` exist only between the load of a
/// callee and its call.
#[derive(Default)]
pub enum Value {
    /// An empty register, or a variable with no value.
    #[default]
    Unbound,
    None,
    False,
    True,
    Int(i64),
    Float(FloatBits),
    /// A builtin function or method that may have a fast path.
    Builtin(KnownBuiltin),
    /// A native method, not bound to its receiver.
    Native(&'static PyMethodDef),
    /// A function, by its index in `RetainedFunctions`.
    Retained(usize),
    /// The same, to be called with a receiver.
    RetainedMethod(usize),
    /// Never `None` or a bool. It may be a number whose identity must be kept.
    Object(PyObjectRef),
    /// A Python function, not bound to its receiver.
    Method(PyObjectRef),
    /// A `str` that `+=` is growing.
    Builder(Box<StringBuilder>),
    Cursor(Box<Cursor>),
}

/// An `f64` as an integer, so that it travels in the same CPU register as any other payload.
#[derive(Clone, Copy)]
pub struct FloatBits(u64);

impl FloatBits {
    #[inline(always)]
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

/// An iterator that no Python code can see, and that therefore needs no object.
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
    /// The characters of an ASCII string.
    Ascii {
        text: PyStrRef,
        next: usize,
    },
    Dict {
        dict: PyDictRef,
        view: View,
        next: usize,
        /// The dict's size at the start, to detect a change during the loop.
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
    /// A translated generator with no Python object.
    Generator(GeneratorState),
    /// A translated generator that has a Python object: see `run/generator_wrappers.rs`.
    Wrapped {
        wrapper: PyObjectRef,
        holder: PyObjectRef,
    },
    /// Any other iterator, which RustPython steps.
    Object {
        iterator: PyObjectRef,
        cache_safe: Option<CacheSafe>,
    },
}

/// Which part of a dict's entries a cursor gives.
#[derive(Clone, Copy)]
pub enum View {
    Keys,
    Values,
    Items,
}

/// A translated generator between two of its steps.
pub struct GeneratorState {
    pub code: PyRef<PyCode>,
    /// Its registers. Empty once it has finished.
    pub slots: Box<[Value]>,
    /// The operation at which it is suspended: zero until it has started.
    pub position: u32,
    /// The exception that it was handling when it yielded.
    pub handling: Option<PyBaseExceptionRef>,
    /// An item that a builtin's fast path took and could not use. The next step gives it again.
    pub returned_item: Option<PyObjectRef>,
}

impl Value {
    #[inline(always)]
    pub fn bool(is_true: bool) -> Self {
        if is_true { Self::True } else { Self::False }
    }

    #[inline(always)]
    pub fn float(number: f64) -> Self {
        Self::Float(FloatBits(number.to_bits()))
    }

    /// Keeps a number's identity. Only values that have one object anyway are unboxed.
    #[inline]
    pub fn from_object(object: PyObjectRef, vm: RestrictedVm<'_>) -> Self {
        match Self::singleton(&object, vm) {
            Some(value) => value,
            None => Self::Object(object),
        }
    }

    /// Like [`Self::from_object`], for a borrowed object.
    #[inline]
    pub fn of(object: &PyObject, vm: RestrictedVm<'_>) -> Self {
        Self::singleton(object, vm).unwrap_or_else(|| Self::Object(object.to_owned()))
    }

    /// Unboxes a number too. For a use where its identity cannot matter.
    #[inline]
    pub fn unboxed(object: &PyObject, vm: RestrictedVm<'_>) -> Self {
        Self::number(object, vm).unwrap_or_else(|| Self::of(object, vm))
    }

    /// Like [`Self::unboxed`], for an owned object.
    #[inline]
    pub fn unbox(object: PyObjectRef, vm: RestrictedVm<'_>) -> Self {
        Self::number(&object, vm).unwrap_or_else(|| Self::from_object(object, vm))
    }

    /// A NaN stays boxed: it equals nothing, so only its identity finds it in a list.
    #[inline(always)]
    pub fn number(object: &PyObject, vm: RestrictedVm<'_>) -> Option<Self> {
        match object.exact::<PyFloat>(vm) {
            Some(float) => (!float.to_f64().is_nan()).then(|| Self::float(float.to_f64())),
            None => small_int(object, vm).map(Self::Int),
        }
    }

    /// `None`, a bool, or one of the small ints that RustPython preallocates.
    #[inline(always)]
    fn singleton(object: &PyObject, vm: RestrictedVm<'_>) -> Option<Self> {
        if !object.is_immortal() {
            None
        } else if object.class().is(vm.ctx().types.int_type) {
            small_int(object, vm)
                .filter(|int| is_cached(*int))
                .map(Self::Int)
        } else if object.class().is(vm.ctx().types.bool_type) {
            Some(Self::bool(object.is(&vm.ctx().true_value)))
        } else {
            object.is(&vm.ctx().none).then_some(Self::None)
        }
    }

    #[inline]
    pub fn into_object(self, vm: RestrictedVm<'_>) -> PyObjectRef {
        match self {
            Self::Object(object) | Self::Method(object) => object,
            other => other.to_object(vm),
        }
    }

    /// An unboxed number gets a new object each time. Use [`Self::box_in_place`] for a variable.
    pub fn to_object(&self, vm: RestrictedVm<'_>) -> PyObjectRef {
        match self {
            Self::Int(int) => vm.ctx().new_int(*int).into(),
            Self::Float(float) => vm.ctx().new_float(float.get()).into(),
            Self::True => vm.ctx().true_value.clone().into(),
            Self::False => vm.ctx().false_value.clone().into(),
            Self::Object(object) | Self::Method(object) => object.clone(),
            Self::Builder(text) => text.finish(vm).into(),
            Self::None => vm.ctx().none(),
            Self::Unbound
            | Self::Builtin(_)
            | Self::Native(_)
            | Self::Retained(_)
            | Self::RetainedMethod(_)
            | Self::Cursor(_) => {
                unreachable!("only a call or a loop reads this register")
            }
        }
    }

    /// Gives the value an object and keeps it, so that later reads see the same one.
    #[inline]
    pub fn box_in_place(&mut self, vm: RestrictedVm<'_>) -> PyObjectRef {
        match self {
            Self::Object(object) => object.clone(),
            Self::Int(int) if is_cached(*int) => vm.ctx().new_int(*int).into(),
            Self::Int(_) | Self::Float(_) | Self::Builder(_) => {
                let object = self.to_object(vm);
                self.replace(Self::Object(object.clone()));
                object
            }
            _ => self.to_object(vm),
        }
    }

    /// A second reference to the value. Two copies of an unboxed number would later get two
    /// objects, so it is boxed first if the snippet could notice that.
    #[inline(always)]
    pub fn share(&mut self, keeps_identity: bool, vm: RestrictedVm<'_>) -> Self {
        match self {
            Self::Object(object) => Self::Object(object.clone()),
            Self::Int(int) if !keeps_identity => Self::Int(*int),
            Self::Float(float) if !keeps_identity && !float.get().is_nan() => Self::Float(*float),
            Self::Builder(_) if !keeps_identity => self.copy(),
            _ => self.share_boxed(vm),
        }
    }

    fn share_boxed(&mut self, vm: RestrictedVm<'_>) -> Self {
        match self {
            Self::Int(int) if is_cached(*int) => Self::Int(*int),
            Self::Int(_) | Self::Float(_) | Self::Builder(_) => Self::Object(self.box_in_place(vm)),
            _ => self.copy(),
        }
    }

    /// A second reference, without regard to a number's identity. A cursor cannot be copied.
    #[inline]
    pub fn copy(&self) -> Self {
        match self {
            Self::Unbound | Self::Cursor(_) => Self::Unbound,
            Self::None => Self::None,
            Self::False => Self::False,
            Self::True => Self::True,
            Self::Int(int) => Self::Int(*int),
            Self::Float(float) => Self::Float(*float),
            Self::Builtin(builtin) => Self::Builtin(*builtin),
            Self::Native(method) => Self::Native(method),
            Self::Retained(index) => Self::Retained(*index),
            Self::RetainedMethod(index) => Self::RetainedMethod(*index),
            Self::Object(object) => Self::Object(object.clone()),
            Self::Method(function) => Self::Method(function.clone()),
            Self::Builder(text) => Self::Builder(text.clone()),
        }
    }

    /// Assigns, and skips the call to `drop` when the old value owns nothing.
    #[inline(always)]
    pub fn replace(&mut self, new: Self) {
        mem::replace(self, new).discard();
    }

    /// Drops the value, with no call when it owns nothing.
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
            Self::Object(_) | Self::Method(_) | Self::Builder(_) | Self::Cursor(_)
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
    pub fn exact<T: PyPayload>(&self, vm: RestrictedVm<'_>) -> Option<&Py<T>> {
        self.object()?.exact(vm)
    }

    /// An exact `int` that fits in 64 bits. A bool is not one.
    #[inline(always)]
    pub fn int(&self, vm: RestrictedVm<'_>) -> Option<i64> {
        match self {
            Self::Int(int) => Some(*int),
            _ => small_int(self.object()?, vm),
        }
    }

    pub fn class<'a>(&'a self, vm: RestrictedVm<'_>) -> Option<&'a Py<PyType>> {
        let types = &vm.ctx().types;
        Some(match self {
            Self::Object(object) => object.class(),
            Self::None => types.none_type,
            Self::False | Self::True => types.bool_type,
            Self::Int(_) => types.int_type,
            Self::Float(_) => types.float_type,
            Self::Builder(_) => types.str_type,
            _ => return None,
        })
    }

    /// Whether freeing it late would go unnoticed: it runs no code, and holds little memory.
    pub fn is_trivial_to_drop(&self, vm: RestrictedVm<'_>) -> bool {
        const SHORT: usize = 256;
        let is_short = |text: &Py<PyStr>| text.as_bytes().len() < SHORT;
        !self.owns_something()
            || self.int(vm).is_some()
            || self.exact::<PyFloat>(vm).is_some()
            || self.exact(vm).is_some_and(is_short)
    }

    /// Visits each reference that it owns, for the cycle collector.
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
            Self::Wrapped { wrapper, holder } => {
                visit(wrapper);
                visit(holder);
            }
            Self::Object { iterator, .. } => visit(iterator),
        }
    }
}

impl GeneratorState {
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
pub fn small_int(object: &PyObject, vm: RestrictedVm<'_>) -> Option<i64> {
    let int = object.exact::<PyInt>(vm)?.as_bigint();
    // `to_u64` is several times faster than `to_i64`.
    match int.to_u64() {
        Some(int) => int.try_into().ok(),
        None => int.to_i64(),
    }
}

/// Whether RustPython has a single preallocated object for this int.
#[inline(always)]
fn is_cached(int: i64) -> bool {
    let cached = Context::INT_CACHE_POOL_RANGE;
    (i64::from(*cached.start())..=i64::from(*cached.end())).contains(&int)
}
