//! A snippet that has passed its checks, and has yet to start.

use std::sync::Arc;

use super::plan::Plan;
use super::seat::Seat;
use super::supervisor::Supervisor;
use crate::allowlist::Limits;
use crate::error::Error;
use crate::isolation::Isolation;
use crate::outcome::Limit;
use crate::request::Lifetime;
use crate::run::functions::{Contexts, Function};
use crate::run::saved::Saved;
use crate::run::shared::Shared;
use crate::run::snippet::{OnOutput, Snippet, offered};
use crate::run::{Start, Stdin};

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
        let pauses = snippet.pauses();
        if pauses {
            check_pausable(sandbox, seat.is_some(), &snippet.stdin)?;
        }
        snippet.start.check(sandbox.isolation)?;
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
        let environment = &mut request.environment;
        environment.folders = sandbox.folders.paths();
        environment.is_in_session = turn.is_some();
        snippet.start.fill(environment);
        let mut record = None;
        if pauses {
            sandbox.start.fill(environment);
            Start::make_replayable(environment)?;
            let functions = offered(&snippet.functions, &sandbox.functions);
            record = Some(Saved::begin(&request, functions));
        }
        let mut plan = Plan::new(request, snippet.stdin, record);
        plan.has_own_workspace = snippet.has_own_workspace;
        let mut supervisor = Supervisor::new(sandbox.clone(), turn, Some(plan), snippet.cancel);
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

    /// A run that has no more events.
    pub(super) fn over(sandbox: &Arc<Shared>) -> Self {
        Self {
            supervisor: Supervisor::new(sandbox.clone(), None, None, None),
            sandbox: sandbox.clone(),
            functions: Vec::new(),
            contexts: Contexts::new(),
            on_output: None,
        }
    }

    #[cfg(feature = "tokio")]
    pub fn has_something_to_await(&self) -> bool {
        offered(&self.functions, &self.sandbox.functions).any(|function| {
            function.is_awaitable || function.closure().is_some_and(|it| it.is_async)
        })
    }
}

pub(super) fn check_pausable(
    sandbox: &Shared,
    is_in_session: bool,
    stdin: &Stdin,
) -> Result<(), Error> {
    let reason = if sandbox.isolation == Isolation::Docker {
        "CPython in Docker cannot be replayed; use in-process or process isolation"
    } else if is_in_session {
        "a session's earlier snippets cannot be replayed; use Sandbox::start"
    } else if stdin.unread().is_none() {
        "a reader of stdin cannot be saved; give its bytes to Snippet::stdin"
    } else {
        return Ok(());
    };
    let what = "pausing";
    Err(Error::Unsupported { what, reason })
}

pub(super) fn tightened(
    sandbox: &Shared,
    own: &Limits,
    lifetime: Lifetime,
) -> Result<Limits, Error> {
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
