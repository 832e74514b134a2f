//! The worker for a container that has started and passed its checks.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use serde_json::json;

use super::client::Exit;
use super::confinement::ContainerFacts;
use super::container::{Container, GRACE_PERIOD, Report, ToSupervisor};
use super::old_python::OldPython;
use super::{DockerError, stack};
use crate::config::Limit;
use crate::error::Error;
use crate::file_ops::{WORKSPACE, within};
use crate::isolation::wire::{Caps, Decoder, FromWorker, ToWorker};
use crate::isolation::{Grace, Unreported, Worker, WorkerEvent, WorkerRequest};
use crate::request::{CallId, Ending, HostReply, Lifetime, Notice, Request};
use crate::value::Value;
use crate::workspace::{Snapshot, Workspace};

const DIED: &str = "the container died";

pub(super) const NO_CPU_TIME: &str = "the count of processor time";

pub(super) struct DockerWorker {
    container: Container,
    decoder: Decoder,
    lifetime: Lifetime,
    old_python: Option<OldPython>,
    counts_cpu_time: bool,
    filename: String,
    /// The workspace as the run found it, and the run's `max_memory`.
    before: Option<(Snapshot, u64)>,
    /// The ending that the interpreter sent. A snippet can forge it, so it counts only once the
    /// supervisor confirms that nothing is running.
    unconfirmed_ending: Option<Ending>,
    /// What is left to report of a run that is over: these notices, and then `ending`.
    notices: VecDeque<Notice>,
    ending: Option<Ending>,
    /// The limit for which the supervisor has interrupted this run.
    met_limit: Option<Limit>,
    is_interrupted: bool,
    is_gone: bool,
    /// The run's input files, by their paths in the workspace.
    given: Vec<String>,
    /// Dropped after the container.
    workspace: Arc<Workspace>,
}

impl DockerWorker {
    pub fn new(
        container: Container,
        workspace: Arc<Workspace>,
        request: &WorkerRequest,
        found: &ContainerFacts,
    ) -> Self {
        Self {
            container,
            decoder: Decoder::new(Caps::for_worker(&request.limits)),
            lifetime: request.lifetime,
            old_python: OldPython::new(found.python_minor),
            counts_cpu_time: found.counts_cpu_time,
            filename: String::new(),
            before: None,
            unconfirmed_ending: None,
            notices: VecDeque::new(),
            ending: None,
            met_limit: None,
            is_interrupted: false,
            is_gone: false,
            given: Vec::new(),
            workspace,
        }
    }

    fn note_changed_files(&mut self) {
        if let Some((before, max_memory)) = self.before.take() {
            self.notices
                .extend(before.changes(&self.workspace, max_memory));
            let kept = self
                .given
                .drain(..)
                .filter(|path| self.workspace.has_file(path));
            self.notices.extend(kept.map(Notice::FileKept));
        }
    }

    fn stopped_at(&self, stack: &[u8]) -> Option<WorkerEvent> {
        stack::line_in(stack, &self.filename)
            .map(|line| WorkerEvent::Notice(Notice::StoppedAt(line)))
    }

    /// The next event of a run that is over.
    fn final_event(&mut self) -> Option<WorkerEvent> {
        let notice = self.notices.pop_front().map(WorkerEvent::Notice);
        notice.or_else(|| self.ending.take().map(WorkerEvent::Ended))
    }

    /// The next event among the interpreter's messages that have arrived.
    fn relayed_event(&mut self) -> Option<WorkerEvent> {
        loop {
            let fault = match self.decoder.next_from_worker() {
                Ok(None) => return None,
                Ok(Some(FromWorker::Event(WorkerEvent::Ended(
                    ending @ (Ending::Finished(_) | Ending::Raised { .. }),
                )))) => {
                    if self.unconfirmed_ending.replace(ending).is_none() {
                        self.container.send(ToSupervisor::EndRun);
                        continue;
                    }
                    "the run ended twice".to_owned()
                }
                Ok(Some(FromWorker::Event(
                    event @ (WorkerEvent::Output(_)
                    | WorkerEvent::Question(..)
                    | WorkerEvent::Withdrawn(_)
                    | WorkerEvent::Notice(Notice::Denied(_) | Notice::Exited(_))
                    | WorkerEvent::Ended(_)),
                ))) => return Some(event),
                Ok(Some(_)) => "a message is out of place".to_owned(),
                Err(error) => error.to_string(),
            };
            return Some(WorkerEvent::Ended(broke_protocol(&fault)));
        }
    }

