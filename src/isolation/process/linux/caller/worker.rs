//! A fork at work.

use std::sync::Arc;
use std::time::Instant;

use super::fork::{Fork, Silence};
use super::slots::Slot;
use super::template::Template;
use crate::isolation::wire::{Down, Up};
use crate::isolation::{Chunk, Event, Worker};
use crate::request::{Ending, HostReply, Request};

pub(super) struct ProcessWorker {
    template: Arc<Template>,
    /// `None` only while it is dropped.
    held: Option<(Fork, Slot)>,
}

impl ProcessWorker {
    pub fn new(template: Arc<Template>, fork: Fork, slot: Slot) -> Self {
        let held = Some((fork, slot));
        Self { template, held }
    }

    fn fork(&mut self) -> &mut Fork {
        &mut self.held.as_mut().expect("held until dropped").0
    }
}

impl Worker for ProcessWorker {
    fn start(&mut self, request: Request) {
        self.fork().send(&Down::Run(request));
    }

    fn next_event(&mut self, until: Instant) -> Option<Event> {
        let fork = self.fork();
        let garbage = match fork.receive(until).transpose()? {
            Ok(Up::Event(event)) => return Some(event),
            Err(Silence::Died) => return Some(Event::Ended(fork.cause_of_death())),
            Err(Silence::Garbage(error)) => error.to_string(),
            Ok(Up::Hello(_)) => "a hello came during a run".to_owned(),
        };
        fork.kill();
        let reason = format!("the worker sent garbage: {garbage}");
        Some(Event::Ended(Ending::Crashed(reason)))
    }

    fn reply(&mut self, reply: HostReply) {
        self.fork().send(&Down::Reply(reply));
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
        if let Some((fork, slot)) = self.held.take() {
            self.template.retire(fork, Some(slot));
        }
    }
}
