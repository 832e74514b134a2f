//! A run on its caller's thread, from start to end.

use super::calls::Calls;
use super::patience::Patience;
use super::prepared::Prepared;
use super::progress::{Call, Progress};
use crate::error::Error;
use crate::outcome::Outcome;
use crate::run::functions::HostError;

impl Prepared<'_> {
    /// The closures run on this thread too, which is why they may borrow.
    pub fn run_here(mut self) -> Result<Outcome, Error> {
        let functions = [&self.functions[..], &self.sandbox.functions];
        let mut calls = Calls::new();
        loop {
            let event = calls.step(
                &mut self.supervisor,
                Patience::Endless,
                functions,
                &self.contexts,
                |closure, call| closure.call(call, &self.contexts),
            )?;
            match (event, &mut self.on_output) {
                (Some(Progress::Ended(outcome)), _) => return Ok(outcome),
                (Some(Progress::Output(stream, text)), Some(on_output)) => on_output(stream, &text),
                (Some(Progress::Call(call)), _) => {
                    self.supervisor.answer(call.id, Err(call.unanswered()));
                }
                _ => {}
            }
        }
    }
}

impl Call {
    /// What a declared function raises in a run that nobody steps.
    pub(crate) fn unanswered(&self) -> HostError {
        let reason = "is only declared; the host must `start` the run to answer it";
        format!("{}() {reason}", self.name).into()
    }
}
