//! Undoes what a run did to the objects of the library.
//!
//! A snapshot lists every object that library modules can reach, with what each refers to. After a
//! run, a dict, list or set that differs is restored. After any other difference, the engine must
//! be replaced.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use rustpython_vm::builtins::{
    PyCode, PyDict, PyDictRef, PyFunction, PyList, PySet, PyType, PyWeak,
};
use rustpython_vm::object::Traverse;
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyRef, PyResult, VirtualMachine};

use super::barrier;
use crate::config::Limits;
use crate::interpreter::library::Library;
use crate::interpreter::vm::{descriptors, ownership, text};

/// Native types whose instances change only through a setter, which `barrier` sees.
const IMMUTABLE: &[&str] = &[
    "NoneType",
    "NotImplementedType",
    "bool",
    "bytes",
    "complex",
    "ellipsis",
    "float",
    "frozenset",
    "int",
    "range",
    "str",
    "tuple",
    "builtin_function_or_method",
    "method",
    "getset_descriptor",
    "member_descriptor",
    "method_descriptor",
    "wrapper_descriptor",
    "given_builtins",
    "mappingproxy",
    "module_handle",
    "_tuplegetter",
    "Pattern",
    "ReferenceType",
];

/// Native types whose references the collector sees in full.
const TRANSPARENT: &[&str] = &[
    "cell",
    "classmethod",
    "dict",
    "function",
    "list",
    "module",
    "object",
    "property",
    "staticmethod",
];

/// Special names that Python itself caches in a class. No slot depends on them.
const CLASS_CACHES: &[&str] = &[
    "__slotnames__",
    "__annotations_cache__",
    "__annotate_func__",
    "__doc__",
];

#[derive(Default)]
pub struct Snapshot {
    /// The first record is for the dict of all modules.
    records: Vec<Record>,
    /// The referents of every record, concatenated. `Record::referents` is a range of them.
    referents: Vec<PyObjectRef>,
    /// The record of each object, by its id.
    indices: HashMap<usize, usize>,
    /// The record of each of `referents`, or `u32::MAX`. A template finds them for all its forks.
    referent_records: OnceCell<Vec<u32>>,
    modules: HashMap<String, PyObjectRef>,
    classes: HashMap<usize, ClassRecord>,
    /// `patch_abc.py`'s function that resets the abstract classes, and its argument.
    abstract_classes: Option<(PyObjectRef, PyObjectRef)>,
}

struct Record {
    object: PyObjectRef,
    kind: Kind,
    referents: Range<usize>,
    /// How many entries just before `referents` are references of this object that the collector
    /// misses.
    hidden: usize,
    can_change: bool,
}

/// The indices of the records that are reachable from a set of modules.
#[derive(Default)]
pub struct Scope {
    changeable: Vec<usize>,
    classes: Vec<usize>,
    /// The functions wrapped by `functools.lru_cache`.
    caches: Vec<usize>,
}

struct ClassRecord {
    class: PyRef<PyType>,
    attributes: Vec<(PyObjectRef, PyObjectRef)>,
    subclasses: Vec<PyRef<PyWeak>>,
}

/// The result of a restore. Drop it with no VM entered: it holds a snippet's objects, whose
/// `__del__` must not run.
#[derive(Default)]
pub struct Restored {
    pub is_complete: bool,
    displaced: Vec<PyObjectRef>,
}

impl Snapshot {
    pub fn take(library: &Library, vm: &VirtualMachine) -> PyResult<Self> {
        let mut snapshot = Self::default();
        let mut pending: Vec<PyObjectRef> = vec![library.modules.clone().into()];
        while let Some(object) = pending.pop() {
            if !is_unchangeable(&object) && !snapshot.indices.contains_key(&object.get_id()) {
                snapshot.record(object, &mut pending, vm);
            }
        }
        let modules = library.modules.items_vec().into_iter();
        snapshot.modules = modules
            .filter_map(|(name, module)| Some((text::of(&name)?, module)))
            .collect();
        if let Some(abc) = library.modules.get_item_opt("abc", vm)? {
            let classes = snapshot
                .classes
                .values()
                .map(|record| record.class.clone().into())
                .collect();
            let registries =
                vm.call_method(&abc, "_save_registries", (vm.ctx.new_list(classes),))?;
            snapshot.abstract_classes =
                Some((abc.get_attr("_restore_registries", vm)?, registries));
        }
        Ok(snapshot)
    }

