//! `functools.lru_cache`. RustPython's scans a dict's tombstones to find the oldest entry.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustpython_vm::builtins::{PyBoundMethod, PyTypeRef, object_generic_set_dict, object_get_dict};
use rustpython_vm::common::lock::PyMutex;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::types::PyTypeFlags;
use rustpython_vm::{
    AsObject, Py, PyObject, PyObjectRef, PyPayload, PyRef, PyResult, VirtualMachine,
};

use super::classes::{ClassBuilder, Members, native_class};
use super::linked_map::{self, End, LinkedMap};

#[derive(Debug)]
pub struct CachedFunction {
    function: PyObjectRef,
    capacity: Option<usize>,
    is_typed: bool,
    info_class: PyObjectRef,
    /// Divides a key's positional arguments from the rest.
    divider: PyObjectRef,
    /// A separate object, since the reset expects a cache's contents two references away from the
    /// function.
    cache: PyRef<Cache>,
}

native_class!(
    CachedFunction,
    ClassBuilder::new("functools._lru_cache_wrapper", define)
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
struct Cache {
    /// In the order of use.
    results: PyMutex<LinkedMap<PyObjectRef>>,
    hits: AtomicU64,
    misses: AtomicU64,
}

native_class!(
    Cache,
    ClassBuilder::new("functools._lru_table", |_| {}),
    holds
        | it
        | it.results
            .lock()
            .entries()
            .iter()
            .flat_map(|entry| [&entry.key, &entry.value]),
    releases
        | it
        | it.results
            .get_mut()
            .clear()
            .into_iter()
            .flat_map(|entry| [entry.key, entry.value])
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
    let cache = &cached.cache;
    let size = cache.results.lock().entries().len();
    let counts = (
        cache.hits.load(Relaxed),
        cache.misses.load(Relaxed),
        cached.capacity,
        size,
    );
    cached.info_class.call(counts, vm)
}

fn clear(cached: &Py<CachedFunction>) {
    cached.cache.hits.store(0, Relaxed);
    cached.cache.misses.store(0, Relaxed);
    // Freeing an entry may call the cached function, so drop the entries after the lock is
    // released.
    let old = cached.cache.results.lock().clear();
    drop(old);
}

fn call(cached: &PyObject, arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let cached = cached.try_downcast_ref::<CachedFunction>(vm)?;
    let cache = &cached.cache;
    if cached.capacity == Some(0) {
        cache.misses.fetch_add(1, Relaxed);
        return cached.function.call(arguments, vm);
    }
    let key = cached.key(&arguments, vm);
    let hash = key.hash(vm)?;
    if let Some(index) = linked_map::find(&cache.results, &key, hash, vm)? {
        cache.hits.fetch_add(1, Relaxed);
        let mut results = cache.results.lock();
        if cached.capacity.is_some() {
            results.move_to(End::Newest, index);
        }
        return Ok(results.entries()[index].value.clone());
    }
    cache.misses.fetch_add(1, Relaxed);
    let result = cached.function.call(arguments, vm)?;
    // The function may have called itself with the same arguments.
    if linked_map::find(&cache.results, &key, hash, vm)?.is_none() {
        let mut results = cache.results.lock();
        let is_full = cached.capacity == Some(results.entries().len());
        let oldest = results.end(End::Oldest).filter(|_| is_full);
        let evicted = oldest.map(|index| results.remove(index));
        results.push(key, hash, result.clone());
        drop((results, evicted));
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
