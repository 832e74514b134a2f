//! Converts between Python objects and [`Value`].

use rustpython_vm::builtins::{
    PyByteArray, PyBytes, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PySet, PyStr, PyTuple,
};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use crate::allocator::uncounted;
use crate::interpreter::library::Library;
use crate::interpreter::library::corrections::byte_queues;
use crate::interpreter::limits;
use crate::interpreter::limits::stop::{self, Halt};
use crate::interpreter::vm::text::lossy;
use crate::outcome::Limit;
use crate::value::{Integer, Value};

pub fn to_python(value: &Value, vm: &VirtualMachine) -> PyResult {
    convert(value, false, vm)
}

fn convert(value: &Value, must_hash: bool, vm: &VirtualMachine) -> PyResult {
    stop::checkpoint(vm)?;
    let all = |items: &[Value], must_hash| -> PyResult<Vec<_>> {
        items
            .iter()
            .map(|item| convert(item, must_hash, vm))
            .collect()
    };
    Ok(match value {
        Value::None => vm.ctx.none(),
        Value::Bool(flag) => vm.ctx.new_bool(*flag).into(),
        Value::Int(Integer(number)) => vm.ctx.new_bigint(number).into(),
        Value::Float(number) => vm.ctx.new_float(*number).into(),
        Value::Str(text) => vm.ctx.new_str(text.as_str()).into(),
        // Only what `Value::from_fields` made gets this far.
        Value::Other { type_name, repr } => {
            Library::call("_rebuild", "rebuild", (type_name.clone(), repr.clone()), vm)?
        }
        Value::Bytes(bytes) => vm.ctx.new_bytes(bytes.clone()).into(),
        Value::List(items) => vm.ctx.new_list(all(items, false)?).into(),
        Value::Tuple(items) => vm.ctx.new_tuple(all(items, must_hash)?).into(),
        Value::Set(items) if must_hash => {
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
    })
}

/// Copies objects out of the sandbox. The copy has a budget of its own and is off the meter,
/// since another thread frees it.
pub struct Export {
    budget: u64,
    /// The containers that are being copied, outermost first.
    open: Vec<usize>,
}

impl Export {
    pub fn new() -> Self {
        Self {
            budget: Value::size_budget(limits::current().max_memory),
            open: Vec::new(),
        }
    }

    pub fn value(&mut self, object: &PyObject, vm: &VirtualMachine) -> PyResult<Value> {
        self.spend(Value::NODE_COST, vm)?;
        if vm.is_none(object) {
            Ok(Value::None)
        } else if object.class().is(vm.ctx.types.bool_type) {
            Ok(Value::Bool(object.is(&vm.ctx.true_value)))
        } else if let Some(int) = object.downcast_ref::<PyInt>() {
            self.spend(int.as_bigint().bits() / 8, vm)?;
            Ok(Value::Int(Integer(uncounted(|| int.as_bigint().clone()))))
        } else if let Some(float) = object.downcast_ref::<PyFloat>() {
            Ok(Value::Float(float.to_f64()))
        } else if let Some(string) = object.downcast_ref::<PyStr>() {
            self.text(string, vm).map(Value::Str)
        } else if let Some(bytes) = object.downcast_ref::<PyBytes>() {
            self.bytes(bytes.as_bytes(), vm)
        } else if let Some(bytes) = object.downcast_ref::<PyByteArray>() {
            byte_queues::settle(object);
            self.bytes(&bytes.borrow_buf(), vm)
        } else if let Some((build, parts)) = container(object, vm)? {
            self.container(object, &parts, build, vm)
        } else {
            self.other(object, vm)
        }
    }

    fn container(
        &mut self,
        object: &PyObject,
        parts: &[PyObjectRef],
        build: Build,
        vm: &VirtualMachine,
    ) -> PyResult<Value> {
        if self.open.len() >= Value::MAX_DEPTH || self.open.contains(&object.get_id()) {
            return Ok(Value::Other {
                type_name: self.type_name(object, vm)?,
                repr: uncounted(|| "...".to_owned()),
            });
        }
        if parts.len() as u64 * Value::NODE_COST > self.budget {
            return Err(stop::raise(Halt::Limit(Limit::MaxMemory), vm));
        }
        self.open.push(object.get_id());
        let mut items = uncounted(|| Vec::with_capacity(parts.len()));
        for part in parts {
            items.push(self.value(part, vm)?);
        }
        self.open.pop();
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
        self.budget = left.ok_or_else(|| stop::raise(Halt::Limit(Limit::MaxMemory), vm))?;
        stop::checkpoint(vm)
    }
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
