//! Reads keyword arguments. Each error names the keyword, and what it takes.

use std::num::{NonZeroU32, NonZeroU64};
use std::time::{Duration, SystemTime};

use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBool, PyDict, PyMapping, PyString};
use snipbox::{AllowlistError, Limits};

use crate::values;

pub const COUNT: &str = "a whole number above zero";
pub const FLAG: &str = "True or False";
pub const PATH: &str = "a path";
pub const TEXT: &str = "a str";

pub struct Keyword<'py> {
    pub name: String,
    pub value: Bound<'py, PyAny>,
}

/// Those that are not `None`.
pub fn given<'py>(keywords: &Bound<'py, PyDict>) -> PyResult<Vec<Keyword<'py>>> {
    let given = keywords.iter().filter(|(_, value)| !value.is_none());
    let keyword = |(name, value): (Bound<'py, PyAny>, _)| {
        let name = name.extract()?;
        Ok(Keyword { name, value })
    };
    given.map(keyword).collect()
}

impl<'py> Keyword<'py> {
    pub fn get<T: FromPyObjectOwned<'py>>(&self, expected: &str) -> PyResult<T> {
        if self.value.is_instance_of::<PyBool>() && expected != FLAG {
            return Err(self.wrong_type(expected));
        }
        self.value.extract::<T>().map_err(|error| {
            let error: PyErr = error.into();
            match error.is_instance_of::<PyTypeError>(self.value.py()) {
                true => self.wrong_type(expected),
                false => self.wrong_value(expected),
            }
        })
    }

    pub fn bytes(&self) -> PyResult<Vec<u8>> {
        match self.value.cast::<PyString>() {
            Ok(text) => Ok(text.to_str()?.into()),
            Err(_) => Ok(self.get::<PyBackedBytes>("a str or bytes")?.to_vec()),
        }
    }

    /// The keys and values of a mapping, each named after its place in it.
    pub fn entries(&self) -> PyResult<Vec<(Self, Self)>> {
        let Ok(mapping) = self.value.cast::<PyMapping>() else {
            return Err(self.wrong_type("a dict"));
        };
        let entry = |pair: Bound<'py, PyAny>| {
            let (key, value): (Bound<'py, PyAny>, Bound<'py, PyAny>) = pair.extract()?;
            let name = format!("{}[{}]", self.name, key.repr()?);
            let value = Self { name, value };
            let name = format!("a key of {}", self.name);
            Ok((Self { name, value: key }, value))
        };
        mapping.items()?.iter().map(entry).collect()
    }

    pub fn seed(&self) -> PyResult<u64> {
        self.get("a whole number from 0 to 2**64 - 1")
    }

    pub fn moment(&self) -> PyResult<SystemTime> {
        let from_epoch = values::helper(self.value.py(), "from_epoch")?.call1((&self.value,))?;
        let (is_before, distance): (bool, Duration) = from_epoch.extract()?;
        let moment = match is_before {
            true => SystemTime::UNIX_EPOCH.checked_sub(distance),
            false => SystemTime::UNIX_EPOCH.checked_add(distance),
        };
        moment.ok_or_else(|| self.wrong_value("a time that this system's clock can show"))
    }

    /// The last resort for a keyword: if it is no limit, it is unknown.
    pub fn set_limit(&self, limits: &mut Limits) -> PyResult<()> {
        match self.name.as_str() {
            "timeout" => limits.timeout = self.duration()?,
            "cpu_time" => limits.cpu_time = Some(self.duration()?),
            "max_memory" => limits.max_memory = self.size()?,
            "max_output" => limits.max_output = self.size()?,
            "max_source" => limits.max_source = self.size()?,
            "max_written" => limits.max_written = self.size()?,
            "max_recursion" => limits.max_recursion = self.get::<NonZeroU32>(COUNT)?.get(),
            "max_host_calls" => limits.max_host_calls = Some(self.get::<NonZeroU64>(COUNT)?.get()),
            name => {
                let message = format!("got an unexpected keyword argument '{name}'");
                return Err(PyTypeError::new_err(message));
            }
        }
        Ok(())
    }

    fn duration(&self) -> PyResult<Duration> {
        const EXPECTED: &str = "seconds above zero, a timedelta or text such as '500ms'";
        if let Ok(text) = self.value.cast::<PyString>() {
            return self.parsed(Limits::parse_duration(text.to_str()?));
        }
        match self.get(EXPECTED) {
            Ok(seconds) => {
                Duration::try_from_secs_f64(seconds).map_err(|_| self.wrong_value(EXPECTED))
            }
            Err(_) => self.get(EXPECTED),
        }
    }

    fn size(&self) -> PyResult<u64> {
        match self.value.cast::<PyString>() {
            Ok(text) => self.parsed(Limits::parse_size(text.to_str()?)),
            Err(_) => self.get("a whole number of bytes or text such as '64MiB'"),
        }
    }

    fn parsed<T>(&self, result: Result<T, AllowlistError>) -> PyResult<T> {
        result.map_err(|error| PyValueError::new_err(format!("{}: {error}", self.name)))
    }

    fn wrong_type(&self, expected: &str) -> PyErr {
        let found = self.value.get_type().name();
        let found = found.map_or_else(|_| "that".into(), |name| name.to_string());
        PyTypeError::new_err(format!("{} must be {expected}, not {found}", self.name))
    }

    pub fn wrong_value(&self, expected: &str) -> PyErr {
        let found = format!("{:?}", self.value);
        PyValueError::new_err(format!("{} must be {expected}, not {found:.80}", self.name))
    }
}
