//! A run on its caller's thread, from start to end.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures::FutureExt;

use super::callbacks::Callbacks;
use super::functions::{Answering, Handler};
use super::plan::Plan;
use super::sandbox_state::SandboxState;
use super::snippet::offered;
use super::wait::Wait;
use super::{Event, Run, SessionSlot, Snippet, Stage};
use crate::error::Error;
use crate::outcome::Outcome;
use crate::request::CallId;

/// Calls the plain closures and the output callback on this thread, which is why they may borrow.
pub fn run(
    sandbox: &Arc<SandboxState>,
    session: Option<&mut SessionSlot>,
    mut snippet: Snippet<'_>,
) -> Result<Outcome, Error> {
    snippet.refuse_pauses()?;
    let (plan, session) = Plan::new(sandbox, session, &mut snippet)?;
    let functions = || offered(&snippet.functions, &sandbox.functions);
    let mut callbacks = Callbacks::default();
    callbacks.functions = functions().map(|it| it.without_plain_closure()).collect();
    (callbacks.contexts, callbacks.cancel) = (snippet.contexts.clone(), snippet.cancel);
    let mut run = Run::from_stage(Stage::New(plan), session, sandbox, callbacks);
    // A closure that is not async is done at its first poll.
    let mut pending: Vec<(CallId, Answering)> = Vec::new();
    loop {
        let waker = Wait::Block.waker();
        pending.retain_mut(|(id, answer)| {
            match answer.poll_unpin(&mut Context::from_waker(&waker)) {
                Poll::Ready(answer) => {
                    run.reply(*id, answer);
                    false
                }
                Poll::Pending => true,
            }
        });
        let wait = if pending.is_empty() {
            Wait::Block
        } else {
            Wait::Poll(&waker)
        };
        match run.step(wait)? {
            None => Wait::Block.park(),
            Some(Event::Call(call)) => {
                match functions()
                    .find(|it| it.name == call.name)
                    .map(|it| &it.handler)
                {
                    Some(Handler::Closure(closure)) => {
                        pending.push((call.id, closure.call(call.without_id(), &snippet.contexts)));
                    }
                    _ => _ = run.answer(call.id, Err(call.only_declared())),
                }
            }
            Some(Event::Withdrawn(id)) => pending.retain(|(other, _)| *other != id),
            Some(Event::Output(stream, text)) => {
                snippet
                    .on_output
                    .iter_mut()
                    .for_each(|it| it(stream, &text));
            }
            Some(Event::Ended(outcome)) => return Ok(outcome),
            Some(Event::Paused(_)) => {}
        }
    }
}
