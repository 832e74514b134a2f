//! Matches a call's arguments to a host function's parameters, as Python does.

use std::fmt::{self, Display};
use std::sync::Arc;

use serde::de::{DeserializeOwned, Visitor};

use super::HostError;
use crate::error::Error;
use crate::run::names;
use crate::value::Value;

/// Ends a parameter of a dynamic function that may be left out.
const OPTIONAL: &str = "=None";

#[derive(Clone)]
pub struct Signature(Arc<[Parameter]>);

struct Parameter {
    /// As Python spells it: `name`, `*args` or `**kwargs`.
    name: String,
    /// For a typed function it is the type that says so.
    is_optional: bool,
}

impl Parameter {
    fn stars(&self) -> usize {
        let start = self.name.bytes().take(2);
        start.take_while(|&byte| byte == b'*').count()
    }
}

impl Signature {
    pub fn typed(names: &[&str]) -> Self {
        let parameter = |&name: &&str| Parameter {
            name: name.into(),
            is_optional: false,
        };
        Self(names.iter().map(parameter).collect())
    }

    pub fn dynamic(parameters: impl IntoIterator<Item: Into<String>>) -> Self {
        let parameter = |spelt: String| {
            let name = spelt.strip_suffix(OPTIONAL);
            Parameter {
                is_optional: name.is_some(),
                name: name.unwrap_or(&spelt).into(),
            }
        };
        Self(
            parameters
                .into_iter()
                .map(|it| parameter(it.into()))
                .collect(),
        )
    }

    pub fn check_names(&self) -> Result<(), Error> {
        const WHAT: &str = "a parameter";
        for (index, parameter) in self.0.iter().enumerate() {
            let (name, stars) = (&parameter.name, parameter.stars());
            names::check_identifier(&name[stars..], WHAT)?;
            let repeats = |earlier: &Parameter| {
                earlier.name == *name || stars > 0 && earlier.stars() == stars
            };
            if self.0[..index].iter().any(repeats) {
                let reason = "the function already has one like it";
                return Err(names::refusal(name, WHAT, reason));
            }
        }
        Ok(())
    }

    pub fn bind<'a>(
        &'a self,
        function: &'a str,
        mut args: Vec<Value>,
        kwargs: Vec<(String, Value)>,
    ) -> Result<Arguments<'a>, HostError> {
        let call = Call {
            function,
            signature: self,
        };
        let with_stars = |count| {
            self.0
                .iter()
                .position(|parameter| parameter.stars() == count)
        };
        let positional = self
            .0
            .iter()
            .take_while(|parameter| parameter.stars() == 0)
            .count();
        let given = args.len();
        let more_args = args.split_off(positional.min(given));
        let mut slots: Vec<_> = args.into_iter().map(Some).collect();
        slots.resize(self.0.len(), None);
        match with_stars(1) {
            Some(index) => slots[index] = Some(Value::Tuple(more_args)),
            None if more_args.is_empty() => {}
            None => {
                let plural = if positional == 1 { "" } else { "s" };
                return Err(call.type_error(format_args!(
                    "takes at most {positional} positional argument{plural}, not {given}"
                )));
            }
        }

        let mut more_kwargs = Vec::new();
        for (name, value) in kwargs {
            match self
                .0
                .iter()
                .position(|parameter| parameter.name == name && parameter.stars() == 0)
            {
                Some(index) if slots[index].is_none() => slots[index] = Some(value),
                Some(_) => {
                    return Err(
                        call.type_error(format_args!("got multiple values for argument '{name}'"))
                    );
                }
                None if with_stars(2).is_some() => more_kwargs.push((Value::Str(name), value)),
                None => {
                    return Err(call
                        .type_error(format_args!("got an unexpected keyword argument '{name}'")));
                }
            }
        }
        if let Some(index) = with_stars(2) {
            slots[index] = Some(Value::Dict(more_kwargs));
        }
        Ok(Arguments { call, slots })
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Parameter { name, is_optional }) in self.0.iter().enumerate() {
            let separator = if index == 0 { "" } else { ", " };
            write!(
                f,
                "{separator}{name}{}",
                if *is_optional { OPTIONAL } else { "" }
            )?;
        }
        Ok(())
    }
}

struct Call<'a> {
    function: &'a str,
    signature: &'a Signature,
}

impl Call<'_> {
    /// A `TypeError` that shows the signature, so that a model can mend its call.
    fn type_error(&self, problem: impl Display) -> HostError {
        let message = format!("{}({}) {problem}", self.function, self.signature);
        HostError::new("TypeError", message)
    }

    fn missing(&self, name: &str) -> HostError {
        self.type_error(format_args!("is missing the argument '{name}'"))
    }
}

/// A call's arguments, one slot for each parameter.
pub struct Arguments<'a> {
    call: Call<'a>,
    slots: Vec<Option<Value>>,
}

impl Arguments<'_> {
    /// The argument for the parameter at `index`. Only an `Option` may be left out.
    pub fn take<T: DeserializeOwned>(&mut self, index: usize) -> Result<T, HostError> {
        let name = &self.call.signature.0[index].name;
        match self.slots[index].take() {
            Some(value) => value.to_serde().map_err(|error| {
                self.call
                    .type_error(format_args!("got a wrong argument '{name}': {error}"))
            }),
            None => T::deserialize(Absent).map_err(|_| self.call.missing(name)),
        }
    }

    /// Every argument, with `None` for an optional one that was left out.
    pub fn into_values(self) -> Result<Vec<Value>, HostError> {
        let value = |(slot, parameter): (Option<Value>, &Parameter)| {
            let default = parameter.is_optional.then_some(Value::None);
            slot.or(default)
                .ok_or_else(|| self.call.missing(&parameter.name))
        };
        let parameters = self.call.signature.0.iter();
        self.slots.into_iter().zip(parameters).map(value).collect()
    }
}

/// Deserializes as `Option::None`, and as nothing else.
struct Absent;

impl<'de> serde::Deserializer<'de> for Absent {
    type Error = serde::de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(serde::de::Error::custom("absent"))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        visitor.visit_none()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
