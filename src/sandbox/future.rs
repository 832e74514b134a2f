//! Awaiting a run on tokio.

use std::future::poll_fn;
use std::sync::Arc;

use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::outcome::Outcome;
use crate::run::Snippet;
use crate::run::shared::Shared;
use crate::run::threads::{BLOCKING, DRIVERS};
use crate::run::{Event, Prepared, Run, Seat};

pub async fn run(
    sandbox: &Arc<Shared>,
    mut seat: Option<&mut Seat>,
    mut snippet: Snippet<'static>,
) -> Result<Outcome, Error> {
    let mut unseen = Unseen(None);
    // Dropped first, so that a run which has yet to start knows not to.
    let cancel = CancelHandle::under(snippet.cancel.take());
    let snippet = snippet.without_pauses()?.cancel_handle(cancel.handle());
    let prepared = Prepared::new(sandbox, seat.as_deref_mut(), snippet)?;
    unseen.0 = seat;
    let outcome = match prepared.has_something_to_await() {
        true => DRIVERS.spawn(async move || drive(prepared).await).await,
        false => Some(on_blocking_pool(prepared).await),
    };
    unseen.0 = None;
    outcome.unwrap_or_else(|| Err(Error::no_thread()))
}

/// A run with nothing to await keeps one thread busy anyway, and the pool bounds how many do.
async fn on_blocking_pool(prepared: Prepared<'static>) -> Result<Outcome, Error> {
    let task = tokio::task::spawn_blocking(|| prepared.run_here());
    task.await
        .unwrap_or_else(|error| match error.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(_) => Err(Error::Interpreter {
                reason: "the tokio runtime is shutting down".into(),
            }),
        })
}

async fn drive(mut prepared: Prepared<'static>) -> Result<Outcome, Error> {
    let mut on_output = prepared.on_output.take();
    let mut run = Run::new(prepared);
    loop {
        match poll_fn(|context| run.poll_event(context)).await? {
            Event::Output(stream, text) => {
                // The callback may block.
                let errand = BLOCKING.spawn(async move || {
                    on_output
                        .iter_mut()
                        .for_each(|callback| callback(stream, &text));
                    on_output
                });
                on_output = errand.await.ok_or_else(Error::no_thread)?;
            }
            Event::Call(call) => {
                run.answer(call.id, Err(call.unanswered()));
            }
            Event::Withdrawn(_) | Event::Paused(_) => {}
            Event::Ended(outcome) => return Ok(outcome),
        }
    }
}

/// Frees a session at once from a run whose future is dropped.
struct Unseen<'a>(Option<&'a mut Seat>);

impl Drop for Unseen<'_> {
    fn drop(&mut self) {
        if let Some(seat) = &mut self.0 {
            seat.disown_run();
        }
    }
}
