//! What may be assumed of a class's instances, for as long as the class has not changed.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use rustpython_vm::builtins::{PyStrInterned, PyType};
use rustpython_vm::{AsObject, Py, VirtualMachine};

/// Native types whose operations read no frame and no globals, and run Python code only by calling
/// a function or a generator. A `range` is not one: its size check asks for the instruction.
const QUIET: &[&str] = &[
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

#[derive(Clone, Copy, Default)]
pub struct Traits {
    pub is_quiet: bool,
    /// Where a key is present, `[]` and `in` are a plain dict's.
    pub reads_as_dict: bool,
    pub writes_as_dict: bool,
    pub compares_by_identity: bool,
    pub is_always_true: bool,
    pub iterates_as_tuple: bool,
    /// Hashing an instance runs no Python code, and does not fail.
    pub has_native_hash: bool,
    /// `__class__` gives nothing but the class.
    pub shows_its_class: bool,
}

#[derive(Default)]
pub struct Classes {
    by_version: [Cell<(u32, Traits)>; 32],
}

/// Changes with the class or any of its bases. Zero is no version; a lookup assigns one.
#[inline(always)]
pub fn version(class: &Py<PyType>) -> u32 {
    class.tp_version_tag().load(Ordering::Acquire)
}

/// Whether `class` has the same attribute as `base` under this name.
pub fn inherits(class: &Py<PyType>, base: &Py<PyType>, name: &'static PyStrInterned) -> bool {
    let id = |class: &Py<PyType>| class.get_attr(name).map(|attribute| attribute.get_id());
    id(class) == id(base)
}

impl Classes {
    #[inline]
    pub fn traits(&self, class: &Py<PyType>, vm: &VirtualMachine) -> Traits {
        let version = version(class);
        match self.by_version[version as usize % self.by_version.len()].get() {
            (known, traits) if known == version && version != 0 => traits,
            _ => self.study(class, vm),
        }
    }

    #[cold]
    fn study(&self, class: &Py<PyType>, vm: &VirtualMachine) -> Traits {
        let (names, types) = (&vm.ctx.names, &vm.ctx.types);
        let is_like = |base: &Py<PyType>, names: &[&'static PyStrInterned]| {
            class.is_subtype(base) && names.iter().all(|name| inherits(class, base, name))
        };
        let traits = Traits {
            is_quiet: class.heaptype_ext().is_none() && QUIET.contains(&&*class.name()),
            reads_as_dict: is_like(types.dict_type, &[names.__getitem__, names.__contains__]),
            writes_as_dict: is_like(types.dict_type, &[names.__setitem__]),
            compares_by_identity: is_like(types.object_type, &[names.__eq__, names.__ne__]),
            is_always_true: is_like(types.object_type, &[names.__bool__, names.__len__]),
            iterates_as_tuple: is_like(types.tuple_type, &[names.__iter__]),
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
            ) || class.heaptype_ext().is_none() && QUIET.contains(&&*class.name()),
        };
        let version = version(class);
        self.by_version[version as usize % self.by_version.len()].set((version, traits));
        traits
    }
}
