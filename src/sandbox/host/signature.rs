//! Matches a call's arguments to a host function's parameters, as Python does.

use std::fmt::{self, Display};

use serde::de::{DeserializeOwned, Visitor};

use super::HostError;
use crate::error::Error;
use crate::outcome::Value;
use crate::sandbox::names;

/// The parameters as Python spells them: `name`, `*args` or `**kwargs`.
#[derive(Clone)]
pub struct Signature(Vec<String>);

/// The number of stars before a parameter's name.
fn stars(parameter: &str) -> usize {
    parameter
        .bytes()
        .take(2)
        .take_while(|&byte| byte == b'*')
        .count()
}

impl Signature {
    pub fn new(parameters: &[&str]) -> Self {
        Self(
            parameters
                .iter()
                .map(|&parameter| parameter.into())
                .collect(),
        )
    }

    pub fn check_names(&self) -> Result<(), Error> {
        const WHAT: &str = "a parameter";
        for (index, parameter) in self.0.iter().enumerate() {
            let count = stars(parameter);
            names::check_identifier(&parameter[count..], WHAT)?;
            let repeats =
                |earlier: &String| earlier == parameter || count > 0 && stars(earlier) == count;
            if self.0[..index].iter().any(repeats) {
                return Err(names::refusal(
                    parameter,
                    WHAT,
                    "the function already has one like it",
                ));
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
                .position(|parameter| stars(parameter) == count)
        };
        let positional = self
            .0
            .iter()
            .take_while(|parameter| stars(parameter) == 0)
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
                return Err(call.refusal(format_args!(
                    "takes at most {positional} positional argument{plural}, not {given}"
                )));
            }
        }

        let mut more_kwargs = Vec::new();
        for (name, value) in kwargs {
            match self
                .0
                .iter()
                .position(|parameter| *parameter == name && stars(parameter) == 0)
            {
                Some(index) if slots[index].is_none() => slots[index] = Some(value),
                Some(_) => {
                    return Err(
                        call.refusal(format_args!("got multiple values for argument '{name}'"))
                    );
                }
                None if with_stars(2).is_some() => more_kwargs.push((Value::Str(name), value)),
                None => {
                    return Err(
                        call.refusal(format_args!("got an unexpected keyword argument '{name}'"))
                    );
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
        f.write_str(&self.0.join(", "))
    }
}

struct Call<'a> {
    function: &'a str,
    signature: &'a Signature,
}

impl Call<'_> {
    /// A `TypeError` that shows the signature, so that a model can mend its call.
    fn refusal(&self, complaint: impl Display) -> HostError {
        let message = format!("{}({}) {complaint}", self.function, self.signature);
        HostError::new("TypeError", message)
    }
}

/// A call's arguments, one slot for each parameter.
pub struct Arguments<'a> {
    call: Call<'a>,
    slots: Vec<Option<Value>>,
}

impl Arguments<'_> {
    /// The argument for the parameter at `index`. Only an `Option` may be left out.
    pub fn get<T: DeserializeOwned>(&self, index: usize) -> Result<T, HostError> {
        let name = &self.call.signature.0[index];
        match &self.slots[index] {
            Some(value) => value.to_serde().map_err(|error| {
                self.call
                    .refusal(format_args!("got a wrong argument '{name}': {error}"))
            }),
            None => T::deserialize(Absent).map_err(|_| {
                self.call
                    .refusal(format_args!("is missing the argument '{name}'"))
            }),
        }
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
