//! Bounds the memory that bodies and replies take, and for how long a slow client holds it.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Bytes, Incoming};
use snipbox::Limits;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout_at};

use super::refusal::Refusal;

/// A body or a reply up to this size never waits for room, so large ones cannot hold it up. The
/// number of connections bounds their sum.
const SMALL: usize = 64 << 10;

/// Large bodies together may take this many times `max_body`, and so may large replies.
const ROOM_IN_BODIES: usize = 8;

/// Eight of these fit in a semaphore's `u32`.
pub const LARGEST_MAX_BODY: u64 = 500 << 20;

/// A share of the room, until it is dropped.
pub type Reservation = Option<OwnedSemaphorePermit>;

pub struct Buffers {
    pub client_timeout: Duration,
    max_body: usize,
    // Apart, since a request that has its body's room must be able to get its reply's.
    bodies: Arc<Semaphore>,
    replies: Arc<Semaphore>,
}

impl Buffers {
    pub fn new(max_body: usize, client_timeout: Duration) -> Self {
        let room = || Arc::new(Semaphore::new(ROOM_IN_BODIES * max_body));
        Self {
            client_timeout,
            max_body,
            bodies: room(),
            replies: room(),
        }
    }

    /// What is larger than all the room takes all of it.
    async fn reserve(&self, room: &Arc<Semaphore>, size: usize) -> Reservation {
        let size = (size > SMALL).then(|| size.min(ROOM_IN_BODIES * self.max_body))?;
        room.clone().acquire_many_owned(size as u32).await.ok()
    }

    pub async fn reserve_for_reply(&self, size: usize) -> Reservation {
        self.reserve(&self.replies, size).await
    }

    pub async fn read(&self, mut body: Incoming) -> Result<(Vec<u8>, Reservation), Refusal> {
        let size = body.size_hint().exact().unwrap_or(self.max_body as u64);
        if size > self.max_body as u64 {
            return Err(self.too_large());
        }
        let (mut bytes, mut reservation) = (Vec::new(), None);
        let mut deadline = Instant::now() + self.client_timeout;
        while let Some(frame) =
            (timeout_at(deadline, body.frame()).await).map_err(|_| self.too_slow())?
        {
            let frame =
                frame.map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error.to_string()))?;
            let piece = frame.into_data().unwrap_or_default();
            let length = bytes.len() + piece.len();
            if length > self.max_body {
                return Err(self.too_large());
            } else if length > SMALL && reservation.is_none() {
                // The whole at once: bodies that each held a part could all wait for each other.
                let since = Instant::now();
                reservation = self.reserve(&self.bodies, size as usize).await;
                deadline += since.elapsed();
                bytes.reserve_exact(size as usize - bytes.len());
            }
            bytes.extend_from_slice(&piece);
        }
        // A body in chunks has reserved the most that it could have been.
        let kept = reservation.and_then(|mut it| it.split(bytes.len()));
        Ok((bytes, kept))
    }

    /// The bytes of a reply. Unless hyper has sent them all in time, `too_slow` is notified.
    pub fn outgoing(
        &self,
        bytes: Vec<u8>,
        reservation: Reservation,
        too_slow: Arc<Notify>,
    ) -> Bytes {
        let deadline = sleep(self.client_timeout);
        let timer = tokio::spawn(async move {
            deadline.await;
            too_slow.notify_one();
        });
        Bytes::from_owner(Outgoing {
            bytes,
            timer: timer.abort_handle(),
            _reservation: reservation,
        })
    }

    fn too_large(&self) -> Refusal {
        let most = Limits::format_size(self.max_body as u64);
        let detail = format!("the body is larger than {most}; raise the server's --max-body");
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
    }

    fn too_slow(&self) -> Refusal {
        let time = humantime::format_duration(self.client_timeout);
        let detail =
            format!("the body did not arrive within the server's --client-timeout of {time}");
        Refusal::new(StatusCode::REQUEST_TIMEOUT, detail)
    }
}

struct Outgoing {
    bytes: Vec<u8>,
    timer: AbortHandle,
    _reservation: Reservation,
}

impl AsRef<[u8]> for Outgoing {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Outgoing {
    fn drop(&mut self) {
        self.timer.abort();
    }
}
