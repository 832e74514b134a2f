//! A snippet's values on their way to the caller. None of them is trusted.

use std::time::{Duration, Instant};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFrozenSet, PyInt, PyList, PySet, PyTuple};
use snipbox::{Integer, Value};

use super::{helper, signed};

/// The time that rebuilding gets, however little the run has left.
const MIN_TIME: Duration = Duration::from_millis(500);

/// Keys that were chosen to collide make CPython's tables quadratic. So filling tables may take
/// this long, and a hundred times what an ordinary key needs.
const HASHING_TIME: Duration = Duration::from_secs(2);
const TIME_FOR_A_KEY: Duration = Duration::from_micros(10);

/// How many keys are inserted between two readings of the clock.
const BATCH: usize = 32;

/// The deadline holds only after this many steps, so that a busy machine fails no small value.
const FREE_STEPS: usize = 256;

/// CPython compares an int with a `Decimal` in quadratic time, and in one call.
const LARGE_INTEGER_BYTES: usize = 512;

type Object<'py> = Bound<'py, PyAny>;
type Arguments<'py> = (Bound<'py, PyTuple>, Bound<'py, PyDict>);

/// Copying takes time in proportion to a value's size, which is bounded. A call into Python, or
/// filling a table, can take far longer: each is a step, and steps have a deadline.
pub struct FromSandbox<'py> {
    py: Python<'py>,
    deadline: Instant,
    steps: usize,
    hashing_time: Duration,
    /// `rebuild` and `Opaque` of `_values.py`, once they have been looked up.
    rebuild: Option<Object<'py>>,
    opaque: Option<Object<'py>>,
    /// How many of each have been converted so far.
    large_integers: usize,
    decimals: usize,
}

enum Stop {
    TimedOut,
    Raised(PyErr),
}

impl From<PyErr> for Stop {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}

fn unless_timed_out<T>(result: Result<T, Stop>) -> PyResult<Option<T>> {
    result.map(Some).or_else(|stop| match stop {
        Stop::TimedOut => Ok(None),
        Stop::Raised(error) => Err(error),
    })
}

impl<'py> FromSandbox<'py> {
    pub fn new(py: Python<'py>, time_left: Duration) -> Self {
        Self {
            py,
            deadline: Instant::now() + time_left.max(MIN_TIME),
            steps: 0,
            hashing_time: HASHING_TIME,
            rebuild: None,
            opaque: None,
            large_integers: 0,
            decimals: 0,
        }
    }

