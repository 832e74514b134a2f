//! The result of work on another thread, whichever pool that is in.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{AbortHandle, AbortRegistration, Abortable, Aborted};
use tokio::runtime::Handle;

use crate::forks::ProcessLocal;

type Report<T> = std::thread::Result<Result<T, Aborted>>;

/// Gives the work's result, or `None` if it was aborted or has no thread in this process. A panic
/// in the work is passed on. Unlike tokio's, it aborts the work when it is dropped, and a forked
/// child can drop it.
pub struct JoinHandle<T>(ProcessLocal<(oneshot::Receiver<Report<T>>, AbortHandle)>);

/// The other end of a [`JoinHandle`].
pub struct Task<T> {
    report: oneshot::Sender<Report<T>>,
    abort: AbortRegistration,
    callers_runtime: Option<Handle>,
}

impl<T> JoinHandle<T> {
    pub(super) fn new() -> (Self, Task<T>) {
        let (report, result) = oneshot::channel();
        let (aborter, abort) = AbortHandle::new_pair();
        let callers_runtime = Handle::try_current().ok();
        let task = Task {
            report,
            abort,
            callers_runtime,
        };
        (Self(ProcessLocal::new((result, aborter))), task)
    }

    /// Has the work dropped at its next `await`. This future ends once that has happened.
    pub fn abort(&self) {
        self.0.get().inspect(|(_, aborter)| aborter.abort());
    }
}

impl<T> Task<T> {
    /// Lets `work` use the timers and sockets of the caller's runtime. It never panics.
    pub async fn run(self, work: impl Future<Output = T>) {
        // The work is dropped within this block, and so before the result is out.
        let report = {
            let mut work = pin!(
                AssertUnwindSafe(async { Abortable::new(work, self.abort).await }).catch_unwind()
            );
            poll_fn(|context| {
                let _entered = self.callers_runtime.as_ref().map(Handle::enter);
                work.as_mut().poll(context)
            })
            .await
        };
        let _ = self.report.send(report);
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Option<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        let Some((result, _)) = self.0.get_mut() else {
            return Poll::Ready(None);
        };
        Poll::Ready(match ready!(result.poll_unpin(context)) {
            Ok(Ok(result)) => result.ok(),
            Ok(Err(panic)) => resume_unwind(panic),
            Err(oneshot::Canceled) => None,
        })
    }
}

impl<T> Drop for JoinHandle<T> {
    fn drop(&mut self) {
        self.abort();
    }
}
