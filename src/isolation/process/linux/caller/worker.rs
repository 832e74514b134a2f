//! A fork at work.

use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::fork::{Fork, Silence};
use super::memory::MemoryGuard;
use super::template::Template;
use super::tenure::Tenure;
use crate::isolation::Permit;
use crate::isolation::cpu_clock::Stopwatch;
use crate::isolation::wire::{Caps, Down, Up};
use crate::isolation::{Event, GRACE, Unreported, Worker, WorkerRequest};
use crate::outcome::Limit;
use crate::request::{CallId, Ending, HostReply, Lifetime, Notice, Request};

pub(super) struct ProcessWorker {
    template: Arc<Template>,
    /// `None` only while it is dropped.
    tenure: Option<Tenure>,
    lifetime: Lifetime,
    permit: Option<Permit>,
    stopwatch: Option<Stopwatch>,
    has_outgrown: bool,
    has_ended_well: bool,
    is_reset_ordered: bool,
}

impl ProcessWorker {
    pub fn new(template: Arc<Template>, tenure: Tenure, wanted: &WorkerRequest) -> Self {
        if wanted.lifetime == Lifetime::OneRun {
            template.begin_run();
        }
        Self {
            template,
            tenure: Some(tenure),
            lifetime: wanted.lifetime,
            permit: wanted.permit.clone(),
            stopwatch: None,
            has_outgrown: false,
            has_ended_well: false,
            is_reset_ordered: false,
        }
    }

    fn tenure(&mut self) -> &mut Tenure {
        self.tenure.as_mut().expect("held until dropped")
    }

    fn fork(&mut self) -> &mut Fork {
        &mut self.tenure().fork
    }
}

impl Worker for ProcessWorker {
    fn start(&mut self, request: Request) {
        let (limits, lifetime) = (request.limits, self.lifetime);
        self.stopwatch = limits
            .cpu_time
            .and(self.tenure().clock)
            .and_then(Stopwatch::start);
        // Ordered now, the reset overlaps the caller's own work. But it would count as the run's.
        let orders_reset = self.tenure().runs_left > 0 && self.stopwatch.is_none();
        self.is_reset_ordered = orders_reset;
        let may_poll = self.template.has_cores_to_poll();
        let tenure = self.tenure();
        if lifetime == Lifetime::OneRun {
            tenure.cap_processor_time(limits.timeout);
        }
        if let Some(memory) = &mut tenure.memory {
            memory.begin_run(limits.max_memory);
        }
        tenure.fork.set_caps(Caps::for_worker(&limits));
        if orders_reset {
            tenure.fork.queue(&Down::Run(request));
            tenure.fork.send(&Down::Reset { may_poll });
            if may_poll {
                tenure.fork.poll_for_a_moment();
            }
        } else {
            tenure.fork.send(&Down::Run(request));
        }
    }

    fn next_event(&mut self, mut until: Instant) -> Option<Event> {
        let Tenure { fork, memory, .. } = self.tenure.as_mut()?;
        if memory.as_mut().is_some_and(MemoryGuard::is_breached) {
            // What it has printed is still read.
            fork.kill();
            (*memory, self.has_outgrown) = (None, true);
        } else if let Some(memory) = memory {
            until = until.min(memory.next_look);
        }
        let garbage = match fork.receive(until).transpose()? {
            Ok(Up::Event(event @ (Event::Output(_) | Event::Told(_)))) => return Some(event),
            _ if self.has_outgrown => return Some(Event::Ended(Ending::Limit(Limit::MaxMemory))),
            Ok(Up::Event(event)) => {
                self.has_ended_well = matches!(
                    event,
                    Event::Ended(Ending::Finished(_) | Ending::Raised { .. })
                );
                return Some(event);
            }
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
        self.tenure.as_ref().map_or(0, |it| it.fork.unsent()) as u64
    }

    fn stop(&mut self) -> Unreported {
        self.has_ended_well = false;
        let (fork, mut words) = (self.fork(), Unreported::default());
        fork.ask_to_stop();
        let until = Instant::now() + GRACE;
        while Instant::now() < until
            && words.has_room()
            && let Ok(Some(Up::Event(event))) = fork.receive(until)
        {
            let is_last = matches!(event, Event::Told(Notice::StoppedAt(_)) | Event::Ended(_));
            words.add(event);
            if is_last {
                break;
            }
        }
        fork.kill();
        // All that it printed is in the pipe by now: it holds nothing back.
        while let Ok(Some(Up::Event(event))) = fork.receive(Instant::now()) {
            words.add(event);
        }
        words
    }

    fn cpu_time(&mut self) -> Option<Duration> {
        self.stopwatch?.read()
    }
}

impl Drop for ProcessWorker {
    fn drop(&mut self) {
        let Some(mut tenure) = self.tenure.take() else {
            return;
        };
        if self.lifetime == Lifetime::OneRun {
            self.template.end_run();
        }
        if !(self.has_ended_well && tenure.can_serve_again()) {
            return self.template.retire(tenure.fork, self.permit.take());
        }
        if !self.is_reset_ordered {
            tenure.fork.send(&Down::Reset { may_poll: false });
        }
        tenure.runs_left -= 1;
        tenure.fork.forget_waker();
        self.template.keep(tenure);
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Write, pipe};
    use std::os::unix::net::UnixStream;
    use std::os::unix::process::CommandExt;
    use std::process::Command;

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
        let wanted = WorkerRequest {
            lifetime: Lifetime::OneRun,
            limits: Limits::default(),
            permit: None,
            has_own_workspace: false,
        };
        let mut worker =
            ProcessWorker::new(Arc::new(template), Tenure::new(fork, None, 0), &wanted);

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
