//! Awaiting a run on tokio.

use super::{Sandbox, Snippet};
use crate::cancel::CancelHandle;
use crate::error::Error;
use crate::outcome::Outcome;

impl Sandbox {
    /// Like [`run`](Self::run), without blocking the runtime. Dropping the future cancels the run.
    ///
    /// The run is watched from tokio's blocking pool, where its host functions and its output
    /// callback run too.
    ///
    /// # Panics
    ///
    /// If it is awaited outside a tokio runtime.
    pub fn run_async<S: Into<Snippet<'static>>>(
        &self,
        snippet: S,
    ) -> impl Future<Output = Result<Outcome, Error>> + Send + use<S> {
        let sandbox = self.clone();
        spawn(snippet.into(), move |snippet| sandbox.run(snippet))
    }
}

pub async fn spawn(
    mut snippet: Snippet<'static>,
    run: impl FnOnce(Snippet<'static>) -> Result<Outcome, Error> + Send + 'static,
) -> Result<Outcome, Error> {
    let cancel = CancelOnDrop(CancelHandle::under(snippet.cancel.take()));
    let snippet = snippet.cancel_handle(cancel.0.clone());
    let task = tokio::task::spawn_blocking(|| run(snippet));
    task.await
        .unwrap_or_else(|error| match error.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(_) => Err(Error::Interpreter {
                reason: "the tokio runtime is shutting down".into(),
            }),
        })
}

struct CancelOnDrop(CancelHandle);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
