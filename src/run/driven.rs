//! A run that owns its closures, and calls them on other threads.

use super::calls::Calls;
use super::overlapping::{Working, call_elsewhere};
use super::patience::Patience;
use super::prepared::Prepared;
use super::progress::Progress;
use crate::error::Error;

pub struct Driven {
    pub parts: Prepared<'static>,
    calls: Calls<Working>,
}

impl Driven {
    pub fn new(parts: Prepared<'static>) -> Self {
        let calls = Calls::new();
        Self { parts, calls }
    }

    pub fn step(&mut self, patience: Patience) -> Result<Option<Progress>, Error> {
        let parts = &mut self.parts;
        let functions = [&parts.functions[..], &parts.sandbox.functions];
        let progress = self.calls.step(
            &mut parts.supervisor,
            patience,
            functions,
            &parts.contexts,
            |closure, call| call_elsewhere(closure.clone(), call, parts.contexts.clone()),
        )?;
        if let (Some(Progress::Output(stream, text)), Some(on_output)) =
            (&progress, &mut parts.on_output)
        {
            on_output(*stream, text);
        }
        Ok(progress)
    }
}
