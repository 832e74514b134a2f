//! Any serde type as a [`Value`].

use serde::Serialize;
use serde::ser;

use super::{Value, ValueError, passthrough};

type Result<T = Value, E = ValueError> = std::result::Result<T, E>;

#[derive(Clone, Copy)]
pub struct Serializer {
    /// How many more containers may open.
    depth: usize,
    /// Inside a key, where Python takes a tuple but no list.
    in_key: bool,
}

impl Default for Serializer {
    fn default() -> Self {
        Self {
            depth: Value::MAX_DEPTH,
            in_key: false,
        }
    }
}

impl Serializer {
    fn nested(self) -> Result<Self> {
        let depth = self.depth.checked_sub(1).ok_or_else(ValueError::too_deep)?;
        Ok(Self { depth, ..self })
    }

    /// Opens a container, inside a one-entry dict if it is an enum's `variant`.
    fn open<T>(self, variant: Option<&'static str>, build: fn(Vec<T>) -> Value) -> Result<Open<T>> {
        let outer = if variant.is_some() {
            self.nested()?
        } else {
            self
        };
        Ok(Open {
            inner: outer.nested()?,
            parts: Vec::new(),
            build,
            variant,
        })
    }
}

fn tagged(variant: &str, value: Value) -> Value {
    Value::Dict(vec![(variant.into(), value)])
}

macro_rules! serialize_scalars {
    ($($method:ident($source:ty))+) => {$(
        fn $method(self, value: $source) -> Result {
            Ok(value.into())
        }
    )+};
}

impl ser::Serializer for Serializer {
    type Ok = Value;
    type Error = ValueError;
    type SerializeSeq = Items;
    type SerializeTuple = Items;
    type SerializeTupleStruct = Items;
    type SerializeTupleVariant = Items;
    type SerializeMap = Entries;
    type SerializeStruct = Entries;
    type SerializeStructVariant = Entries;

    serialize_scalars! {
        serialize_bool(bool) serialize_f32(f32) serialize_f64(f64) serialize_str(&str)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128)
    }

    fn serialize_char(self, c: char) -> Result {
        Ok(Value::Str(c.into()))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result {
        Ok(Value::Bytes(bytes.to_vec()))
    }

    fn serialize_none(self) -> Result {
        Ok(Value::None)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result {
        Ok(Value::None)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result {
        Ok(Value::None)
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result {
        Ok(variant.into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result {
        if name == passthrough::TOKEN {
            return passthrough::request(self.depth, || drop(value.serialize(self)));
        }
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result {
        Ok(tagged(variant, value.serialize(self.nested()?)?))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Items> {
        self.open(
            None,
            if self.in_key {
                Value::Tuple
            } else {
                Value::List
            },
        )
    }

    fn serialize_tuple(self, _: usize) -> Result<Items> {
        self.open(None, Value::Tuple)
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Items> {
        self.open(None, Value::Tuple)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Items> {
        self.open(Some(variant), Value::Tuple)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Entries> {
        self.open(None, Value::Dict)
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Entries> {
        self.open(None, Value::Dict)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Entries> {
        self.open(Some(variant), Value::Dict)
    }
}

/// A container that is being filled.
pub struct Open<T> {
    inner: Serializer,
    parts: Vec<T>,
    build: fn(Vec<T>) -> Value,
    variant: Option<&'static str>,
}

type Items = Open<Value>;
type Entries = Open<(Value, Value)>;

impl<T> Open<T> {
    fn close(self) -> Value {
        let value = (self.build)(self.parts);
        match self.variant {
            Some(variant) => tagged(variant, value),
            None => value,
        }
    }
}

macro_rules! fill {
    ($($container:ident: $kind:ident::$method:ident($($key:ident)?);)+) => {$(
        impl ser::$kind for $container {
            type Ok = Value;
            type Error = ValueError;

            fn $method<T: Serialize + ?Sized>(
                &mut self,
                $($key: &'static str,)?
                value: &T,
            ) -> Result<()> {
                let part = value.serialize(self.inner)?;
                $(let part = ($key.into(), part);)?
                self.parts.push(part);
                Ok(())
            }

            fn end(self) -> Result {
                Ok(self.close())
            }
        }
    )+};
}

fill! {
    Items: SerializeSeq::serialize_element();
    Items: SerializeTuple::serialize_element();
    Items: SerializeTupleStruct::serialize_field();
    Items: SerializeTupleVariant::serialize_field();
    Entries: SerializeStruct::serialize_field(key);
    Entries: SerializeStructVariant::serialize_field(key);
}

impl ser::SerializeMap for Entries {
    type Ok = Value;
    type Error = ValueError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        let key = key.serialize(Serializer {
            in_key: true,
            ..self.inner
        })?;
        self.parts.push((key, Value::None));
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        if let Some((_, slot)) = self.parts.last_mut() {
            *slot = value.serialize(self.inner)?;
        }
        Ok(())
    }

    fn end(self) -> Result {
        Ok(self.close())
    }
}
