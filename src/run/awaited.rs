//! A run as a future.

use std::future::poll_fn;
use std::sync::Arc;

use super::plan::Plan;
use super::sandbox_state::SandboxState;
use super::snippet::OnOutput;
use super::{Event, Run, SessionSlot, Snippet, Stage, threads};
use crate::error::Error;
use crate::outcome::Outcome;

/// The loop runs on a thread of ours, so that it keeps the deadline whatever the caller's runtime
/// is doing. Dropping the future aborts the loop, and so stops the snippet.
pub async fn run(
    sandbox: &Arc<SandboxState>,
    mut slot: Option<&mut SessionSlot>,
    mut snippet: Snippet<'static>,
) -> Result<Outcome, Error> {
    snippet.refuse_pauses(slot.is_some())?;
    let (plan, session) = Plan::new(sandbox, slot.as_deref_mut(), &mut snippet)?;
    let on_output = snippet.on_output.take();
    let run = Run::at(Stage::New(plan), session, sandbox, snippet.into());
    let mut abandon = AbandonOnDrop(slot);
    let outcome = threads::spawn(drive(run, on_output)).await;
    abandon.0 = None;
    outcome.ok_or_else(Error::no_thread)?
}

async fn drive(mut run: Run, mut on_output: Option<OnOutput<'static>>) -> Result<Outcome, Error> {
    loop {
        match poll_fn(|context| run.poll_event(context)).await? {
            Event::Output(stream, text) => {
                // The callback may block.
                let printing = threads::spawn_blocking(move || {
                    on_output.iter_mut().for_each(|it| it(stream, &text));
                    on_output
                });
                on_output = printing.await.ok_or_else(Error::no_thread)?;
            }
            Event::Call(call) => _ = run.answer(call.id, Err(call.only_declared())),
            Event::Withdrawn(_) | Event::Paused(_) => {}
            Event::Ended(outcome) => return Ok(outcome),
        }
    }
}

/// Frees a session at once from a run whose future is dropped.
struct AbandonOnDrop<'a>(Option<&'a mut SessionSlot>);

impl Drop for AbandonOnDrop<'_> {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|slot| slot.abandon_run());
    }
}
