//! Decodes an ordinary JSON document in a fraction of the time that RustPython's scanner takes.
//!
//! Any error, and any input that Python might read differently from `serde_json`, is left to that
//! scanner.

use std::cell::RefCell;
use std::fmt;

use rustpython_vm::builtins::{PyStr, PyStrRef};
use rustpython_vm::{Py, PyObjectRef, VirtualMachine};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::interpreter::limits::stop;

/// The value and its end, if the whole document is one array or object.
pub fn decode(document: &Py<PyStr>, vm: &VirtualMachine) -> Option<(PyObjectRef, usize)> {
    let text = document.to_str().filter(|it| it.starts_with(['[', '{']))?;
    let keys = RefCell::new([const { None }; _]);
    let mut parser = serde_json::Deserializer::from_str(text);
    let reader = Reader {
        keys: &keys,
        is_key: false,
        vm,
    };
    let value = reader.deserialize(&mut parser).ok()?;
    parser.end().ok()?;
    Some((
        value,
        document.char_len() - (text.len() - text.trim_end().len()),
    ))
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    /// A cache of keys, so that the objects in an array share them.
    keys: &'a RefCell<[Option<PyStrRef>; 128]>,
    is_key: bool,
    vm: &'a VirtualMachine,
}

fn require<E: Error>(is_plain: bool) -> Result<(), E> {
    is_plain.then_some(()).ok_or_else(|| E::custom("not plain"))
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = PyObjectRef;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<PyObjectRef, D::Error> {
        require(stop::checkpoint(self.vm).is_ok())?;
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = PyObjectRef;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<PyObjectRef, E> {
        Ok(self.vm.ctx.none())
    }

    fn visit_bool<E>(self, truth: bool) -> Result<PyObjectRef, E> {
        Ok(self.vm.ctx.new_bool(truth).into())
    }

    fn visit_i64<E>(self, int: i64) -> Result<PyObjectRef, E> {
        Ok(self.vm.ctx.new_int(int).into())
    }

    fn visit_u64<E>(self, int: u64) -> Result<PyObjectRef, E> {
        Ok(self.vm.ctx.new_int(int).into())
    }

    /// `serde_json` also reads `-0` and a huge integer as floats. Leave those to the scanner.
    fn visit_f64<E: Error>(self, float: f64) -> Result<PyObjectRef, E> {
        require(float.abs() < 9e18 && float.to_bits() != (-0.0_f64).to_bits())?;
        Ok(self.vm.ctx.new_float(float).into())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<PyObjectRef, E> {
        if !self.is_key {
            return Ok(self.vm.ctx.new_str(text).into());
        }
        // With its feature `arbitrary_precision`, which any crate can turn on, `serde_json` gives a
        // number as an object with such a key.
        require(!text.starts_with("$serde_json"))?;
        let mix = |hash: usize, byte| hash.wrapping_mul(31).wrapping_add(usize::from(byte));
        let mut keys = self.keys.borrow_mut();
        let index = text.bytes().fold(0, mix) % keys.len();
        let key = match &mut keys[index] {
            Some(key) if key.as_bytes() == text.as_bytes() => key,
            other => other.insert(self.vm.ctx.new_str(text)),
        };
        Ok(key.clone().into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<PyObjectRef, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = array.next_element_seed(self)? {
            items.push(item);
        }
        Ok(self.vm.ctx.new_list(items).into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<PyObjectRef, A::Error> {
        let (dict, key_reader) = (
            self.vm.ctx.new_dict(),
            Self {
                is_key: true,
                ..self
            },
        );
        while let Some((key, value)) = object.next_entry_seed(key_reader, self)? {
            require(dict.inner_setitem(&*key, value, self.vm).is_ok())?;
        }
        Ok(dict.into())
    }
}
