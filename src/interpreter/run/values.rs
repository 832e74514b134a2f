//! Converts between Python objects and [`Value`].

use rustpython_vm::builtins::{
    PyBaseExceptionRef, PyByteArray, PyBytes, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PySet,
    PyStr, PyTuple,
};
use rustpython_vm::protocol::{PyIter, PyIterReturn};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::iterables::{self, Simpler};
use crate::allocator::uncounted;
use crate::config::Limit;
use crate::interpreter::library::Library;
use crate::interpreter::library::corrections::byte_queues;
use crate::interpreter::limits;
use crate::interpreter::limits::stop::{self, Halt};
use crate::interpreter::vm::ownership::is_snippet_class;
use crate::interpreter::vm::text::{self, lossy};
use crate::value::{Integer, Value};

pub fn to_python(value: &Value, vm: &VirtualMachine) -> PyResult {
    convert(value, false, vm)
}

fn convert(value: &Value, is_key: bool, vm: &VirtualMachine) -> PyResult {
    stop::checkpoint(vm)?;
    let all = |items: &[Value], is_key| -> PyResult<Vec<_>> {
        items.iter().map(|item| convert(item, is_key, vm)).collect()
    };
    Ok(match value {
        Value::None => vm.ctx.none(),
        Value::Bool(flag) => vm.ctx.new_bool(*flag).into(),
        Value::Int(Integer(number)) => vm.ctx.new_bigint(number).into(),
        Value::Float(number) => vm.ctx.new_float(*number).into(),
        Value::Str(text) => vm.ctx.new_str(text.as_str()).into(),
        Value::Bytes(bytes) => vm.ctx.new_bytes(bytes.clone()).into(),
        Value::List(items) => vm.ctx.new_list(all(items, false)?).into(),
        Value::Tuple(items) => vm.ctx.new_tuple(all(items, is_key)?).into(),
        Value::Set(items) if is_key => {
            PyFrozenSet::from_iter(vm, all(items, true)?)?.into_pyobject(vm)
        }
        Value::Set(items) => {
            let set = PySet::default().into_ref(&vm.ctx);
            all(items, true)?
                .into_iter()
                .try_for_each(|item| set.add(item, vm))?;
            set.into()
        }
        Value::Dict(pairs) => {
            let dict = vm.ctx.new_dict();
            for (key, item) in pairs {
                dict.set_item(&*convert(key, true, vm)?, convert(item, false, vm)?, vm)?;
            }
            dict.into()
        }
        Value::Record(pairs) => {
            let pair = |(key, item): &(Value, Value)| {
                Ok(vm.new_pyobj((convert(key, true, vm)?, convert(item, false, vm)?)))
            };
            let pairs = pairs.iter().map(pair).collect::<PyResult<Vec<_>>>()?;
            Library::call("_records", "record", (pairs,), vm)?
        }
        Value::NamedTuple(items, names) => {
            let names = Vec::from_iter(names.iter().map(|name| vm.new_pyobj(name.as_str())));
            Library::call("_records", "named_tuple", (all(items, is_key)?, names), vm)?
        }
        _ => {
            let type_name = value.type_name();
            let refusal = || vm.new_type_error(format!("a {type_name} cannot enter the sandbox"));
            let fields = all(&value.to_fields().ok_or_else(refusal)?, false)?;
            let arguments = (type_name.to_owned(), vm.ctx.new_list(fields));
            Library::call("_rebuild", "rebuild", arguments, vm)?
        }
    })
}

/// Copies objects out of the sandbox. The copy has a budget of its own and does not count
/// toward the run's memory, since another thread frees it.
pub struct Export {
    budget: u64,
    /// The containers that are being copied, outermost first.
    ancestors: Vec<usize>,
    /// Whether an iterator or a path is copied as a list or as text.
    pub simplifies: bool,
    /// Going past the budget raises `MemoryError`, and does not stop the run.
    is_optional: bool,
}

impl Export {
    pub fn new() -> Self {
        Self {
            budget: Value::size_budget(limits::current().max_memory),
            ancestors: Vec::new(),
            simplifies: false,
            is_optional: false,
        }
    }

    /// `None` if the copy would go past the budget.
    pub fn if_it_fits(object: &PyObject, vm: &VirtualMachine) -> PyResult<Option<Value>> {
        let mut export = Self::new();
        export.is_optional = true;
        let copy = export.value(object, vm).ok();
        stop::check(vm).map(|()| copy)
    }

    fn too_large(&self, vm: &VirtualMachine) -> PyBaseExceptionRef {
        match self.is_optional {
            true => vm.new_memory_error("the value is too large to copy"),
            false => stop::raise(Halt::Limit(Limit::MaxMemory), vm),
        }
    }

