//! `functools.lru_cache`. RustPython's searches a dict's deleted entries for the oldest one.

use std::collections::HashMap;

use rustpython_vm::builtins::{PyBoundMethod, PyTypeRef, object_generic_set_dict, object_get_dict};
use rustpython_vm::common::hash::PyHash;
use rustpython_vm::common::lock::PyMutex;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{
    AsObject, Py, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine,
};

use super::classes::{Blueprint, Members, native_class};

#[derive(Debug)]
pub struct CachedFunction {
    function: PyObjectRef,
    capacity: Option<usize>,
    is_typed: bool,
    info_class: PyObjectRef,
    /// Divides a key's positional arguments from the rest.
    divider: PyObjectRef,
    /// An object of its own, since the reset looks for a cache's contents one step further in.
    cache: PyRef<Cache>,
}

native_class!(
    CachedFunction,
    Blueprint::new("functools._lru_cache_wrapper", define)
        .flags(&[PyTypeFlags::HAS_DICT, PyTypeFlags::HAS_WEAKREF])
        .constructor(new),
    holds
        | it
        | [
            &*it.function,
            &it.info_class,
            &it.divider,
            it.cache.as_object()
        ]
);

#[derive(Debug, Default)]
struct Cache(PyMutex<Table>);

native_class!(
    Cache,
    Blueprint::new("functools._lru_table", |_| {}),
    holds
        | it
        | it.0
            .lock()
            .entries
            .iter()
            .flat_map(|entry| [&entry.key, &entry.result])
);

fn define(class: Members) {
    class.slots().call.store(Some(call));
    class
        .slots()
        .descr_get
        .store(Some(|function, owner, _, vm| {
            Ok(match owner.filter(|owner| !vm.is_none(owner)) {
                Some(owner) => {
                    PyBoundMethod::new(owner.to_owned(), function.to_owned()).into_pyobject(vm)
                }
                None => function.to_owned(),
            })
        }));
    class.accessor("__dict__", |it| {
        it.with_get(object_get_dict)
            .with_set(object_generic_set_dict)
    });
    class.method("cache_info", info);
    class.method("cache_clear", clear);
    class.method("__reduce__", |it: PyObjectRef, vm: &VirtualMachine| {
        it.get_attr("__qualname__", vm)
    });
    class.never_copied();
    class.generic();
}

fn new(class: PyTypeRef, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let (function, capacity, is_typed, info_class): (PyObjectRef, Option<isize>, PyObjectRef, _) =
        arguments.bind_for(vm, "lru_cache")?;
    if !function.is_callable() {
        return Err(vm.new_type_error("the first argument must be callable"));
    }
    let cached = CachedFunction {
        function,
        capacity: capacity.map(|capacity| capacity.max(0).unsigned_abs()),
        is_typed: is_typed.try_to_bool(vm)?,
        info_class,
        divider: vm
            .ctx
            .new_base_object(vm.ctx.types.object_type.to_owned(), None),
        cache: Cache::default().into_ref(&vm.ctx),
    };
    Ok(cached.into_ref_with_type(vm, class)?.into())
}

fn info(cached: &Py<CachedFunction>, vm: &VirtualMachine) -> PyResult {
    let table = cached.cache.0.lock();
    let counts = (
        table.hits,
        table.misses,
        cached.capacity,
        table.entries.len(),
    );
    drop(table);
    cached.info_class.call(counts, vm)
}

fn clear(cached: &Py<CachedFunction>) {
    // Whatever is freed may call the function, so it goes after the lock.
    let old = std::mem::take(&mut *cached.cache.0.lock());
    drop(old);
}

fn call(cached: &PyObject, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let cached = cached.try_downcast_ref::<CachedFunction>(vm)?;
    let table = &cached.cache.0;
    if cached.capacity == Some(0) {
        table.lock().misses += 1;
        return cached.function.call(arguments, vm);
    }
    let key = cached.key(&arguments, vm);
    let hash = key.hash(vm)?;
    if let Some(index) = cached.cache.find(&key, hash, vm)? {
        let mut table = table.lock();
        table.hits += 1;
        table.make_newest(index);
        return Ok(table.entries[index].result.clone());
    }
    table.lock().misses += 1;
    let result = cached.function.call(arguments, vm)?;
    // The function may have called itself with the same arguments.
    if cached.cache.find(&key, hash, vm)?.is_none() {
        let evicted = table
            .lock()
            .insert(key, hash, result.clone(), cached.capacity);
        drop(evicted);
    }
    Ok(result)
}

