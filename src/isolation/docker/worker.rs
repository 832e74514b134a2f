//! Runs in a container that has started and passed its checks.

use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use super::Workspace;
use super::client::Exit;
use super::container::{Container, Order, Report};
use super::old_python::OldPython;
use crate::isolation::wire::{Caps, Decoder, Down, Up};
use crate::isolation::{Chunk, Demand, Event, Worker};
use crate::outcome::{Limit, Value};
use crate::request::{CallId, Ending, HostReply, Lifetime, Request};

const DIED: &str = "the container died";

pub(super) struct DockerWorker {
    container: Container,
    decoder: Decoder,
    lifetime: Lifetime,
    old_python: Option<OldPython>,
    /// How the interpreter says that the run ended. It stands once nothing runs any more.
    claimed: Option<Ending>,
    is_gone: bool,
    /// Keeps the folder until the container, which is dropped first, is gone.
    _workspace: Arc<Workspace>,
}

impl DockerWorker {
    pub fn new(
        container: Container,
        workspace: Arc<Workspace>,
        demand: &Demand,
        python_minor: u8,
    ) -> Self {
        Self {
            container,
            decoder: Decoder::new(Caps::for_worker(&demand.limits)),
            lifetime: demand.lifetime,
            old_python: OldPython::new(python_minor),
            claimed: None,
            is_gone: false,
            _workspace: workspace,
        }
    }

    /// The next event among the interpreter's messages that have arrived.
    fn relayed_event(&mut self) -> Option<Event> {
        loop {
            let fault = match self.decoder.next_up() {
                Ok(None) => return None,
                Ok(Some(Up::Event(Event::Ended(
                    ending @ (Ending::Finished(_) | Ending::Raised { .. }),
                )))) => {
                    if self.claimed.replace(ending).is_none() {
                        self.container.send(Order::Settle);
                        continue;
                    }
                    "the run ended twice".to_owned()
                }
                Ok(Some(Up::Event(event))) => return Some(event),
                Ok(Some(_)) => "a message is out of place".to_owned(),
                Err(error) => error.to_string(),
            };
            return Some(Event::Ended(broke_protocol(&fault)));
        }
    }

    fn interpreter_exited(&mut self, code: i32) -> Ending {
        match (code, self.lifetime) {
            // A script may also end well through `os._exit(0)`, or as another program.
            (0, Lifetime::OneRun) => self.claimed.take().unwrap_or(Ending::Finished(Value::None)),
            (0.., _) => Ending::Crashed(format!("Python exited with code {code}")),
            _ => Ending::Crashed(format!("Python was killed by signal {}", -code)),
        }
    }

    fn container_died(&mut self) -> Ending {
        let (exit, mut said) = self.container.last_words();
        match self.container.ran_out_of_memory(exit) {
            Some(true) => return Ending::Limit(Limit::MaxMemory),
            None if said.is_empty() => {
                said = "it may have run out of memory, which Podman does not report".into();
            }
            _ => {}
        }
        let code = exit.and_then(Exit::code);
        let code = code
            .map(|code| format!(" with code {code}"))
            .unwrap_or_default();
        let separator = if said.is_empty() { "" } else { ": " };
        Ending::Crashed(format!("{DIED}{code}{separator}{said}"))
    }
}

impl Worker for DockerWorker {
    fn start(&mut self, request: Request) {
        if let Some(python) = &mut self.old_python {
            python.begin_run(&request.code);
        }
        self.decoder.set_caps(Caps::for_worker(&request.limits));
        self.container.send(Order::Begin(request.limits.timeout));
        self.container
            .send(Order::Relay(&Down::Run(request).encode()));
    }

    fn next_event(&mut self, until: Instant) -> Option<Event> {
        let mut ending = loop {
            if let Some(event) = self.relayed_event() {
                return Some(event);
            }
            break match self.container.receive(until)? {
                Report::Output(chunk) => return Some(Event::Output(chunk)),
                Report::Relayed(bytes) => {
                    self.decoder.push(&bytes);
                    if Instant::now() < until {
                        continue;
                    }
                    return self.relayed_event();
                }
                Report::Settled if self.claimed.is_some() => self.claimed.take()?,
                Report::TimedOut => Ending::Limit(Limit::Timeout),
                Report::OutOfMemory => Ending::Limit(Limit::MaxMemory),
                Report::Exited(code) => self.interpreter_exited(code),
                Report::Restless => Ending::Crashed("Python woke or died between runs".into()),
                Report::Gone => {
                    self.is_gone = true;
                    Ending::Crashed(DIED.into())
                }
                Report::Ready(_) | Report::Settled | Report::Stopped | Report::Garbled => {
                    broke_protocol("a packet is unknown or out of place")
                }
            };
        };
        if let (
            Ending::Raised {
                exception,
                denial: None,
            },
            Some(python),
        ) = (&mut ending, &self.old_python)
        {
            exception.hint = python.hint(exception);
        }
        Some(Event::Ended(ending))
    }

    fn wake_on_event(&mut self, waker: &Waker) {
        self.container.wake_on_report(waker);
    }

    fn reply(&mut self, id: CallId, reply: HostReply) {
        self.container
            .send(Order::Relay(&Down::Reply(id, reply).encode()));
    }

    fn unsent(&self) -> u64 {
        self.container.unsent() as u64
    }

    fn stop(&mut self) -> Vec<Chunk> {
        self.container.stop()
    }

    fn inquest(&mut self) -> Option<Ending> {
        self.is_gone.then(|| self.container_died())
    }
}

fn broke_protocol(fault: &str) -> Ending {
    Ending::Crashed(format!("the container broke the protocol: {fault}"))
}
