//! Walks every object that a snippet can reach, by the attribute and item access that it has.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use rustpython_vm::builtins::{
    PyBoundMethod, PyDict, PyFrozenSet, PyList, PyMappingProxy, PyModule, PySet, PyTuple, PyType,
};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::{Forbidden, Reachability};
use crate::allowlist::guarded::GUARDED;
use crate::interpreter::library::Library;
use crate::interpreter::run::Namespace;
use crate::interpreter::vm::{ownership, text};

/// Types whose values lead only to their type, or back to the object that they are bound to. One
/// value of each is enough.
const LEAF_TYPES: &[&str] = &[
    "NoneType",
    "bool",
    "bytes",
    "complex",
    "float",
    "int",
    "str",
    "method-wrapper",
];
/// The most newly created objects to follow in a row: `x.real.real.real` may make one at every
/// step.
const MAX_FRESH_STEPS: usize = 3;
const NEARBY_STEPS: usize = 3;

struct Step {
    object: PyObjectRef,
    path: String,
    distance: Distance,
}

#[derive(Clone, Copy, Default)]
struct Distance {
    /// Steps from where the walk started.
    length: usize,
    /// How many objects in a row, up to this one, were created by the access that found them.
    fresh: usize,
}

pub struct Walk<'a> {
    pub forbidden: Forbidden,
    namespace: &'a Namespace,
    getattr: PyObjectRef,
    is_nearby_only: bool,
    queue: VecDeque<Step>,
    /// Holds each object, so that no other can take its address.
    seen: HashMap<usize, PyObjectRef>,
    seen_kinds: HashSet<usize>,
    seen_classes: HashSet<usize>,
    reach: Reachability,
    vm: &'a VirtualMachine,
}

impl<'a> Walk<'a> {
    pub fn new(
        library: &Library,
        namespace: &'a Namespace,
        vm: &'a VirtualMachine,
    ) -> PyResult<Self> {
        Ok(Self {
            forbidden: Forbidden::new(library, &namespace.views.policy, vm)?,
            namespace,
            getattr: library.native_builtins.get_item("getattr", vm)?,
            is_nearby_only: false,
            queue: VecDeque::new(),
            seen: HashMap::new(),
            seen_kinds: HashSet::new(),
            seen_classes: HashSet::new(),
            reach: Reachability::default(),
            vm,
        })
    }

    /// Limits the walk to [`NEARBY_STEPS`]. It then skips what the full walk covers, and the
    /// instances of a snippet's own classes, whose attributes would run its code.
    pub fn nearby_only(self) -> Self {
        Self {
            is_nearby_only: true,
            ..self
        }
    }

    pub fn start_at(&mut self, object: PyObjectRef, path: impl FnOnce() -> String) {
        self.reach_object(object, path, Distance::default());
    }

    pub fn finish(mut self, mut visitor: impl FnMut(&PyObjectRef, &str)) -> Reachability {
        while let Some(step) = self.queue.pop_front() {
            if !self.is_nearby_only || self.is_nearby(&step) {
                visitor(&step.object, &step.path);
                self.visit(&step);
            }
        }
        self.reach.objects = self.seen.len();
        self.reach
    }

    fn is_nearby(
        &self,
        Step {
            object, distance, ..
        }: &Step,
    ) -> bool {
        distance.length <= NEARBY_STEPS
            && !self.forbidden.is_granted(object)
            && !object.downcastable::<PyModule>()
            && !ownership::is_snippet_class(object.class())
            && (object.downcast_ref::<PyType>()).is_none_or(ownership::is_library_class)
    }

    fn reach_object(
        &mut self,
        object: PyObjectRef,
        path: impl FnOnce() -> String,
        before: Distance,
    ) {
        let fresh = if object.strong_count() == 1 {
            before.fresh + 1
        } else {
            0
        };
        if fresh > MAX_FRESH_STEPS
            || self.seen.contains_key(&object.get_id())
            || self.is_like_one_seen(&object, fresh)
        {
            return;
        }
        self.seen.insert(object.get_id(), object.clone());
        let path = path();
        match self.forbidden.describe(&object, self.vm) {
            Some(what) => self.report(&object, path, what),
            None => self.queue.push_back(Step {
                object,
                path,
                distance: Distance {
                    length: before.length + 1,
                    fresh,
                },
            }),
        }
    }

    fn is_like_one_seen(&mut self, object: &PyObject, fresh: usize) -> bool {
        let (class, types) = (object.class(), &self.vm.ctx.types);
        let kind = if object.downcastable::<PyBoundMethod>() && fresh > 0 {
            object
                .get_attr("__func__", self.vm)
                .ok()
                .map(|function| function.get_id())
        } else if class.is(types.builtin_function_or_method_type) {
            (fresh > 0).then(|| class.get_id())
        } else {
            (class.heaptype_ext().is_none() && LEAF_TYPES.contains(&&*class.name()))
                .then(|| class.get_id())
        };
        kind.is_some_and(|kind| !self.seen_kinds.insert(kind))
    }

