//! The `Worker` of process isolation: one fork, for one run or one session.

use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::fork::{Fork, ReceiveError};
use super::kept_fork::KeptFork;
use super::limited_fork::LimitedFork;
use super::memory::MemoryGuard;
use super::template::Template;
use crate::config::Limit;
use crate::isolation::cpu_clock::Stopwatch;
use crate::isolation::wire::{Caps, FromWorker, ToWorker};
use crate::isolation::{Grace, Permit, Series, Unreported, Worker, WorkerEvent, WorkerRequest};
use crate::request::{CallId, Ending, HostReply, Lifetime, Request, Usage};

pub(super) struct ProcessWorker {
    template: Arc<Template>,
    /// `None` only while it is dropped.
    limited: Option<LimitedFork>,
    lifetime: Lifetime,
    permit: Option<Permit>,
    /// Where the fork goes afterwards, in place of the pool that all runs share.
    series: Option<Series>,
    stopwatch: Option<Stopwatch>,
    cpu_limit: Option<Duration>,
    is_over_memory: bool,
    has_ended_cleanly: bool,
    was_interrupted: bool,
    is_reset_sent: bool,
}

impl ProcessWorker {
    pub fn new(template: Arc<Template>, limited: LimitedFork, wanted: &WorkerRequest) -> Self {
        if wanted.lifetime == Lifetime::OneRun {
            template.begin_run();
        }
        Self {
            template,
            limited: Some(limited),
            lifetime: wanted.lifetime,
            permit: wanted.permit.clone(),
            series: None,
            stopwatch: None,
            cpu_limit: None,
            is_over_memory: false,
            has_ended_cleanly: false,
            was_interrupted: false,
            is_reset_sent: false,
        }
    }

    pub fn kept_for(mut self, series: Option<&Series>) -> Self {
        if series.is_some_and(|it| it.runs_left > 0) {
            self.template.expect_throughput();
        }
        self.series = series.cloned();
        self
    }

    fn limited(&mut self) -> &mut LimitedFork {
        self.limited.as_mut().expect("held until dropped")
    }

    fn fork(&mut self) -> &mut Fork {
        &mut self.limited().fork
    }
}

impl Worker for ProcessWorker {
    fn start(&mut self, request: Request) {
        let (limits, lifetime) = (request.limits, self.lifetime);
        self.stopwatch = self.limited().clock.and_then(Stopwatch::start);
        self.cpu_limit = limits.cpu_time;
        // A reset that is sent with the run overlaps the caller's own work afterwards. But it would
        // count toward `cpu_time`, so under that limit it is sent later.
        let sends_reset = self.limited().runs_left > 0 && self.cpu_limit.is_none();
        self.is_reset_sent = sends_reset;
        // Polling spends processor time to save waiting, and a series is for throughput.
        let may_poll = self.series.is_none() && self.template.has_cores_to_poll();
        let limited = self.limited();
        if lifetime == Lifetime::OneRun {
            limited.cap_processor_time(limits.timeout);
        }
        if let Some(memory) = &mut limited.memory {
            memory.begin_run(limits.max_memory);
        }
        limited.fork.set_caps(Caps::for_worker(&limits));
        if sends_reset {
            limited.fork.queue(&ToWorker::Run(request));
            limited.fork.send(&ToWorker::Reset { may_poll });
            if may_poll {
                limited.fork.poll_briefly();
            }
        } else {
            limited.fork.send(&ToWorker::Run(request));
        }
    }

    fn next_event(&mut self, mut until: Instant) -> Option<WorkerEvent> {
        let LimitedFork { fork, memory, .. } = self.limited.as_mut()?;
        if self.is_over_memory {
            // It has been killed.
        } else if memory.as_mut().is_some_and(MemoryGuard::is_exceeded) {
            // Its output so far is still read from the pipe below.
            fork.kill();
            self.is_over_memory = true;
        } else if let Some(memory) = memory {
            until = until.min(memory.next_check);
        }
        let garbage = match fork.receive(until).transpose()? {
            Ok(FromWorker::Event(event @ (WorkerEvent::Output(_) | WorkerEvent::Notice(_)))) => {
                return Some(event);
            }
            _ if self.is_over_memory => {
                return Some(WorkerEvent::Ended(Ending::Limit(Limit::MaxMemory)));
            }
            Ok(FromWorker::Event(event)) => {
                self.has_ended_cleanly = matches!(
                    event,
                    WorkerEvent::Ended(Ending::Finished(_) | Ending::Raised { .. })
                );
                return Some(event);
            }
            Err(ReceiveError::Died) => return Some(WorkerEvent::Ended(fork.cause_of_death())),
            Err(ReceiveError::Malformed(error)) => error.to_string(),
            Ok(FromWorker::Hello(_)) => "a hello came during a run".to_owned(),
        };
        fork.kill();
        let reason = format!("the worker sent garbage: {garbage}");
        Some(WorkerEvent::Ended(Ending::Crashed(reason)))
    }