impl CachedFunction {
    fn key(&self, arguments: &FuncArgs, vm: &VirtualMachine) -> PyObjectRef {
        let types = &vm.ctx.types;
        if let ([only], true) = (&arguments.args[..], arguments.kwargs.is_empty())
            && (only.class().is(types.int_type) || only.class().is(types.str_type))
        {
            return only.clone();
        }
        let mut parts = arguments.args.clone();
        if !arguments.kwargs.is_empty() {
            parts.push(self.divider.clone());
            for (name, value) in arguments.kwargs.iter() {
                parts.extend([vm.new_pyobj(name.clone()), value.clone()]);
            }
        }
        if self.is_typed {
            let values = arguments.args.iter().chain(arguments.kwargs.values());
            parts.extend(values.map(|value| value.class().to_owned().into()));
        }
        vm.ctx.new_tuple(parts).into()
    }
}

impl Cache {
    /// Comparing keys runs Python, which may change the table, so no lock is held meanwhile.
    fn find(&self, key: &PyObject, hash: PyHash, vm: &VirtualMachine) -> PyResult<Option<usize>> {
        let mut table = self.0.lock();
        let mut next = table.by_hash.get(&hash).copied();
        while let Some(index) = next {
            let candidate = table.entries[index].key.clone();
            drop(table);
            let is_equal = vm.identical_or_equal(&candidate, key)?;
            table = self.0.lock();
            let Some(entry) = table.entries.get(index).filter(|it| it.key.is(&candidate)) else {
                drop(table);
                return Ok(None);
            };
            if is_equal {
                return Ok(Some(index));
            }
            next = entry.same_hash;
        }
        Ok(None)
    }
}

#[derive(Debug, Default)]
struct Table {
    /// A ring in the order of use, where the newest is followed by the oldest.
    entries: Vec<Entry>,
    oldest: usize,
    /// The first of the entries that have a hash.
    by_hash: HashMap<PyHash, usize>,
    hits: u64,
    misses: u64,
}

#[derive(Debug)]
struct Entry {
    key: PyObjectRef,
    result: PyObjectRef,
    hash: PyHash,
    same_hash: Option<usize>,
    older: usize,
    newer: usize,
}

impl Table {
    /// Gives back the entry that made way.
    fn insert(
        &mut self,
        key: PyObjectRef,
        hash: PyHash,
        result: PyObjectRef,
        capacity: Option<usize>,
    ) -> Option<Entry> {
        let is_full = capacity == Some(self.entries.len());
        let index = if is_full {
            self.oldest
        } else {
            self.entries.len()
        };
        if is_full {
            self.forget_hash(index);
        }
        let same_hash = self.by_hash.insert(hash, index);
        let mut entry = Entry {
            key,
            result,
            hash,
            same_hash,
            older: index,
            newer: index,
        };
        if !is_full {
            self.entries.push(entry);
            self.make_newest(index);
            return None;
        }
        (entry.older, entry.newer) = (self.entries[index].older, self.entries[index].newer);
        self.oldest = entry.newer;
        Some(std::mem::replace(&mut self.entries[index], entry))
    }

    fn forget_hash(&mut self, index: usize) {
        let Entry {
            hash, same_hash, ..
        } = self.entries[index];
        let first = self.by_hash.get(&hash).copied();
        let mut chain = std::iter::successors(first, |&it| self.entries[it].same_hash);
        match (
            chain.find(|&it| self.entries[it].same_hash == Some(index)),
            same_hash,
        ) {
            (Some(before), _) => self.entries[before].same_hash = same_hash,
            (None, Some(next)) => drop(self.by_hash.insert(hash, next)),
            (None, None) => drop(self.by_hash.remove(&hash)),
        }
    }

    fn make_newest(&mut self, index: usize) {
        let Entry { older, newer, .. } = self.entries[index];
        if index == self.oldest {
            self.oldest = newer;
            return;
        }
        self.link(older, newer);
        self.link(self.entries[self.oldest].older, index);
        self.link(index, self.oldest);
    }

    fn link(&mut self, older: usize, newer: usize) {
        self.entries[older].newer = newer;
        self.entries[newer].older = older;
    }
}
