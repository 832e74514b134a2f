//! A snippet's values on their way to the caller. None of them is trusted.

use std::time::{Duration, Instant};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFrozenSet, PyInt, PyList, PySet, PyTuple};
use snipbox::{Integer, Value};

use super::{helper, signed};

/// Keys that were chosen to collide make CPython's tables quadratic. So filling tables may take
/// this long, and a hundred times what an ordinary key needs.
const HASHING_TIME: Duration = Duration::from_secs(2);
const TIME_FOR_A_KEY: Duration = Duration::from_micros(10);

/// How many keys go in between two looks at the clock.
const STRIDE: usize = 32;

type Object<'py> = Bound<'py, PyAny>;

pub struct Leaving<'py> {
    py: Python<'py>,
    hashing_time: Duration,
}

impl<'py> Leaving<'py> {
    pub fn new(py: Python<'py>) -> Self {
        let hashing_time = HASHING_TIME;
        Self { py, hashing_time }
    }

    pub fn value(&mut self, value: &Value) -> PyResult<Object<'py>> {
        self.convert(value, false)
    }

    pub fn arguments(
        &mut self,
        args: &[Value],
        kwargs: &[(String, Value)],
    ) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyDict>)> {
        let keywords = PyDict::new(self.py);
        for (name, value) in kwargs {
            keywords.set_item(name, self.value(value)?)?;
        }
        Ok((PyTuple::new(self.py, self.all(args, false)?)?, keywords))
    }

    /// Even a list or a dict can be a key, if the snippet gave its subclass a `__hash__`.
    fn convert(&mut self, value: &Value, is_key: bool) -> PyResult<Object<'py>> {
        let py = self.py;
        match value {
            Value::None => Ok(py.None().into_bound(py)),
            Value::Bool(flag) => flag.into_bound_py_any(py),
            Value::Int(int) => self.integer(int),
            Value::Float(number) => number.into_bound_py_any(py),
            Value::Str(text) => text.into_bound_py_any(py),
            Value::Bytes(bytes) => Ok(PyBytes::new(py, bytes).into_any()),
            Value::List(items) if !is_key => {
                Ok(PyList::new(py, self.all(items, false)?)?.into_any())
            }
            Value::List(items) | Value::Tuple(items) => {
                Ok(PyTuple::new(py, self.all(items, is_key)?)?.into_any())
            }
            Value::Set(items) => {
                let (set, members) = (PySet::empty(py)?, self.all(items, true)?);
                match self.fill(&members, |member| set.add(member))? {
                    true if is_key => py.get_type::<PyFrozenSet>().call1((set,)),
                    true => Ok(set.into_any()),
                    false => self.other("set", "...", is_key),
                }
            }
            Value::Dict(pairs) if !is_key => {
                let pair = |(key, item): &(Value, Value)| {
                    Ok((self.convert(key, true)?, self.convert(item, false)?))
                };
                let pairs = pairs.iter().map(pair).collect::<PyResult<Vec<_>>>()?;
                let dict = PyDict::new(py);
                match self.fill(&pairs, |(key, item)| dict.set_item(key, item))? {
                    true => Ok(dict.into_any()),
                    false => self.other("dict", "...", is_key),
                }
            }
            Value::Other {
                type_name, repr, ..
            } => self.other(type_name, repr, is_key),
            _ => self.other(value.type_name(), "...", is_key),
        }
    }

    fn all(&mut self, items: &[Value], are_keys: bool) -> PyResult<Vec<Object<'py>>> {
        let convert = |item| self.convert(item, are_keys);
        items.iter().map(convert).collect()
    }

    /// Returns `false` if the time for hashing ran out.
    fn fill<T>(&mut self, entries: &[T], insert: impl Fn(&T) -> PyResult<()>) -> PyResult<bool> {
        if entries.len() <= STRIDE {
            return entries.iter().try_for_each(insert).map(|()| true);
        }
        for stride in entries.chunks(STRIDE) {
            let began = Instant::now();
            stride.iter().try_for_each(&insert)?;
            let allowed = self.hashing_time + TIME_FOR_A_KEY * STRIDE as u32;
            self.hashing_time = allowed.saturating_sub(began.elapsed());
            if self.hashing_time.is_zero() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn integer(&self, int: &Integer) -> PyResult<Object<'py>> {
        if let Some(small) = int.to_i64() {
            return small.into_bound_py_any(self.py);
        }
        let arguments = (PyBytes::new(self.py, &int.to_signed_bytes()), "little");
        let int_type = self.py.get_type::<PyInt>();
        int_type.call_method("from_bytes", arguments, Some(&signed(self.py)?))
    }

    fn other(&self, type_name: &str, repr: &str, is_key: bool) -> PyResult<Object<'py>> {
        helper(self.py, "rebuild")?.call1((type_name, repr, is_key))
    }
}