    fn record(&mut self, object: PyObjectRef, pending: &mut Vec<PyObjectRef>, vm: &VirtualMachine) {
        let (kind, first) = (Kind::of(&object, vm), self.referents.len());
        if kind == Kind::Other {
            self.referents.extend(hidden_referents(&object, vm));
        }
        let start = self.referents.len();
        kind.for_each_referent(&object, vm, &mut |referent| {
            self.referents.push(referent.to_owned())
        });
        pending.extend_from_slice(&self.referents[first..]);
        if let Some(class) = object.downcast_ref::<PyType>() {
            let record = ClassRecord {
                class: class.to_owned(),
                attributes: class.attributes().entries(),
                subclasses: class.subclasses.read().clone(),
            };
            self.classes.insert(self.records.len(), record);
        }
        let class = object.class();
        let can_change = class.heaptype_ext().is_some() || !IMMUTABLE.contains(&&*class.name());
        self.indices.insert(object.get_id(), self.records.len());
        self.records.push(Record {
            object,
            kind,
            referents: start..self.referents.len(),
            hidden: start - first,
            can_change,
        });
    }

    pub fn ids(&self) -> HashSet<usize> {
        self.indices.keys().copied().collect()
    }

    #[cfg(test)]
    pub fn objects(&self) -> impl Iterator<Item = &PyObjectRef> {
        self.records
            .iter()
            .filter(|record| record.can_change)
            .map(|record| &record.object)
    }

