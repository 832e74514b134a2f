//! What may be assumed of a class's instances, cached until the class changes.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use rustpython_vm::builtins::{PyStrInterned, PyTuple, PyType};
use rustpython_vm::{AsObject, Context, Py, PyObject, PyObjectRef};

/// Native types whose operations read no frame and no globals, and run Python code only by calling
/// a function or resuming a generator. `range` is not one: its size check looks at the current
/// instruction of a real frame.
const CACHE_SAFE_TYPES: &[&str] = &[
    "Match",
    "NoneType",
    "Pattern",
    "Random",
    "array",
    "bool",
    "bytearray",
    "bytes",
    "bytes_iterator",
    "combinations",
    "complex",
    "count",
    "deque",
    "_deque_iterator",
    "defaultdict",
    "dict",
    "dict_itemiterator",
    "dict_items",
    "dict_keyiterator",
    "dict_keys",
    "dict_valueiterator",
    "dict_values",
    "float",
    "frozenset",
    "int",
    "list",
    "list_iterator",
    "list_reverseiterator",
    "permutations",
    "product",
    "range_iterator",
    "set",
    "set_iterator",
    "slice",
    "str",
    "str_ascii_iterator",
    "str_iterator",
    "tuple",
    "tuple_iterator",
];

/// Proof that an operation on some objects needs no real frame and no write-back of the globals: it
/// is native, and reaches Python code only through `hooks`. Only this file can make one.
#[derive(Clone, Copy)]
pub struct CacheSafe(());

impl CacheSafe {
    /// The proof for several objects together, if each has one.
    #[inline(always)]
    pub fn all(proofs: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        proofs.into_iter().try_fold(Self(()), |_, proof| proof)
    }
}

#[derive(Clone, Copy, Default)]
pub struct ClassInfo {
    /// The class is one of [`CACHE_SAFE_TYPES`].
    pub cache_safe: Option<CacheSafe>,
    /// For a key that is present, `[]` and `in` behave as a plain dict's do.
    pub reads_as_dict: bool,
    /// It has a plain dict's `__setitem__`.
    pub writes_as_dict: bool,
    pub compares_by_identity: bool,
    /// It has neither `__bool__` nor `__len__`.
    pub is_always_true: bool,
    pub iterates_as_tuple: bool,
    /// Hashing an instance runs no Python code, and does not fail.
    has_native_hash: bool,
    /// An instance is hashed and compared as a plain tuple is, like a named tuple.
    hashes_as_tuple: bool,
    /// `__class__` is not overridden, so `isinstance` depends on the real class alone.
    pub shows_its_class: bool,
}

#[derive(Default)]
pub struct ClassCache {
    by_version: [Cell<(u32, ClassInfo)>; 32],
}

/// RustPython changes it when the class or any base changes. Zero is no version; looking an
/// attribute up assigns one.
#[inline(always)]
pub fn version(class: &Py<PyType>) -> u32 {
    class.tp_version_tag().load(Ordering::Acquire)
}

/// Whether `class` has the same attribute as `base` under this name.
pub fn inherits(class: &Py<PyType>, base: &Py<PyType>, name: &'static PyStrInterned) -> bool {
    let id = |class: &Py<PyType>| class.get_attr(name).map(|attribute| attribute.get_id());
    id(class) == id(base)
}

impl ClassCache {
    #[inline]
    pub fn info(&self, class: &Py<PyType>, context: &Context) -> ClassInfo {
        let version = version(class);
        match self.by_version[version as usize % self.by_version.len()].get() {
            (known, info) if known == version && version != 0 => info,
            _ => self.resolve(class, context),
        }
    }

    /// The proof for using `key` in a dict or a set: its hash and `==` are native, and read no
    /// instance's dict.
    #[inline(always)]
    pub fn cache_safe_key(&self, key: &PyObject, context: &Context) -> Option<CacheSafe> {
        const MAX_TUPLE_DEPTH: u8 = 2;
        self.is_native_key(key, MAX_TUPLE_DEPTH, context)
            .then_some(CacheSafe(()))
    }

    #[inline(always)]
    fn is_native_key(&self, key: &PyObject, depth: u8, context: &Context) -> bool {
        let (class, types) = (key.class(), &context.types);
        class.is(types.int_type)
            || class.is(types.str_type)
            || self.is_other_native_key(key, depth, context)
    }

    fn is_other_native_key(&self, key: &PyObject, depth: u8, context: &Context) -> bool {
        // Only the slow path finds the remembered hash of a longer tuple.
        const MAX_ITEMS: usize = 16;
        let (class, types) = (key.class(), &context.types);
        if class.is(types.bool_type) || class.is(types.none_type) {
            return true;
        }
        if !class.is(types.tuple_type) {
            let info = self.info(class, context);
            if !info.hashes_as_tuple {
                return info.has_native_hash;
            }
        }
        let items = key.downcast_ref::<PyTuple>().map(|tuple| tuple.as_slice());
        let is_native = |item: &PyObjectRef| self.is_native_key(item, depth - 1, context);
        depth > 0
            && items.is_some_and(|items| items.len() <= MAX_ITEMS && items.iter().all(is_native))
    }

    #[cold]
    fn resolve(&self, class: &Py<PyType>, context: &Context) -> ClassInfo {
        let (names, types) = (&context.names, &context.types);
        let is_cache_safe =
            class.heaptype_ext().is_none() && CACHE_SAFE_TYPES.contains(&&*class.name());
        let is_like = |base: &Py<PyType>, names: &[&'static PyStrInterned]| {
            class.is_subtype(base) && names.iter().all(|name| inherits(class, base, name))
        };
        let info = ClassInfo {
            cache_safe: is_cache_safe.then_some(CacheSafe(())),
            reads_as_dict: is_like(types.dict_type, &[names.__getitem__, names.__contains__]),
            writes_as_dict: is_like(types.dict_type, &[names.__setitem__]),
            compares_by_identity: is_like(types.object_type, &[names.__eq__, names.__ne__]),
            is_always_true: is_like(types.object_type, &[names.__bool__, names.__len__]),
            iterates_as_tuple: is_like(types.tuple_type, &[names.__iter__]),
            hashes_as_tuple: is_like(types.tuple_type, &[names.__hash__, names.__eq__]),
            has_native_hash: [
                types.object_type,
                types.int_type,
                types.float_type,
                types.str_type,
                types.bytes_type,
                types.frozenset_type,
                types.none_type,
            ]
            .iter()
            .any(|base| is_like(base, &[names.__hash__, names.__eq__])),
            shows_its_class: is_like(
                types.object_type,
                &[names.__class__, names.__getattribute__],
            ) || is_cache_safe,
        };
        let version = version(class);
        self.by_version[version as usize % self.by_version.len()].set((version, info));
        info
    }
}
