//! Tries to leave something behind in every kind of object that any allowlist can reach.

use std::collections::{BTreeSet, HashMap, HashSet};

use rustpython_vm::builtins::{PyDict, PyList, PySet, PyType};
use rustpython_vm::function::PySetterValue;
use rustpython_vm::{AsObject, PyObject, PyObjectRef, VirtualMachine};

use super::{Baseline, barrier};
use crate::allowlist::catalogue;
use crate::allowlist::names::ancestors;
use crate::interpreter::library::Library;
use crate::interpreter::limits::collector;
use crate::interpreter::run::Namespace;
use crate::interpreter::tests::{run, with_engine};
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::interpreter::vm::{descriptors, text};
use crate::interpreter::{Engine, audit};
use crate::request::Ending;

/// The objects that a snippet can reach and that are still there after its run.
pub fn lasting_objects(engine: &mut Engine) -> Vec<(PyObjectRef, String)> {
    let mut reached = Vec::new();
    engine.interpreter.enter(|vm| {
        let keep =
            |object: &PyObjectRef, path: &str| reached.push((object.clone(), path.to_owned()));
        audit::walk(&engine.library, keep, vm).unwrap();
    });
    Namespace::close();
    // Restore first, so that objects which the walk only left in a cache are dropped.
    let snapshot = &engine.baseline.snapshot;
    let modules = engine.library.modules.keys_vec();
    let all = snapshot.scope_of(&modules.iter().filter_map(|name| text::of(name)).collect());
    assert!(
        engine
            .interpreter
            .enter(|vm| snapshot.restore(&all, vm))
            .is_complete
    );
    let mut count = 0;
    while std::mem::replace(&mut count, reached.len()) != reached.len() {
        reached.retain(|(object, _)| object.strong_count() > 1);
    }
    reached
}

/// A value of each type that a setter might insist on.
fn markers(vm: &VirtualMachine) -> Vec<PyObjectRef> {
    let text: PyObjectRef = vm.ctx.new_str("left behind").into();
    let dict = vm.ctx.new_dict();
    dict.set_item("left", text.clone(), vm).unwrap();
    vec![
        vm.new_tuple((text.clone(),)).into(),
        vm.ctx.new_list(vec![text.clone()]).into(),
        text,
        dict.into(),
        vm.ctx.new_int(7777).into(),
        vm.new_function("left_behind", || ()).into(),
        vm.new_value_error("left behind").into(),
    ]
}

/// Each attribute with a native setter in the object's class, and one name that the object lacks.
fn writable_attributes(object: &PyObject) -> Vec<(String, Option<PyObjectRef>)> {
    let members = object.class().mro_collect().into_iter();
    let members = members.flat_map(|class| class.attributes().entries());
    let native_setters = members.filter(|(_, member)| {
        member.class().slots().descr_set.load().is_some() && member.class().heaptype_ext().is_none()
    });
    native_setters
        .filter_map(|(name, setter)| Some((text::of(&name)?, Some(setter))))
        .chain([("left_behind".to_owned(), None)])
        .collect()
}

/// Resets as after a run that imported only the module which `path` starts with.
fn is_restored(baseline: &mut Baseline, path: &str, vm: &VirtualMachine) -> bool {
    let library = Library::of(vm).unwrap();
    let module = ancestors(path).find(|module| catalogue::module(module).is_some());
    let used = module.map(str::to_owned).into_iter().collect();
    let scope = baseline.scopes.of(used, &baseline.snapshot, &library);
    baseline.snapshot.restore(scope, vm).is_complete
}

