//! The parts of a request that messages and saved runs both hold. A change here needs a new
//! version of the saved runs' format.

use crate::config::{LimitKey, Limits};
use crate::request::HostCall;
use crate::value::codec::{DecodeError, Reader, Result, Writer};

impl Writer {
    pub fn call(&mut self, call: &HostCall) -> &mut Self {
        self.put(&call.name)
            .each(&call.args, Self::value)
            .named_values(&call.kwargs)
    }

    pub fn limits(&mut self, limits: &Limits) -> &mut Self {
        let amounts = LimitKey::ALL.map(|key| (key.name(), key.get(limits)));
        self.each(amounts, Self::put)
    }
}

impl Reader<'_> {
    pub fn call(&mut self) -> Result<HostCall> {
        Ok(HostCall {
            name: self.take()?,
            args: self.each(Self::value)?,
            kwargs: self.named_values()?,
        })
    }

    pub fn limits(&mut self) -> Result<Limits> {
        let mut limits = Limits::default();
        for (name, amount) in self.each(Self::take::<(&str, u64)>)? {
            let key = LimitKey::ALL.into_iter().find(|key| key.name() == name);
            key.ok_or(DecodeError::Malformed)?.set(&mut limits, amount);
        }
        Ok(limits)
    }
}
