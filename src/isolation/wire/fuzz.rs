//! The entry point for `fuzz/`, since messages are not public.

use super::{Caps, Decoder, FromWorker};
use crate::config::{Isolation, Limits};
use crate::isolation::WorkerEvent;
use crate::request::Ending;
use crate::value::Value;

impl Isolation {
    /// Reads `bytes` as a parent reads a worker or a container, and returns the runs' results.
    /// Panics if a message that it accepts does not survive being sent again.
    pub fn fuzz_messages(bytes: &[u8]) -> Vec<Value> {
        let decoder = || Decoder::new(Caps::for_worker(&Limits::default()));
        let (mut stream, mut results) = (decoder(), Vec::new());
        for piece in bytes.chunks(61) {
            stream.push(piece);
            while let Some(message) = stream.next_from_worker().transpose() {
                let Ok(message) = message else { return results };
                let (frame, mut again) = (message.encode(), decoder());
                again.push(&frame);
                assert_eq!(again.next_from_worker().unwrap().unwrap().encode(), frame);
                if let FromWorker::Event(WorkerEvent::Ended(Ending::Finished(value))) = message {
                    results.push(value);
                }
            }
        }
        results
    }
}