    /// `None` if the time ran out.
    pub fn value(&mut self, value: &Value) -> PyResult<Option<Object<'py>>> {
        unless_timed_out(self.convert(value, false))
    }

    /// `None` if the time ran out.
    pub fn arguments(
        &mut self,
        args: &[Value],
        kwargs: &[(String, Value)],
    ) -> PyResult<Option<Arguments<'py>>> {
        unless_timed_out(self.each_argument(args, kwargs, |this, value| this.convert(value, false)))
    }

    /// Like [`arguments`](Self::arguments), but one that there is no time for is an `Opaque`.
    pub fn arguments_or_opaque(
        &mut self,
        args: &[Value],
        kwargs: &[(String, Value)],
    ) -> PyResult<Arguments<'py>> {
        self.each_argument(args, kwargs, |this, value| match this.value(value)? {
            Some(object) => Ok(object),
            None => this.placeholder(value),
        })
    }

    fn each_argument<E: From<PyErr>>(
        &mut self,
        args: &[Value],
        kwargs: &[(String, Value)],
        convert: impl Fn(&mut Self, &Value) -> Result<Object<'py>, E>,
    ) -> Result<Arguments<'py>, E> {
        let keywords = PyDict::new(self.py);
        for (name, value) in kwargs {
            keywords.set_item(name, convert(self, value)?)?;
        }
        let args = args.iter().map(|value| convert(self, value));
        let args = args.collect::<Result<Vec<_>, _>>()?;
        Ok((PyTuple::new(self.py, args)?, keywords))
    }

    /// Even a list or a dict can be a key, if the snippet gave its subclass a `__hash__`.
    fn convert(&mut self, value: &Value, is_key: bool) -> Result<Object<'py>, Stop> {
        let py = self.py;
        Ok(match value {
            Value::None => py.None().into_bound(py),
            Value::Bool(flag) => flag.into_bound_py_any(py)?,
            Value::Int(int) => self.integer(int)?,
            Value::Float(number) => number.into_bound_py_any(py)?,
            Value::Str(text) => text.into_bound_py_any(py)?,
            Value::Bytes(bytes) => PyBytes::new(py, bytes).into_any(),
            Value::List(items) if !is_key => PyList::new(py, self.all(items, false)?)?.into_any(),
            Value::List(items) | Value::Tuple(items) | Value::NamedTuple(items, _) => {
                PyTuple::new(py, self.all(items, is_key)?)?.into_any()
            }
            Value::Set(items) => {
                let set = PySet::empty(py)?;
                let is_filled = match self.keys(items)? {
                    Some(members) => self.fill(&members, |member| set.add(member))?,
                    None => false,
                };
                match is_filled {
                    true if is_key => py.get_type::<PyFrozenSet>().call1((set,))?,
                    true => set.into_any(),
                    false => self.placeholder(value)?,
                }
            }
            Value::Dict(pairs) | Value::Record(pairs) if !is_key => {
                let Some(keys) = self.keys(pairs.iter().map(|pair| &pair.0))? else {
                    return Ok(self.placeholder(value)?);
                };
                let items = self.all(pairs.iter().map(|pair| &pair.1), false)?;
                let (dict, pairs) = (PyDict::new(py), Vec::from_iter(keys.iter().zip(&items)));
                match self.fill(&pairs, |(key, item)| dict.set_item(key, item))? {
                    true => dict.into_any(),
                    false => self.placeholder(value)?,
                }
            }
            Value::Other {
                type_name, repr, ..
            } => {
                self.count_steps(1)?;
                self.opaque(type_name, repr)?
            }
            _ => {
                self.count_steps(1)?;
                match value.to_fields() {
                    Some(fields) => self.by_fields(value, &fields, is_key)?,
                    None => self.placeholder(value)?,
                }
            }
        })
    }

    fn all<'v>(
        &mut self,
        items: impl IntoIterator<Item = &'v Value>,
        are_keys: bool,
    ) -> Result<Vec<Object<'py>>, Stop> {
        let convert = |item| self.convert(item, are_keys);
        items.into_iter().map(convert).collect()
    }

    /// `None` if comparing two of them could take minutes.
    fn keys<'v>(
        &mut self,
        keys: impl IntoIterator<Item = &'v Value>,
    ) -> Result<Option<Vec<Object<'py>>>, Stop> {
        let (large_integers, decimals) = (self.large_integers, self.decimals);
        let keys = self.all(keys, true)?;
        let has_both = self.large_integers > large_integers && self.decimals > decimals;
        Ok((!has_both).then_some(keys))
    }

    /// Returns `false` if the time for hashing ran out.
    fn fill<T>(
        &mut self,
        entries: &[T],
        insert: impl Fn(&T) -> PyResult<()>,
    ) -> Result<bool, Stop> {
        for batch in entries.chunks(BATCH) {
            self.count_steps(batch.len())?;
            if entries.len() <= BATCH {
                batch.iter().try_for_each(&insert)?;
                break;
            }
            let began = Instant::now();
            batch.iter().try_for_each(&insert)?;
            let allowed = self.hashing_time + TIME_FOR_A_KEY * BATCH as u32;
            self.hashing_time = allowed.saturating_sub(began.elapsed());
            if self.hashing_time.is_zero() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn count_steps(&mut self, steps: usize) -> Result<(), Stop> {
        self.steps += steps;
        match self.steps > FREE_STEPS && Instant::now() >= self.deadline {
            true => Err(Stop::TimedOut),
            false => Ok(()),
        }
    }

    fn integer(&mut self, int: &Integer) -> Result<Object<'py>, Stop> {
        if let Some(small) = int.to_i64() {
            return Ok(small.into_bound_py_any(self.py)?);
        }
        self.count_steps(1)?;
        let bytes = int.to_signed_bytes();
        self.large_integers += usize::from(bytes.len() > LARGE_INTEGER_BYTES);
        let arguments = (PyBytes::new(self.py, &bytes), "little");
        let int_type = self.py.get_type::<PyInt>();
        Ok(int_type.call_method("from_bytes", arguments, Some(&signed(self.py)?))?)
    }

    /// An `Opaque` that gives only the value's type.
    fn placeholder(&mut self, value: &Value) -> PyResult<Object<'py>> {
        self.opaque(value.type_name(), "...")
    }

    fn opaque(&mut self, type_name: &str, repr: &str) -> PyResult<Object<'py>> {
        cached(&mut self.opaque, self.py, "Opaque")?.call1((type_name, repr))
    }

    /// A date, time, decimal or UUID, or an `Opaque` if this Python cannot make it.
    fn by_fields(
        &mut self,
        value: &Value,
        fields: &[Value],
        is_key: bool,
    ) -> Result<Object<'py>, Stop> {
        self.decimals += usize::from(matches!(value, Value::Decimal(_)));
        let arguments = (value.type_name(), self.all(fields, false)?, is_key);
        let object = cached(&mut self.rebuild, self.py, "rebuild")?.call1(arguments)?;
        Ok(match object.is_none() {
            true => self.opaque(value.type_name(), &value.to_string())?,
            false => object,
        })
    }
}

fn cached<'a, 'py>(
    slot: &'a mut Option<Object<'py>>,
    py: Python<'py>,
    name: &str,
) -> PyResult<&'a Object<'py>> {
    Ok(match slot {
        Some(object) => object,
        None => slot.insert(helper(py, name)?),
    })
}