    fn interpreter_exited(&mut self, code: i32) -> Ending {
        if code >= 0 && self.unconfirmed_ending.is_none() {
            self.notices.push_back(Notice::Exited(code));
        }
        match (code, self.lifetime) {
            // A script may also end well through `os._exit(0)`, or as another program.
            (0, Lifetime::OneRun) => self
                .unconfirmed_ending
                .take()
                .unwrap_or(Ending::Finished(Value::None)),
            (0.., _) => Ending::Crashed(format!("Python exited with code {code}")),
            _ => Ending::Crashed(format!("Python was killed by signal {}", -code)),
        }
    }

    fn container_died(&mut self) -> Ending {
        let (exit, mut stderr) = self.container.exit_and_stderr();
        match self.container.ran_out_of_memory(exit) {
            Some(true) => return Ending::Limit(Limit::MaxMemory),
            None if stderr.is_empty() => {
                stderr = "it may have run out of memory, which Podman does not report".into();
            }
            _ => {}
        }
        let code = exit.and_then(Exit::code);
        let code = code
            .map(|code| format!(" with code {code}"))
            .unwrap_or_default();
        let separator = if stderr.is_empty() { "" } else { ": " };
        Ending::Crashed(format!("{DIED}{code}{separator}{stderr}"))
    }
}

impl Worker for DockerWorker {
    fn prepare(&mut self, request: &mut Request) -> Result<(), Error> {
        if request.limits.cpu_time.is_some() && !self.counts_cpu_time {
            let error = DockerError::LimitDropped { limit: NO_CPU_TIME };
            self.ending = Some(Ending::Crashed(error.to_string()));
            return Ok(());
        }
        self.ending = None;
        let given = request.environment.files.iter();
        self.given =
            Vec::from_iter(given.filter_map(|(path, _)| Some(within(path, WORKSPACE)?.to_owned())));
        self.workspace
            .write_inputs(&mut request.environment.files)?;
        self.before = Some((Snapshot::take(&self.workspace), request.limits.max_memory));
        Ok(())
    }

    fn start(&mut self, request: Request) {
        if self.ending.is_some() {
            return;
        }
        (self.met_limit, self.is_interrupted) = (None, false);
        self.filename.clone_from(&request.filename);
        if let Some(python) = &mut self.old_python {
            python.begin_run(&request.code);
        }
        self.decoder.set_caps(Caps::for_worker(&request.limits));
        self.container.send(ToSupervisor::Begin(&request.limits));
        let setup = json!({
            "awaitable": request.environment.awaitable,
            "harness": super::runner::harness_modules(&request),
        })
        .to_string();
        for message in [ToWorker::Setup(setup), ToWorker::Run(request)] {
            self.container.send(ToSupervisor::Relay(&message.encode()));
        }
    }