#[test]
fn no_attribute_that_a_run_sets_is_there_in_the_next() {
    let (kinds, writes, leaks) = with_engine(|engine| {
        let objects = lasting_objects(engine);
        // A reset restores only one engine, so an object that a second engine also reaches must
        // refuse every write.
        let shared: HashSet<usize> = with_engine(|other| {
            let objects = lasting_objects(other);
            objects.iter().map(|(object, _)| object.get_id()).collect()
        });
        let mut kinds = HashMap::new();
        for (object, path) in objects {
            let is_shared = shared.contains(&object.get_id());
            let is_native_class = object
                .downcast_ref::<PyType>()
                .map(|class| class.heaptype_ext().is_none());
            kinds
                .entry((object.class().get_id(), is_shared, is_native_class))
                .or_insert((object, path));
        }
        let (mut writes, mut leaks) = (0, BTreeSet::new());
        engine.interpreter.enter(|vm| {
            engine.baseline = Baseline::take(&engine.library, vm).unwrap();
            for (&(_, is_shared, _), (object, path)) in &kinds {
                let is_container = object.downcastable::<PyDict>()
                    || object.downcastable::<PyList>()
                    || object.downcastable::<PySet>();
                if is_shared && is_container {
                    leaks.insert(format!("{path} is shared"));
                }
                for (name, setter) in writable_attributes(object) {
                    let key = vm.ctx.intern_str(name.as_str());
                    let write = |value| match (&setter, value) {
                        (Some(setter), value) => {
                            descriptors::write(setter, object.clone(), value, vm)
                        }
                        (None, PySetterValue::Assign(value)) => object.set_attr(key, value, vm),
                        (None, PySetterValue::Delete) => object.del_attr(key, vm),
                    };
                    let read = || match &setter {
                        Some(setter) => descriptors::read(setter, object, vm).ok(),
                        None => object.get_attr(key, vm).ok(),
                    };
                    let before = read();
                    let is_taken =
                        |marker: &PyObjectRef| write(PySetterValue::Assign(marker.clone())).is_ok();
                    let Some(marker) = markers(vm).into_iter().find(is_taken) else {
                        barrier::take_was_written();
                        continue;
                    };
                    writes += 1;
                    let is_there = || {
                        read().is_some_and(|now| {
                            vm.identical_or_equal(&now, &marker).unwrap_or(false)
                        })
                    };
                    let was_written = barrier::take_was_written();
                    let cannot_reset = was_written || !is_restored(&mut engine.baseline, path, vm);
                    vm.recursion_limit.set(1000);
                    if is_there() {
                        if is_shared || !cannot_reset {
                            leaks.insert(format!("{path}.{name}"));
                        }
                        let _ = write(before.map_or(PySetterValue::Delete, PySetterValue::Assign));
                    }
                    barrier::take_was_written();
                    // Otherwise this one difference would hide every later leak.
                    if cannot_reset && !is_restored(&mut engine.baseline, path, vm) {
                        vm.recursion_limit.set(1000);
                        engine.baseline = Baseline::take(&engine.library, vm).unwrap();
                    }
                }
            }
        });
        (kinds.len(), writes, leaks)
    });
    assert_eq!(leaks, BTreeSet::new());
    assert!(
        kinds > 80 && writes > 50,
        "{writes} writes to {kinds} kinds"
    );
}

/// Each ties the list `held` into a cycle that RustPython's collector cannot see.
const FOUND_DURING_A_RUN: &[&str] = &[
    "held.append(held.append)",
    "held.append(held.__len__)",
    "held.append(list[held])",
    "table = {0: held}; table[1] = table.items()",
    "queue = deque([held]); queue.append(queue.append)",
    "table = defaultdict(None, a=held); table.default_factory = table.copy",
    "class Slotted: __slots__ = 'a',; kept = held",
];
const FOUND_ONLY_AFTER_IT: &[&str] = &[
    "table = {0: held}; table[1] = iter(table)",
    "held.append(iter(held.pop, 0))",
    "held.append(operator.itemgetter(held))",
    "held.append(operator.methodcaller('a', held))",
    "held.append(typing.TypeVar('T', default=held))",
    "held.append(int | list[held])",
    "held.append(t'{held}')",
    "data = io.BytesIO(); data.kept = held, io.TextIOWrapper(data)",
];

#[test]
fn no_kind_of_cycle_outlives_its_run() {
    let survivors = with_engine(|engine| {
        let is_left = |engine: &Engine| {
            let objects = engine.interpreter.global_state.gc.get_objects(None);
            let mut lists = objects
                .iter()
                .filter_map(|object| object.downcast_ref::<PyList>());
            lists.any(|list| {
                list.borrow_vec()
                    .first()
                    .and_then(|it| text::of(it))
                    .is_some_and(|it| it == "held")
            })
        };
        let mut survivors = Vec::new();
        for cycle in FOUND_DURING_A_RUN.iter().chain(FOUND_ONLY_AFTER_IT) {
            let imports = "import io, operator, typing\nfrom collections import *";
            let ending = run(
                engine,
                &format!("{imports}\ndef tie(held):\n    {cycle}\ntie(['held'])"),
            );
            assert!(matches!(ending, Ending::Finished(_)), "{cycle}: {ending:?}");
            collector::collect(&engine.interpreter.global_state);
            assert!(is_left(engine), "RustPython now collects {cycle}");
            if FOUND_DURING_A_RUN.contains(cycle) {
                engine.interpreter.enter(collector::collect_hidden_cycles);
            } else {
                assert!(
                    engine.reset()
                        && engine
                            .baseline
                            .free_leftovers(&engine.library, &engine.interpreter)
                );
            }
            if is_left(engine) {
                survivors.push(*cycle);
            }
        }
        survivors
    });
    assert_eq!(survivors, [""; 0]);
}
