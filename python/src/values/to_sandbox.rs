//! The caller's objects on their way into a sandbox.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyByteArray, PyBytes, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PySet, PyString,
    PyTuple,
};
use snipbox::{Integer, Value};

use super::{helper, signed};

/// An enum of numpy scalars takes two steps to become a builtin. Some objects never do.
const MAX_REDUCTIONS: usize = 4;

pub struct ToSandbox {
    /// Once this is spent, containers are cut short. The crate then refuses what was copied, as
    /// past `max_memory`: so a structure with shared parts is never copied in full.
    budget: Option<u64>,
    depth_left: usize,
    /// Whether what is no builtin becomes its `repr`.
    is_for_json: bool,
}

/// `object` as the command would print it, where what JSON cannot hold is its `repr`.
pub fn for_json(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    let mut to_sandbox = ToSandbox {
        budget: Some(u64::MAX),
        // An outcome is a dict around its value.
        depth_left: Value::MAX_DEPTH + 1,
        is_for_json: true,
    };
    to_sandbox.value(object)
}

/// Those of a named tuple.
fn field_names(tuple: &Bound<'_, PyTuple>) -> Option<Vec<String>> {
    if tuple.is_exact_instance_of::<PyTuple>() {
        return None;
    }
    let names: Vec<String> = tuple.getattr("_fields").ok()?.extract().ok()?;
    (names.len() == tuple.len()).then_some(names)
}

impl ToSandbox {
    pub fn within(max_memory: u64) -> Self {
        Self {
            budget: Some(max_memory),
            depth_left: Value::MAX_DEPTH,
            is_for_json: false,
        }
    }

    /// Converts `object`. An error calls it `name`.
    pub fn named(&mut self, name: &str, object: &Bound<'_, PyAny>) -> PyResult<Value> {
        let py = object.py();
        self.value(object).map_err(|error| {
            let message = format!("{name} cannot enter the sandbox: {}", error.value(py));
            if error.is_instance_of::<PyTypeError>(py) {
                PyTypeError::new_err(message)
            } else if error.is_instance_of::<PyValueError>(py) {
                PyValueError::new_err(message)
            } else {
                error
            }
        })
    }

    fn value(&mut self, object: &Bound<'_, PyAny>) -> PyResult<Value> {
        self.spend(Value::NODE_COST);
        let mut object = object.clone();
        for _ in 0..MAX_REDUCTIONS {
            if let Some(value) = self.builtin(&object)? {
                return Ok(value);
            }
            let reducer = if self.is_for_json {
                "reduce_for_json"
            } else {
                "reduce"
            };
            let reduced = helper(object.py(), reducer)?.call1((&object,))?;
            match reduced.extract::<(Option<String>, Bound<'_, PyAny>)>()? {
                (Some(type_name), repr) if self.is_for_json => {
                    return Ok(Value::other(type_name, repr.extract()?));
                }
                (Some(type_name), fields) if type_name == "record" => {
                    return Ok(Value::Record(self.pairs(fields.cast()?)?));
                }
                (Some(type_name), fields) => return self.by_fields(&type_name, &fields),
                (None, simpler) => object = simpler,
            }
        }
        let name = object.get_type().name()?;
        Err(PyTypeError::new_err(format!(
            "the type {name} is not plain data"
        )))
    }

    /// A date, time, decimal or UUID.
    fn by_fields(&mut self, type_name: &str, fields: &Bound<'_, PyAny>) -> PyResult<Value> {
        // Fields count toward neither the depth nor the budget, but for their text.
        let mut copier = Self::within(u64::MAX);
        let fields = fields.try_iter()?.map(|field| {
            let field = copier.builtin(&field?)?;
            field.ok_or_else(|| PyTypeError::new_err(format!("this {type_name} is not plain data")))
        });
        let fields = fields.collect::<PyResult<Vec<_>>>()?;
        let texts = fields.iter().filter_map(Value::as_str);
        self.spend(texts.map(str::len).sum::<usize>() as u64);
        Value::from_fields(type_name, &fields)
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }

    fn builtin(&mut self, object: &Bound<'_, PyAny>) -> PyResult<Option<Value>> {
        Ok(Some(if object.is_none() {
            Value::None
        } else if let Ok(flag) = object.cast::<PyBool>() {
            Value::Bool(flag.is_true())
        } else if let Ok(int) = object.cast::<PyInt>() {
            Value::Int(self.integer(int)?)
        } else if let Ok(text) = object.cast::<PyString>() {
            let text = text.to_str()?;
            self.spend(text.len() as u64);
            text.into()
        } else if let Ok(float) = object.cast::<PyFloat>() {
            Value::Float(float.value())
        } else if let Ok(list) = object.cast::<PyList>() {
            Value::List(self.items(list.iter())?)
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            let items = self.items(tuple.iter())?;
            match field_names(tuple).filter(|_| !self.is_for_json) {
                Some(names) => Value::NamedTuple(items, names.into()),
                None => Value::Tuple(items),
            }
        } else if let Ok(dict) = object.cast_exact::<PyDict>() {
            Value::Dict(self.pairs(dict)?)
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            self.bytes(bytes.as_bytes().to_vec())
        } else if let Ok(bytes) = object.cast::<PyByteArray>() {
            self.bytes(bytes.to_vec())
        } else if object.is_instance_of::<PySet>() || object.is_instance_of::<PyFrozenSet>() {
            Value::Set(self.items(object.try_iter()?.collect::<PyResult<Vec<_>>>()?)?)
        } else {
            return Ok(None);
        }))
    }

    fn pairs(&mut self, dict: &Bound<'_, PyDict>) -> PyResult<Vec<(Value, Value)>> {
        // Copied first, since converting a value can run code that changes it.
        let parts: Vec<_> = dict.iter().flat_map(<[_; 2]>::from).collect();
        let mut parts = self.items(parts)?.into_iter();
        // Keep a key at which the budget ran out, so that the copy is past the limit.
        let pair = || Some((parts.next()?, parts.next().unwrap_or_default()));
        Ok(std::iter::from_fn(pair).collect())
    }

    fn items<'py>(
        &mut self,
        objects: impl IntoIterator<Item = Bound<'py, PyAny>>,
    ) -> PyResult<Vec<Value>> {
        let Some(depth_left) = self.depth_left.checked_sub(1) else {
            let depth = Value::MAX_DEPTH;
            let message = format!("it holds itself, or nests more than {depth} deep; flatten it");
            return Err(PyValueError::new_err(message));
        };
        self.depth_left = depth_left;
        let mut items = Vec::new();
        for object in objects {
            if self.budget.is_none() {
                break;
            }
            items.push(self.value(&object)?);
        }
        self.depth_left += 1;
        Ok(items)
    }

    fn integer(&mut self, int: &Bound<'_, PyInt>) -> PyResult<Integer> {
        if let Ok(small) = int.extract::<i64>() {
            return Ok(small.into());
        }
        let bits: u64 = int.call_method0("bit_length")?.extract()?;
        // Never more than the crate counts, which has room for a small one in its node.
        self.spend((bits / 8).saturating_sub(17));
        let keywords = signed(int.py())?;
        let bytes = int.call_method("to_bytes", (bits / 8 + 1, "little"), Some(&keywords))?;
        Ok(Integer::from_signed_bytes(
            bytes.cast::<PyBytes>()?.as_bytes(),
        ))
    }

    fn bytes(&mut self, bytes: Vec<u8>) -> Value {
        self.spend(bytes.len() as u64);
        Value::Bytes(bytes)
    }

    fn spend(&mut self, cost: u64) {
        self.budget = self.budget.and_then(|left| left.checked_sub(cost));
    }
}
