//! Work on another thread, as a future.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{AbortHandle, Abortable, Aborted, LocalBoxFuture};

use crate::forks::Local;

/// Makes an errand's future, on the thread that will poll it. That future never panics.
pub type Job = Box<dyn FnOnce() -> LocalBoxFuture<'static, ()> + Send>;

/// Gives the work's result, or `None` if it was aborted or has no thread in this process. A panic
/// in the work is passed on. Dropping it aborts the work.
pub struct Errand<T>(Local<Link<T>>);

struct Link<T> {
    result: oneshot::Receiver<std::thread::Result<Result<T, Aborted>>>,
    abort: AbortHandle,
}

impl<T: Send + 'static> Errand<T> {
    pub(super) fn new(work: impl AsyncFnOnce() -> T + Send + 'static) -> (Self, Job) {
        let (report, result) = oneshot::channel();
        let (abort, registration) = AbortHandle::new_pair();
        // The work's future is dropped within this one, and so before the result is out.
        let work = async move || Abortable::new(async { work().await }, registration).await;
        #[cfg(feature = "tokio")]
        let work = in_callers_runtime(work);
        let job: Job = Box::new(move || {
            let work = AssertUnwindSafe(work()).catch_unwind();
            Box::pin(work.map(|result| drop(report.send(result))))
        });
        (Self(Local::new(Link { result, abort })), job)
    }
}

impl<T> Errand<T> {
    /// Has the work dropped at its next `await`. This future ends once that has happened.
    pub fn abort(&self) {
        self.0.get().inspect(|link| link.abort.abort());
    }
}

impl<T> Future for Errand<T> {
    type Output = Option<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        let Some(link) = self.0.get_mut() else {
            return Poll::Ready(None);
        };
        Poll::Ready(match ready!(link.result.poll_unpin(context)) {
            Ok(Ok(result)) => result.ok(),
            Ok(Err(panic)) => resume_unwind(panic),
            Err(oneshot::Canceled) => None,
        })
    }
}

impl<T> Drop for Errand<T> {
    fn drop(&mut self) {
        self.abort();
    }
}

/// Lets `work` use the timers and sockets of the calling thread's tokio runtime, if it has one.
#[cfg(feature = "tokio")]
fn in_callers_runtime<T>(work: impl AsyncFnOnce() -> T + Send) -> impl AsyncFnOnce() -> T + Send {
    let runtime = tokio::runtime::Handle::try_current().ok();
    async move || {
        let mut work = std::pin::pin!(work());
        std::future::poll_fn(|context| {
            let _entered = runtime.as_ref().map(tokio::runtime::Handle::enter);
            work.as_mut().poll(context)
        })
        .await
    }
}