    pub fn scope_of(&self, modules: &BTreeSet<String>) -> Scope {
        let index_of = |object: &PyObjectRef| self.indices.get(&object.get_id()).copied();
        let roots = modules.iter().filter_map(|name| self.modules.get(name));
        let mut pending: Vec<_> = roots.filter_map(index_of).collect();
        let referent_records = self.referent_records.get_or_init(|| {
            let record = |referent| index_of(referent).map_or(u32::MAX, |index| index as u32);
            self.referents.iter().map(record).collect()
        });
        let mut is_reached = vec![false; self.records.len()];
        is_reached[0] = true;
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut is_reached[index], true) {
                let Record {
                    referents, hidden, ..
                } = &self.records[index];
                let found = referent_records[referents.start - hidden..referents.end].iter();
                let found = found.map(|index| *index as usize);
                pending.extend(found.filter(|index| is_reached.get(*index) == Some(&false)));
            }
        }
        let those = |test: fn(&Record) -> bool| {
            (0..self.records.len())
                .filter(|index| is_reached[*index] && test(&self.records[*index]))
                .collect()
        };
        Scope {
            changeable: those(|record| record.can_change),
            classes: those(|record| record.kind == Kind::Class),
            caches: those(|record| record.kind == Kind::Cache),
        }
    }

    pub fn restore(&self, scope: &Scope, vm: &VirtualMachine) -> Restored {
        let mut restored = Restored::default();
        restored.is_complete = self.restore_all(scope, &mut restored.displaced, vm) == Some(());
        restored
    }

    fn restore_all(
        &self,
        scope: &Scope,
        displaced: &mut Vec<PyObjectRef>,
        vm: &VirtualMachine,
    ) -> Option<()> {
        // Hashing a key could run a snippet's code, with no limit on it. A recursion limit of 0
        // makes that raise instead.
        vm.recursion_limit.set(0);
        for &index in &scope.changeable {
            let record = &self.records[index];
            if !self.is_unchanged(record, vm) {
                let mut displace = |referent: &PyObject| displaced.push(referent.to_owned());
                record
                    .kind
                    .for_each_referent(&record.object, vm, &mut displace);
                match self.classes.get(&index) {
                    Some(class) => class.restore_contents(vm)?,
                    None => self.restore_contents(record, vm)?,
                }
                self.is_unchanged(record, vm).then_some(())?;
            }
        }
        vm.recursion_limit
            .set(Limits::default().max_recursion as usize);
        for record in scope.classes.iter().map(|index| &self.classes[index]) {
            // A snippet's subclass could answer `issubclass` in a later run until it is collected.
            if record.class.subclasses.read().len() != record.subclasses.len() {
                *record.class.subclasses.write() = record.subclasses.clone();
            }
        }
        for cache in scope
            .caches
            .iter()
            .map(|index| &self.records[*index].object)
        {
            for table in cache.gc_get_referents() {
                displaced.extend(table.gc_get_referents());
            }
            let clear = cache.class().get_attr(vm.ctx.intern_str("cache_clear"))?;
            clear.call((cache.clone(),), vm).ok()?;
        }
        self.restore_abstract_classes(false, vm)
    }

    pub fn restore_abstract_classes(&self, is_changed: bool, vm: &VirtualMachine) -> Option<()> {
        if let Some((restore, registries)) = &self.abstract_classes {
            restore.call((registries.clone(), is_changed), vm).ok()?;
        }
        Some(())
    }

    fn is_unchanged(&self, record: &Record, vm: &VirtualMachine) -> bool {
        let mut expected = self.referents[record.referents.clone()].iter();
        let mut is_same = true;
        record
            .kind
            .for_each_referent(&record.object, vm, &mut |referent| {
                is_same &= expected.next().is_some_and(|old| old.is(referent))
            });
        is_same && expected.next().is_none()
    }

    fn restore_contents(&self, record: &Record, vm: &VirtualMachine) -> Option<()> {
        let (object, saved) = (&record.object, &self.referents[record.referents.clone()]);
        // The referents of a subclass's instance start with its class and its `__dict__`, before
        // its contents.
        let own_dict = object
            .dict()
            .filter(|dict| saved.iter().take(2).any(|old| old.is(dict)));
        let skipped =
            usize::from(object.class().heaptype_ext().is_some()) + usize::from(own_dict.is_some());
        let contents = saved.get(skipped..)?;
        if own_dict.is_none() && object.has_instance_dict() {
            object.set_dict(None).ok()?;
        }
        if let Some(list) = object.downcast_ref::<PyList>() {
            *list.borrow_vec_mut() = contents.to_vec();
        } else if let Some(set) = object.downcast_ref::<PySet>() {
            set.clear();
            contents
                .iter()
                .try_for_each(|item| set.add(item.clone(), vm))
                .ok()?;
        } else if let Some(dict) = object.downcast_ref::<PyDict>() {
            let pairs = contents
                .chunks_exact(2)
                .map(|pair| (pair[0].clone(), pair[1].clone()));
            refill(dict, pairs, vm)?;
        } else if object.downcastable::<PyFunction>() && !self.is_unchanged(record, vm) {
            // Reading a function's annotations caches them. This drops only the cache.
            object.del_attr("__annotations__", vm).ok()?;
            barrier::take_was_written();
        }
        Some(())
    }
}

impl ClassRecord {
    fn restore_contents(&self, vm: &VirtualMachine) -> Option<()> {
        let dict: PyDictRef = self.class.attributes().as_dict()?.to_owned();
        let now = dict.items_vec();
        let has = |pairs: &[(PyObjectRef, PyObjectRef)],
                   (key, value): &(PyObjectRef, PyObjectRef)| {
            pairs
                .iter()
                .any(|(other_key, other)| other_key.is(key) && other.is(value))
        };
        let added = now.iter().filter(|pair| !has(&self.attributes, pair));
        let removed = self.attributes.iter().filter(|pair| !has(&now, pair));
        for (key, _) in added.chain(removed) {
            // Give up if a special method changed, since that rewires the slots of the class and of
            // its subclasses.
            text::of(key)
                .filter(|name| !name.starts_with("__") || CLASS_CACHES.contains(&name.as_str()))?;
        }
        self.class.modified();
        refill(&dict, self.attributes.iter().cloned(), vm)
    }
}