    fn next_event(&mut self, until: Instant) -> Option<WorkerEvent> {
        if self.ending.is_some() {
            return self.final_event();
        }
        let mut is_past_until = false;
        let mut ending = loop {
            match self.relayed_event() {
                Some(WorkerEvent::Ended(ending)) => break ending,
                None if is_past_until => return None,
                None => {}
                event => return event,
            }
            break match self.container.receive(until)? {
                Report::Output(chunk) => return Some(WorkerEvent::Output(chunk)),
                Report::Relayed(bytes) => {
                    self.decoder.push(&bytes);
                    is_past_until = Instant::now() >= until;
                    continue;
                }
                Report::Frozen if self.unconfirmed_ending.is_some() => {
                    if self.met_limit.is_some() {
                        self.notices.push_back(Notice::Unwound { is_usable: true });
                    }
                    self.unconfirmed_ending.take()?
                }
                Report::InterruptedFor(limit) => {
                    self.met_limit = Some(limit);
                    continue;
                }
                Report::Stack(stack) => match self.stopped_at(&stack) {
                    None => continue,
                    event => return event,
                },
                Report::Used(usage) => return Some(WorkerEvent::Notice(Notice::Used(usage))),
                Report::OutOfCpuTime => Ending::Limit(Limit::CpuTime),
                Report::TimedOut => Ending::Limit(Limit::Timeout),
                Report::OutOfMemory => Ending::Limit(Limit::MaxMemory),
                Report::Exited(code) => self.interpreter_exited(code),
                Report::WokeBetweenRuns => {
                    Ending::Crashed("Python woke or died between runs".into())
                }
                Report::Gone => {
                    self.is_gone = true;
                    Ending::Crashed(DIED.into())
                }
                Report::Ready(_) | Report::Frozen | Report::Stopped | Report::Malformed => {
                    broke_protocol("a packet is unknown or out of place")
                }
            };
        };
        if !matches!(ending, Ending::Limit(Limit::MaxMemory)) {
            ending = self.met_limit.map_or(ending, Ending::Limit);
        }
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
        self.note_changed_files();
        self.ending = Some(ending);
        self.final_event()
    }

    fn wake_on_event(&mut self, waker: &Waker) {
        match self.ending {
            Some(_) => waker.wake_by_ref(),
            None => self.container.wake_on_report(waker),
        }
    }

    fn reply(&mut self, id: CallId, reply: HostReply) {
        self.container
            .send(ToSupervisor::Relay(&ToWorker::Reply(id, reply).encode()));
    }

    fn unsent(&self) -> u64 {
        self.container.unsent() as u64
    }

    fn grace(&mut self) -> Option<Grace> {
        (self.lifetime == Lifetime::Session).then(|| Grace::begin(None, self.lifetime))
    }

    fn interrupt(&mut self) {
        if !std::mem::replace(&mut self.is_interrupted, true) {
            self.container.send(ToSupervisor::Interrupt);
        }
    }

    fn stop(&mut self) -> Unreported {
        self.container.close_stdin();
        let (until, mut unreported) = (Instant::now() + GRACE_PERIOD, Unreported::default());
        // If the run had ended already, no output is left to wait for.
        let mut has_exited = self.ending.is_some();
        while !has_exited && unreported.has_room() && Instant::now() < until {
            match self.container.receive(until) {
                Some(Report::Output(chunk)) => unreported.add(WorkerEvent::Output(chunk)),
                Some(Report::Used(usage)) => {
                    unreported.add(WorkerEvent::Notice(Notice::Used(usage)))
                }
                Some(Report::Stack(stack)) => {
                    if let Some(event) = self.stopped_at(&stack) {
                        unreported.add(event);
                    }
                }
                Some(Report::Relayed(bytes)) => {
                    self.decoder.push(&bytes);
                    unreported.size += bytes.len();
                    while let Ok(Some(FromWorker::Event(event))) = self.decoder.next_from_worker() {
                        if matches!(event, WorkerEvent::Notice(Notice::Denied(_))) {
                            unreported.add(event);
                        }
                    }
                }
                Some(Report::Ready(_) | Report::Frozen | Report::InterruptedFor(_)) | None => {}
                Some(_) => has_exited = true,
            }
        }
        if !has_exited {
            self.container.kill();
        }
        self.notices.extend(unreported.notices);
        self.note_changed_files();
        unreported.notices = std::mem::take(&mut self.notices).into();
        unreported
    }

    fn diagnose_crash(&mut self) -> Option<Ending> {
        self.is_gone.then(|| self.container_died())
    }
}

fn broke_protocol(fault: &str) -> Ending {
    Ending::Crashed(format!("the container broke the protocol: {fault}"))
}