    /// Records a finding. Everything is reachable from one, so the walk goes no further, but for
    /// listing the forbidden builtins in a module.
    fn report(&mut self, object: &PyObject, path: String, what: String) {
        self.reach.findings.push((path.clone(), what));
        let members = object
            .downcast_ref::<PyModule>()
            .map(|module| module.dict().items_vec());
        for (name, member) in members.unwrap_or_default() {
            if let (Some(name), Some(what)) = (text::of(&name), self.forbidden.builtin(&member)) {
                self.reach.findings.push((format!("{path}.{name}"), what));
            }
        }
    }

    fn visit(&mut self, step: &Step) {
        let (object, vm) = (&step.object, self.vm);
        if let Some(class) = object
            .downcast_ref::<PyType>()
            .filter(|class| !self.is_nearby_only && !self.forbidden.is_granted(class.as_object()))
        {
            self.reach.implied_types.extend(
                class
                    .fully_qualified_name(vm)
                    .ok()
                    .filter(|_| !ownership::is_snippet_class(class)),
            );
        }
        for name in self.attribute_names(object) {
            let arguments = vec![object.clone(), vm.ctx.new_str(name.as_str()).into()];
            if let Ok(value) =
                self.namespace
                    .views
                    .policy
                    .call_as_snippet(&self.getattr, arguments.into(), vm)
            {
                self.reach_object(value, || format!("{}.{name}", step.path), step.distance);
            }
        }
        for (subscript, item) in items(object, vm) {
            self.reach_object(item, || subscript.replace("{}", &step.path), step.distance);
        }
    }

    /// Every attribute name worth trying. `dir` would leave out the metaclass's attributes, and
    /// whatever `__dir__` chooses to.
    fn attribute_names(&mut self, object: &PyObject) -> BTreeSet<String> {
        let (class, vm) = (object.class(), self.vm);
        let is_first = self.seen_classes.insert(class.get_id());
        let mut classes = class.mro_collect();
        if let Some(class) = object.downcast_ref::<PyType>() {
            classes.extend(class.mro_collect());
        }
        // A native method leads only back to its object, so once for each class is enough.
        let members = classes.iter().flat_map(|it| it.attributes().entries());
        let members = members.filter(|(_, member)| is_first || !is_native_method(member, vm));
        let mut names: Vec<_> = members.map(|(name, _)| name).collect();
        names.extend(object.dict().iter().flat_map(|own| own.keys_vec()));
        let lister = class.get_attr(vm.ctx.names.__dir__);
        let is_usual = |base: &&Py<PyType>| {
            let usual = base.get_attr(vm.ctx.names.__dir__);
            lister.as_ref().map(|it| it.get_id()) == usual.map(|it| it.get_id())
        };
        let lists_more = ![vm.ctx.types.object_type, vm.ctx.types.type_type]
            .iter()
            .any(is_usual);
        if lists_more && let Ok(listed) = vm.dir(Some(object.to_owned())) {
            names.extend(listed.borrow_vec().iter().cloned());
        }
        let guarded = GUARDED.iter().filter(|_| is_first || lists_more);
        let names = names.iter().filter_map(|name| text::of(name));
        names.chain(guarded.map(|it| it.name.to_owned())).collect()
    }
}

fn is_native_method(member: &PyObject, vm: &VirtualMachine) -> bool {
    let types = &vm.ctx.types;
    member.class().is(types.wrapper_descriptor_type)
        || member.class().is(types.method_descriptor_type)
}

/// A container's contents, each with the expression that gets it. `{}` stands for the container.
fn items(object: &PyObject, vm: &VirtualMachine) -> Vec<(String, PyObjectRef)> {
    let numbered = |items: Vec<PyObjectRef>, form: &str| -> Vec<_> {
        items
            .into_iter()
            .enumerate()
            .map(|(index, item)| (format!("{form}[{index}]"), item))
            .collect()
    };
    let copy = object
        .downcast_ref::<PyMappingProxy>()
        .and_then(|proxy| proxy.payload().copy(vm).ok());
    if let Some(dict) = copy.as_deref().unwrap_or(object).downcast_ref::<PyDict>() {
        let value = |(key, value): (PyObjectRef, _)| {
            (
                format!(
                    "{{}}[{}]",
                    key.repr(vm)
                        .map(|key| text::lossy(&key))
                        .unwrap_or_default()
                ),
                value,
            )
        };
        dict.items_vec()
            .into_iter()
            .map(value)
            .chain(numbered(dict.keys_vec(), "[*{}]"))
            .collect()
    } else if let Some(list) = object.downcast_ref::<PyList>() {
        numbered(list.borrow_vec().to_vec(), "{}")
    } else if let Some(tuple) = object.downcast_ref::<PyTuple>() {
        numbered(tuple.as_slice().to_vec(), "{}")
    } else if let Some(set) = object.downcast_ref::<PySet>() {
        numbered(set.elements(), "[*{}]")
    } else if let Some(set) = object.downcast_ref::<PyFrozenSet>() {
        numbered(set.elements(), "[*{}]")
    } else {
        Vec::new()
    }
}
