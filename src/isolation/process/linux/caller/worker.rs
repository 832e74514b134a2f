//! A fork at work.

use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use super::fork::{Fork, Silence};
use super::memory::MemoryGuard;
use super::template::Template;
use crate::isolation::slots::Slot;
use crate::isolation::wire::{Caps, Down, Up};
use crate::isolation::{Chunk, Event, Worker};
use crate::outcome::Limit;
use crate::request::{CallId, Ending, HostReply, Request};

pub(super) struct ProcessWorker {
    template: Arc<Template>,
    /// `None` only while it is dropped.
    fork: Option<Fork>,
    slot: Option<Slot>,
    memory: Option<MemoryGuard>,
    has_outgrown: bool,
}

impl ProcessWorker {
    pub fn new(
        template: Arc<Template>,
        fork: Fork,
        slot: Option<Slot>,
        memory: Option<MemoryGuard>,
    ) -> Self {
        Self {
            template,
            fork: Some(fork),
            slot,
            memory,
            has_outgrown: false,
        }
    }

    fn fork(&mut self) -> &mut Fork {
        self.fork.as_mut().expect("held until dropped")
    }
}

impl Worker for ProcessWorker {
    fn start(&mut self, request: Request) {
        if let Some(memory) = &mut self.memory {
            memory.begin_run(request.limits.max_memory);
        }
        self.fork().set_caps(Caps::for_worker(&request.limits));
        self.fork().send(&Down::Run(request));
    }

    fn next_event(&mut self, mut until: Instant) -> Option<Event> {
        if self.memory.as_mut().is_some_and(MemoryGuard::is_breached) {
            // What it has printed is still read.
            self.fork().kill();
            (self.memory, self.has_outgrown) = (None, true);
        } else if let Some(memory) = &self.memory {
            until = until.min(memory.next_look);
        }
        let has_outgrown = self.has_outgrown;
        let fork = self.fork();
        let garbage = match fork.receive(until).transpose()? {
            Ok(Up::Event(event @ Event::Output(_))) => return Some(event),
            _ if has_outgrown => return Some(Event::Ended(Ending::Limit(Limit::MaxMemory))),
            Ok(Up::Event(event)) => return Some(event),
            Err(Silence::Died) => return Some(Event::Ended(fork.cause_of_death())),
            Err(Silence::Garbage(error)) => error.to_string(),
            Ok(Up::Hello(_)) => "a hello came during a run".to_owned(),
        };
        fork.kill();
        let reason = format!("the worker sent garbage: {garbage}");
        Some(Event::Ended(Ending::Crashed(reason)))
    }

    fn wake_on_event(&mut self, waker: &Waker) {
        self.fork().wake_when_ready(waker);
    }

    fn reply(&mut self, id: CallId, reply: HostReply) {
        self.fork().send(&Down::Reply(id, reply));
    }

    fn unsent(&self) -> u64 {
        self.fork.as_ref().map_or(0, Fork::unsent) as u64
    }

    fn stop(&mut self) -> Vec<Chunk> {
        let fork = self.fork();
        fork.kill();
        // All that it printed is in the pipe by now: it holds nothing back.
        let mut output = Vec::new();
        while let Ok(Some(Up::Event(Event::Output(chunk)))) = fork.receive(Instant::now()) {
            output.push(chunk);
        }
        output
    }
}

impl Drop for ProcessWorker {
    fn drop(&mut self) {
        if let Some(fork) = self.fork.take() {
            self.template.retire(fork, self.slot.take());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Write, pipe};
    use std::os::unix::net::UnixStream;
    use std::os::unix::process::CommandExt;
    use std::process::Command;
    use std::time::Duration;

    use super::*;
    use crate::allowlist::Limits;
    use crate::outcome::Stream;

    /// How a run ends whose fork prints, writes `bytes` and `stderr`, and is gone.
    fn ending_after(bytes: &[u8], stderr: &str) -> String {
        let caps = Caps::for_worker(&Limits::default());
        let mut command = Command::new("true");
        command.process_group(0);
        let template = Template::spawn(command, UnixStream::pair().unwrap().0, caps, 0).unwrap();
        let (socket, mut their_socket) = UnixStream::pair().unwrap();
        let (pipe, mut their_pipe) = pipe().unwrap();
        let fork = Fork::new(socket, pipe, caps);
        let mut worker = ProcessWorker::new(Arc::new(template), fork, None, None);

        let output = Up::Event(Event::Output((Stream::Stdout, b"kept".to_vec())));
        their_pipe.write_all(&output.encode()).unwrap();
        their_pipe.write_all(bytes).unwrap();
        their_socket.write_all(stderr.as_bytes()).unwrap();
        drop(their_pipe);
        let until = Instant::now() + Duration::from_secs(60);
        let first = worker.next_event(until);
        assert!(matches!(first, Some(Event::Output((_, text))) if text == b"kept"));
        match worker.next_event(until) {
            Some(Event::Ended(Ending::Crashed(reason))) => reason,
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn garbage_is_a_crash() {
        assert_eq!(
            ending_after(b"not a frame at all", ""),
            "the worker sent garbage: a message is too large"
        );
        assert_eq!(
            ending_after(&Up::Hello("1".to_owned()).encode(), ""),
            "the worker sent garbage: a hello came during a run"
        );
        assert_eq!(ending_after(&[9, 0, 0], ""), "the worker died");
    }

    #[test]
    fn last_words_tell_a_crash_from_a_want_of_memory() {
        assert_eq!(
            ending_after(b"", "\nstack\x1b overflow\n"),
            "the worker died: stack overflow"
        );
        assert_eq!(
            ending_after(b"", "memory allocation of 64 bytes failed\n"),
            "Some(Ended(Limit(MaxMemory)))"
        );
    }
}
