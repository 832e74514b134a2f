//! The data of a `Decimal`, and its `_sign`, `_int` and `_exp`, which `_pydecimal` reads.

use num_traits::Zero;
use rustpython_vm::builtins::{PyInt, PyStr};
use rustpython_vm::{PyObject, PyObjectRef, PyResult, VirtualMachine};

use super::number::Number;
use super::text::parse_digits;
use crate::interpreter::vm::text;

#[derive(Clone, Debug, Default)]
pub struct Decimal {
    /// For a NaN, the coefficient is its payload.
    pub number: Number,
    /// `_pydecimal`'s `_exp` for a special value: `F` for an infinity, `n` for a NaN and `N` for a
    /// signalling NaN.
    pub special: Option<&'static str>,
}

impl From<Number> for Decimal {
    fn from(number: Number) -> Self {
        Self {
            number,
            special: None,
        }
    }
}

impl Decimal {
    pub fn from_parts(
        sign: &PyObject,
        digits: &PyObject,
        exponent: &PyObject,
        vm: &VirtualMachine,
    ) -> PyResult<Self> {
        let digits = text::lossy(digits.try_downcast_ref::<PyStr>(vm)?);
        let mut number = Number {
            is_negative: sign.try_to_bool(vm)?,
            coefficient: parse_digits(&digits).unwrap_or_default(),
            exponent: 0,
        };
        let special =
            text::of(exponent).and_then(|code| ["F", "n", "N"].into_iter().find(|it| *it == code));
        if special.is_none() {
            number.exponent = exponent
                .try_downcast_ref::<PyInt>(vm)?
                .try_to_primitive(vm)?;
        }
        Ok(Self { number, special })
    }

    pub fn digits(&self) -> String {
        match self.special {
            Some("n" | "N") if self.number.coefficient.is_zero() => String::new(),
            _ => self.number.coefficient.to_string(),
        }
    }

    pub fn exponent(&self, vm: &VirtualMachine) -> PyObjectRef {
        self.special.map_or_else(
            || vm.new_pyobj(self.number.exponent),
            |code| vm.new_pyobj(code),
        )
    }

    /// Its value, if the native operations can take it.
    pub fn native_value(&self) -> Option<&Number> {
        (self.special.is_none() && self.number.fits_native()).then_some(&self.number)
    }
}