    pub fn value(&mut self, object: &PyObject, vm: &VirtualMachine) -> PyResult<Value> {
        self.spend(Value::NODE_COST, vm)?;
        if let Some(scalar) = self.scalar(object, vm)? {
            Ok(scalar)
        } else if let Some((build, parts)) = container(object, vm)? {
            self.container(object, &parts, build, vm)
        } else if let Some(value) = self.by_fields(object, vm)? {
            Ok(value)
        } else if !self.simplifies || self.ancestors.len() >= Value::MAX_DEPTH {
            self.other(object, vm)
        } else {
            match iterables::simpler(object, vm)? {
                Some(Simpler::Items(items)) => self.items(object, &items, vm),
                Some(Simpler::Path(path)) => {
                    (self.scalar(&path, vm)?).map_or_else(|| self.other(object, vm), Ok)
                }
                None => self.other(object, vm),
            }
        }
    }

    /// It takes one item at a time, so the budget ends an endless iterator.
    fn items(&mut self, object: &PyObject, items: &PyIter, vm: &VirtualMachine) -> PyResult<Value> {
        if self.ancestors.contains(&object.get_id()) {
            return self.other(object, vm);
        }
        self.ancestors.push(object.get_id());
        let mut copies = Vec::new();
        while let PyIterReturn::Return(item) = items.next(vm)? {
            let copy = self.value(&item, vm)?;
            uncounted(|| copies.push(copy));
        }
        self.ancestors.pop();
        uncounted(|| copies.shrink_to_fit());
        Ok(Value::List(copies))
    }

    fn scalar(&mut self, object: &PyObject, vm: &VirtualMachine) -> PyResult<Option<Value>> {
        Ok(Some(if vm.is_none(object) {
            Value::None
        } else if object.class().is(vm.ctx.types.bool_type) {
            Value::Bool(object.is(&vm.ctx.true_value))
        } else if let Some(int) = object.downcast_ref::<PyInt>() {
            self.spend(int.as_bigint().bits() / 8, vm)?;
            Value::Int(Integer(uncounted(|| int.as_bigint().clone())))
        } else if let Some(float) = object.downcast_ref::<PyFloat>() {
            Value::Float(float.to_f64())
        } else if let Some(string) = object.downcast_ref::<PyStr>() {
            Value::Str(self.text(string, vm)?)
        } else if let Some(bytes) = object.downcast_ref::<PyBytes>() {
            self.bytes(bytes.as_bytes(), vm)?
        } else if let Some(bytes) = object.downcast_ref::<PyByteArray>() {
            byte_queues::compact(object);
            self.bytes(&bytes.borrow_buf(), vm)?
        } else {
            return Ok(None);
        }))
    }

    /// A date, time, decimal or UUID. `None` for any other object, and for one whose fields the
    /// snippet has made invalid.
    fn by_fields(&mut self, object: &PyObject, vm: &VirtualMachine) -> PyResult<Option<Value>> {
        let Ok(Some((type_name, objects))) = fields_of(object, vm) else {
            // Reading the fields may have met a limit.
            return stop::checkpoint(vm).map(|()| None);
        };
        let budget = self.budget;
        let mut fields = uncounted(|| Vec::with_capacity(objects.len()));
        for object in &objects {
            fields.extend(self.scalar(object, vm)?);
        }
        let value = uncounted(move || Value::from_fields(type_name, &fields).ok());
        // Only the value is kept, so only the value is paid for.
        self.budget = budget;
        self.spend(value.as_ref().map_or(0, Value::contents_cost), vm)?;
        Ok(value)
    }

    fn container(
        &mut self,
        object: &PyObject,
        parts: &[PyObjectRef],
        build: Build,
        vm: &VirtualMachine,
    ) -> PyResult<Value> {
        if self.ancestors.len() >= Value::MAX_DEPTH || self.ancestors.contains(&object.get_id()) {
            return Ok(Value::Other {
                type_name: self.type_name(object, vm)?,
                repr: uncounted(|| "...".to_owned()),
            });
        }
        if parts.len() as u64 * Value::NODE_COST > self.budget {
            return Err(self.too_large(vm));
        }
        self.ancestors.push(object.get_id());
        let mut items = uncounted(|| Vec::with_capacity(parts.len()));
        for part in parts {
            items.push(self.value(part, vm)?);
        }
        self.ancestors.pop();
        Ok(uncounted(|| build(items)))
    }

    fn other(&mut self, object: &PyObject, vm: &VirtualMachine) -> PyResult<Value> {
        let type_name = self.type_name(object, vm)?;
        let repr = match object.repr(vm) {
            Ok(repr) => self.text(&repr, vm)?,
            Err(_) => self.text(&vm.ctx.new_str(format!("<{type_name} object>")), vm)?,
        };
        Ok(Value::Other { type_name, repr })
    }

    fn type_name(&mut self, object: &PyObject, vm: &VirtualMachine) -> PyResult<String> {
        let length = object.class().name().len();
        self.spend(length as u64, vm)?;
        Ok(uncounted(|| object.class().name().to_string()))
    }

    fn text(&mut self, string: &Py<PyStr>, vm: &VirtualMachine) -> PyResult<String> {
        self.spend(string.as_wtf8().len() as u64, vm)?;
        Ok(uncounted(|| lossy(string)))
    }

    fn bytes(&mut self, bytes: &[u8], vm: &VirtualMachine) -> PyResult<Value> {
        self.spend(bytes.len() as u64, vm)?;
        Ok(Value::Bytes(uncounted(|| bytes.to_vec())))
    }

