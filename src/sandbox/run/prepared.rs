//! A snippet that has passed its checks, and has yet to start.

use std::sync::Arc;

use super::seat::Seat;
use super::supervisor::Supervisor;
use crate::allowlist::Limits;
use crate::error::Error;
use crate::outcome::Limit;
use crate::request::Lifetime;
use crate::sandbox::host::{Contexts, Function};
use crate::sandbox::shared::Shared;
use crate::sandbox::snippet::{OnOutput, Snippet};

pub struct Prepared<'a> {
    pub(super) supervisor: Supervisor,
    pub(super) sandbox: Arc<Shared>,
    pub(super) functions: Vec<Function<'a>>,
    pub(super) contexts: Contexts,
    pub on_output: Option<OnOutput<'a>>,
}

impl<'a> Prepared<'a> {
    pub fn new(
        sandbox: &Arc<Shared>,
        seat: Option<&mut Seat>,
        mut snippet: Snippet<'a>,
    ) -> Result<Self, Error> {
        let turn = seat.map(Seat::take_turn).transpose()?;
        let mut lifetime = Lifetime::OneRun;
        if let Some(turn) = &turn {
            lifetime = Lifetime::Session;
            // A traceback can pass through several snippets, so each has a name of its own.
            snippet
                .filename
                .get_or_insert_with(|| format!("<snippet-{}>", turn.number));
        }
        let limits = match &snippet.limits {
            Some(own) => tightened(sandbox, own, lifetime)?,
            None => sandbox.limits,
        };
        let mut request = snippet.take_request(&sandbox.functions, limits)?;
        request.is_executor_off = sandbox.is_executor_off;
        let mut supervisor = Supervisor::new(sandbox.clone(), turn, request, snippet.cancel);
        if snippet.on_output.is_some() {
            supervisor.stream_output();
        }
        Ok(Self {
            supervisor,
            sandbox: sandbox.clone(),
            functions: snippet.functions,
            contexts: snippet.contexts,
            on_output: snippet.on_output,
        })
    }

    #[cfg(feature = "tokio")]
    pub fn has_async_function(&self) -> bool {
        let functions = self.functions.iter().chain(&self.sandbox.functions);
        functions.flat_map(|it| &it.closure).any(|it| it.is_async)
    }
}

fn tightened(sandbox: &Shared, own: &Limits, lifetime: Lifetime) -> Result<Limits, Error> {
    let limits = sandbox.limits.tightened_to(own);
    limits.validate()?;
    if limits.max_memory < sandbox.limits.max_memory
        && sandbox.unenforced.contains(&Limit::MaxMemory)
    {
        return Err(Error::MemoryNotCounted);
    }
    sandbox.supply.backend.check_tightened(&limits, lifetime)?;
    Ok(limits)
}
