//! Reads keyword arguments. Each error names the keyword, and what it takes.

use std::num::NonZeroU64;
use std::time::{Duration, SystemTime};

use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBool, PyDict, PyMapping, PyString};
use snipbox::Isolation;
use snipbox::config::{FieldType, Kind, Setting, SettingValue};

use crate::values;

const COUNT: &str = "a whole number above zero";
const FLAG: &str = "True or False";
pub const PATH: &str = "a path";
pub const TEXT: &str = "a str";

pub struct Keyword<'py> {
    pub name: String,
    pub value: Bound<'py, PyAny>,
}

/// The keywords that are not `None`.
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

    /// The keyword's value, read as the kind that `setting` takes.
    pub fn value_for(&self, setting: Setting) -> PyResult<SettingValue> {
        if let Ok(text) = self.value.cast::<PyString>()
            && (matches!(setting.kind(), Kind::Time(_) | Kind::Size(_))
                || setting.is_limit() && text == "none")
        {
            let value = setting.parse_amount(text.to_str()?);
            return value.map_err(|cause| PyValueError::new_err(format!("{}: {cause}", self.name)));
        }
        Ok(match setting.kind() {
            Kind::Time(_) => self.duration()?.to_value(),
            Kind::Size(_) => {
                SettingValue::Amount(self.get("a whole number of bytes or text such as '64MiB'")?)
            }
            Kind::Count(_) => SettingValue::Amount(self.get::<NonZeroU64>(COUNT)?.get()),
            Kind::Seed => SettingValue::Amount(self.seed()?),
            Kind::Cores => SettingValue::Cores(self.get("a number")?),
            Kind::Switch => SettingValue::Switch(self.get(FLAG)?),
            Kind::Name => SettingValue::Name(self.get(TEXT)?),
            Kind::Program | Kind::Folder => SettingValue::Path(self.get(PATH)?),
            Kind::Folders => SettingValue::Paths(self.get("a list of paths")?),
            Kind::Mounts => {
                let mount = |(folder, at): (Self, Self)| Ok((folder.get(PATH)?, at.get(TEXT)?));
                SettingValue::Mounts(
                    self.entries()?
                        .into_iter()
                        .map(mount)
                        .collect::<PyResult<_>>()?,
                )
            }
            Kind::Date => SettingValue::Date(self.moment()?),
            Kind::Isolation => SettingValue::Isolation(self.isolation()?),
        })
    }

    fn isolation(&self) -> PyResult<Isolation> {
        let mut names =
            Vec::from_iter(Isolation::ALL.iter().map(|it| format!("'{}'", it.as_str())));
        let last = names.pop().unwrap_or_default();
        let expected = format!("{} or {last}", names.join(", "));
        let name: String = self.get(&expected)?;
        let level = Isolation::ALL.iter().find(|level| level.as_str() == name);
        level.copied().ok_or_else(|| self.wrong_value(&expected))
    }

    fn duration(&self) -> PyResult<Duration> {
        const EXPECTED: &str = "seconds above zero, a timedelta or text such as '500ms'";
        match self.get(EXPECTED) {
            Ok(seconds) => {
                Duration::try_from_secs_f64(seconds).map_err(|_| self.wrong_value(EXPECTED))
            }
            Err(_) => self.get(EXPECTED),
        }
    }

    pub fn unexpected(&self) -> PyErr {
        PyTypeError::new_err(format!(
            "got an unexpected keyword argument '{}'",
            self.name
        ))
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