    fn wake_on_event(&mut self, waker: &Waker) {
        self.fork().wake_when_ready(waker);
    }

    fn reply(&mut self, id: CallId, reply: HostReply) {
        self.fork().send(&ToWorker::Reply(id, reply));
    }

    fn unsent(&self) -> u64 {
        self.limited.as_ref().map_or(0, |it| it.fork.unsent()) as u64
    }

    fn grace(&mut self) -> Option<Grace> {
        Some(Grace::begin(self.limited().clock, self.lifetime))
    }

    fn interrupt(&mut self) {
        self.was_interrupted = true;
        self.fork().ask_to_stop();
    }

    fn stop(&mut self) -> Unreported {
        self.has_ended_cleanly = false;
        let (fork, mut unreported) = (self.fork(), Unreported::default());
        fork.kill();
        // All that it printed is in the pipe by now, since a fork buffers no output.
        while let Ok(Some(FromWorker::Event(event))) = fork.receive(Instant::now()) {
            unreported.add(event);
        }
        unreported
    }

    fn cpu_time(&mut self) -> Option<Duration> {
        self.stopwatch?.read()
    }

    /// A fork that was killed has reported nothing, and one with another allocator no memory.
    fn usage(&mut self, reported: Option<Usage>) -> Usage {
        // The fork's own figure is more exact, but a run that met its limit did so by ours.
        let past_limit =
            (self.cpu_limit).and_then(|limit| self.cpu_time().filter(|it| *it > limit));
        let cpu_time = past_limit
            .or(reported.map(|it| it.cpu_time))
            .or_else(|| self.cpu_time());
        let counted = reported.map(|it| it.peak_memory).filter(|it| *it > 0);
        let resident = || self.limited().memory.as_mut().map(MemoryGuard::peak_growth);
        Usage {
            cpu_time: cpu_time.unwrap_or_default(),
            peak_memory: counted.or_else(resident).unwrap_or(0),
        }
    }
}

impl Drop for ProcessWorker {
    fn drop(&mut self) {
        let Some(mut limited) = self.limited.take() else {
            return;
        };
        if self.lifetime == Lifetime::OneRun {
            self.template.end_run();
        }
        if !self.has_ended_cleanly || self.was_interrupted || !limited.can_serve_again() {
            return self.template.discard(limited.fork, self.permit.take());
        }
        if !self.is_reset_sent {
            limited.fork.send(&ToWorker::Reset { may_poll: false });
        }
        limited.runs_left -= 1;
        limited.fork.forget_waker();
        match &self.series {
            Some(series) => series.keep(KeptFork(Some((self.template.clone(), limited)))),
            None => self.template.put_used(limited),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Write, pipe};
    use std::os::unix::net::UnixStream;
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use super::*;
    use crate::config::Limits;
    use crate::outcome::Stream;

    /// How a run ends whose fork prints, writes `bytes` and `stderr`, and then dies.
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
            series: None,
        };
        let mut worker = ProcessWorker::new(
            Arc::new(template),
            LimitedFork::new(fork, None, 0, 0),
            &wanted,
        );

        let output = FromWorker::Event(WorkerEvent::Output((Stream::Stdout, b"kept".to_vec())));
        their_pipe.write_all(&output.encode()).unwrap();
        their_pipe.write_all(bytes).unwrap();
        their_socket.write_all(stderr.as_bytes()).unwrap();
        drop(their_pipe);
        let until = Instant::now() + Duration::from_secs(60);
        let first = worker.next_event(until);
        assert!(matches!(first, Some(WorkerEvent::Output((_, text))) if text == b"kept"));
        match worker.next_event(until) {
            Some(WorkerEvent::Ended(Ending::Crashed(reason))) => reason,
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
            ending_after(&FromWorker::Hello("1".to_owned()).encode(), ""),
            "the worker sent garbage: a hello came during a run"
        );
        assert_eq!(ending_after(&[9, 0, 0], ""), "the worker died");
    }

    #[test]
    fn stderr_tells_a_crash_from_a_failed_allocation() {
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
