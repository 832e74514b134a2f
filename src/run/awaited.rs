//! A run as a future.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::task::{Wake, Waker};

use tokio::sync::{Notify, Semaphore};

use super::plan::Plan;
use super::sandbox_state::SandboxState;
use super::snippet::offered;
use super::wait::{TICK, Wait};
use super::{Event, Run, SessionSlot, Snippet, Stage, threads};
use crate::error::Error;
use crate::forks::PerProcess;
use crate::outcome::Outcome;

/// How many runs without an async or awaitable function go at once, since each holds a worker. The
/// others are not bounded: their functions may wait for each other.
const MAX_BUSY_RUNS: usize = 512;

/// The loop is a task of our own runtime, so that it keeps the deadline whatever the caller's is
/// doing. Dropping the future aborts the loop, and so stops the snippet.
pub async fn run(
    sandbox: &Arc<SandboxState>,
    mut slot: Option<&mut SessionSlot>,
    mut snippet: Snippet<'static>,
) -> Result<Outcome, Error> {
    static BUSY_RUNS: PerProcess<Semaphore> = PerProcess::new();
    snippet.refuse_pauses()?;
    while slot.as_ref().is_some_and(|slot| slot.is_stopping()) {
        let waited = threads::spawn_blocking(|| std::thread::sleep(TICK)).await;
        waited.ok_or_else(Error::no_thread)?;
    }
    let may_idle = offered(&snippet.functions, &sandbox.functions)
        .any(|it| it.is_awaitable || it.closure().is_some_and(|it| it.is_async));
    let busy_runs = BUSY_RUNS.get_or(|| Semaphore::new(MAX_BUSY_RUNS));
    let _permit = match may_idle {
        true => None,
        false => Some(busy_runs.acquire().await),
    };
    let (plan, session) = Plan::new(sandbox, slot.as_deref_mut(), &mut snippet)?;
    let run = Run::from_stage(Stage::New(plan), session, sandbox, snippet.into());
    let mut abandon = AbandonOnDrop(slot);
    let outcome = threads::spawn(drive(DropOnBlockingThread(Some(run)))).await;
    abandon.0 = None;
    outcome.ok_or_else(Error::no_thread)?
}

/// Each step gets a thread to itself, since file work and the output callback may block.
async fn drive(mut run: DropOnBlockingThread) -> Result<Outcome, Error> {
    let woken = Arc::new(Woken(Notify::new()));
    loop {
        let waker = Waker::from(woken.clone());
        let stepped = threads::spawn_blocking(move || run.step(&waker)).await;
        match stepped.ok_or_else(Error::no_thread)? {
            Continue(unfinished) => run = unfinished,
            Break(outcome) => return outcome,
        }
        woken.0.notified().await;
    }
}

struct Woken(Notify);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

/// The caller's closures may block, or own a runtime, as they are dropped.
struct DropOnBlockingThread(Option<Run>);

impl DropOnBlockingThread {
    fn step(mut self, waker: &Waker) -> ControlFlow<Result<Outcome, Error>, Self> {
        let mut run = self.0.take().expect("only a step takes the run");
        match run.step(Wait::Poll(waker)) {
            Err(error) => return Break(Err(error)),
            Ok(Some(Event::Ended(outcome))) => return Break(Ok(outcome)),
            Ok(Some(event)) => {
                if let Event::Call(call) = event {
                    run.answer(call.id, Err(call.only_declared()));
                }
                waker.wake_by_ref();
            }
            Ok(None) => {}
        }
        Continue(Self(Some(run)))
    }
}

impl Drop for DropOnBlockingThread {
    fn drop(&mut self) {
        drop(
            self.0
                .take()
                .map(|run| threads::spawn_blocking(|| drop(run))),
        );
    }
}

/// Frees a session at once from a run whose future is dropped.
struct AbandonOnDrop<'a>(Option<&'a mut SessionSlot>);

impl Drop for AbandonOnDrop<'_> {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|slot| slot.abandon_run());
    }
}