    fn spend(&mut self, bytes: u64, vm: &VirtualMachine) -> PyResult<()> {
        let left = self.budget.checked_sub(bytes);
        self.budget = left.ok_or_else(|| self.too_large(vm))?;
        stop::checkpoint(vm)
    }
}

/// The type name and the fields that [`Value::from_fields`] takes, if `object` is of one of its
/// types and not of a subclass.
fn fields_of(
    object: &PyObject,
    vm: &VirtualMachine,
) -> PyResult<Option<(&'static str, Vec<PyObjectRef>)>> {
    const TYPES: [(&str, &str, &[&str]); 6] = [
        ("datetime", "date", &["year", "month", "day"]),
        (
            "datetime",
            "time",
            &["hour", "minute", "second", "microsecond", "fold"],
        ),
        (
            "datetime",
            "datetime",
            &[
                "year",
                "month",
                "day",
                "hour",
                "minute",
                "second",
                "microsecond",
                "fold",
            ],
        ),
        (
            "datetime",
            "timedelta",
            &["days", "seconds", "microseconds"],
        ),
        ("decimal", "Decimal", &[]),
        ("uuid", "UUID", &["bytes"]),
    ];
    let Some(&(_, name, attributes)) = TYPES.iter().find(|it| is_exactly(object, it.0, it.1, vm))
    else {
        return Ok(None);
    };
    let fields = attributes.iter().map(|name| object.get_attr(*name, vm));
    let mut fields = fields.collect::<PyResult<Vec<_>>>()?;
    match name {
        "Decimal" => fields.push(object.str(vm)?.into()),
        "time" | "datetime" => match zone_fields(object, vm)? {
            Some(zone) => fields.extend(zone),
            None => return Ok(None),
        },
        _ => {}
    }
    Ok(Some((name, fields)))
}

/// The offset, name and key of a time's zone. `None` if only its own code knows its rules.
fn zone_fields(time: &PyObject, vm: &VirtualMachine) -> PyResult<Option<[PyObjectRef; 3]>> {
    let (zone, none) = (time.get_attr("tzinfo", vm)?, || vm.ctx.none());
    let (name, key) = if vm.is_none(&zone) {
        return Ok(Some([none(), none(), none()]));
    } else if is_exactly(&zone, "datetime", "timezone", vm) {
        let arguments = vm.call_method(&zone, "__getinitargs__", ())?;
        let name = arguments.try_downcast_ref::<PyTuple>(vm)?.as_slice().get(1);
        (vm.unwrap_or_none(name.cloned()), none())
    } else if is_exactly(&zone, "zoneinfo", "ZoneInfo", vm)
        && let key = zone.get_attr("key", vm)?
        && !vm.is_none(&key)
    {
        (none(), key)
    } else {
        return Ok(None);
    };
    let mut offset = vm.call_method(time, "utcoffset", ())?;
    if !vm.is_none(&offset) {
        offset = vm._floordiv(&offset, &*offset.get_attr("resolution", vm)?)?;
    }
    Ok(Some([offset, name, key]))
}

/// Whether the class of `object` is the library's `module.name`. It loads no module.
fn is_exactly(object: &PyObject, module: &str, name: &str, vm: &VirtualMachine) -> bool {
    let class = object.class();
    if *class.name() != *name || is_snippet_class(class) {
        return false;
    }
    let found = class.as_object().get_attr("__module__", vm);
    found.is_ok_and(|found| text::of(&found).is_some_and(|found| found == module))
}

type Build = fn(Vec<Value>) -> Value;

/// A container's parts as they are now, and how to build a value from their copies.
fn container(
    object: &PyObject,
    vm: &VirtualMachine,
) -> PyResult<Option<(Build, Vec<PyObjectRef>)>> {
    Ok(Some(if let Some(list) = object.downcast_ref::<PyList>() {
        (Value::List, list.borrow_vec().to_vec())
    } else if let Some(tuple) = object.downcast_ref::<PyTuple>() {
        (Value::Tuple, tuple.as_slice().to_vec())
    } else if let Some(set) = object.downcast_ref::<PySet>() {
        (Value::Set, set.elements())
    } else if let Some(set) = object.downcast_ref::<PyFrozenSet>() {
        (Value::Set, set.elements())
    } else if let Some(dict) = object.downcast_ref::<PyDict>() {
        // An `OrderedDict` keeps its order beside the dict, so let `dict()` read subclasses.
        let pairs = match object.class().is(vm.ctx.types.dict_type) {
            true => dict.items_vec(),
            false => {
                let plain = vm.ctx.new_dict();
                plain.merge_object(object.to_owned(), vm)?;
                plain.items_vec()
            }
        };
        (
            pair_up,
            pairs.into_iter().flat_map(<[_; 2]>::from).collect(),
        )
    } else {
        return Ok(None);
    }))
}

fn pair_up(keys_and_values: Vec<Value>) -> Value {
    let mut parts = keys_and_values.into_iter();
    Value::Dict(std::iter::from_fn(|| Some((parts.next()?, parts.next()?))).collect())
}