fn refill(
    dict: &Py<PyDict>,
    mut pairs: impl Iterator<Item = (PyObjectRef, PyObjectRef)>,
    vm: &VirtualMachine,
) -> Option<()> {
    dict.clear();
    pairs
        .try_for_each(|(key, value)| dict.inner_setitem(&*key, value, vm))
        .ok()
}

/// The values of `object`'s native getters. The collector may not see them, and one may be created
/// on first use: reading it now keeps a run from creating it.
fn hidden_referents(object: &PyObject, vm: &VirtualMachine) -> Vec<PyObjectRef> {
    let types = &vm.ctx.types;
    let mut classes = object.class().iter_base_chain();
    let native = classes.find(|class| class.heaptype_ext().is_none());
    let is_opaque = |class: &&Py<PyType>| {
        let name = class.name();
        !IMMUTABLE.contains(&&*name) && !TRANSPARENT.contains(&&*name)
    };
    let Some(native) = native.filter(is_opaque) else {
        return Vec::new();
    };
    let getters = native
        .attributes()
        .entries()
        .into_iter()
        .filter(|(name, member)| {
            [types.getset_type, types.member_descriptor_type]
                .iter()
                .any(|kind| member.class().is(*kind))
                && text::of(name).is_some_and(|name| name != "__dict__")
        });
    let values = getters.filter_map(|(_, getter)| descriptors::read(&getter, object, vm).ok());
    // A value that nothing else holds was created just for this read.
    values.filter(|value| value.strong_count() > 1).collect()
}

/// Whether a snippet can change neither `object` nor anything reachable from it.
fn is_unchangeable(object: &PyObject) -> bool {
    let is_immutable =
        |class: &Py<PyType>| class.slots().flags.has_feature(PyTypeFlags::IMMUTABLETYPE);
    object.downcastable::<PyCode>() || object.downcast_ref::<PyType>().is_some_and(is_immutable)
}

/// Decides what counts as an object's referents.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Class,
    /// A function wrapped by `functools.lru_cache`.
    Cache,
    /// A function from generated text, as `dataclass` makes, whose code a snippet may replace.
    Generated,
    Other,
}

impl Kind {
    fn of(object: &PyObject, vm: &VirtualMachine) -> Self {
        if object.downcastable::<PyType>() {
            Self::Class
        } else if ownership::is_snippet_function(object, vm) {
            Self::Generated
        } else if &*object.class().name() == "_lru_cache_wrapper" {
            Self::Cache
        } else {
            Self::Other
        }
    }

    /// Visits the references that must not change: those that the collector visits, less mere
    /// caches, plus some that it misses.
    #[inline]
    fn for_each_referent(
        self,
        object: &PyObject,
        vm: &VirtualMachine,
        visit: &mut dyn FnMut(&PyObject),
    ) {
        match self {
            Self::Other => object.traverse(visit),
            Self::Generated => {
                object.traverse(visit);
                ownership::code_of(object, vm)
                    .iter()
                    .for_each(|code| visit(code));
            }
            // Leave out the cache's table, which `cache_clear` replaces. The wrapped function is
            // among its attributes.
            Self::Cache => object
                .dict()
                .iter()
                .for_each(|attributes| visit(attributes.as_object())),
            Self::Class => {
                let Some(class) = object.downcast_ref::<PyType>() else {
                    return;
                };
                visit(object.class().as_object());
                visit(class.bases.read().as_untyped().as_object());
                if let Some(names) = class.heaptype_ext() {
                    visit(names.name.read().as_object());
                    visit(names.qualname.read().as_object());
                }
                if let Some(attributes) = class.attributes().as_dict() {
                    attributes.as_object().traverse(visit);
                }
            }
        }
    }
}
