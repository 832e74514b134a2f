//! What the end of stdin means for the calls that are still unanswered.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::sync::watch;

/// A script may write its requests and close stdin at once, so a call this quick is still answered.
const QUICK_CALL: Duration = Duration::from_secs(1);
/// No call starts later than this after the end. rmcp drops replies from five seconds on.
const LAST_START: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Shutdown {
    ended_at: watch::Sender<Option<Instant>>,
    stopped_a_call: AtomicBool,
}

impl Shutdown {
    pub fn note_end_of_input(&self) {
        self.ended_at.send_replace(Some(Instant::now()));
    }

    /// Whether calls that have not started are now refused.
    pub fn refuses_calls(&self) -> bool {
        self.stopped_a_call.load(Ordering::Relaxed)
            || self
                .ended_at
                .borrow()
                .is_some_and(|end| end.elapsed() > LAST_START)
    }

    /// Awaits `call`, unless it is slow and stdin ends.
    pub async fn unless_overdue<T>(&self, call: impl Future<Output = T>) -> Option<T> {
        let overdue = async {
            tokio::time::sleep(QUICK_CALL).await;
            let _ = self.ended_at.subscribe().wait_for(Option::is_some).await;
            self.stopped_a_call.store(true, Ordering::Relaxed);
        };
        tokio::select! {
            biased;
            answer = call => Some(answer),
            () = overdue => None,
        }
    }
}
