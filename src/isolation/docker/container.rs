//! One container, and the packets that pass over its stdin and stdout.
//!
//! A packet is a tag, a length (`<H` in Python's `struct`) and that many bytes. Only the supervisor
//! writes packets; the interpreter's messages travel inside them, unparsed. So a snippet can forge
//! its own result, but not a report of the supervisor's, and it cannot stop the timeout.

use std::io::{self, BufReader, Read};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant};

use futures::task::AtomicWaker;

use super::DockerError;
use super::client::{Client, Exit};
use super::engine::Engine;
use super::stdin_writer::StdinWriter;
use crate::config::{Limit, Limits};
use crate::isolation::Chunk;
use crate::outcome::Stream;
use crate::request::Usage;

/// How long a container has to end by itself, before the engine is told to kill it.
pub(super) const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// How the client exits when the container's first process gets SIGKILL, for whatever reason.
const KILLED: i32 = 137;

/// Packets read ahead. Past this, a snippet that prints waits for the caller.
const BACKLOG: usize = 16;

/// A packet for the supervisor.
pub(super) enum ToSupervisor<'a> {
    /// Start counting `timeout` and `cpu_time`, and resume the interpreter.
    Begin(&'a Limits),
    /// Pass these bytes to the interpreter.
    Relay(&'a [u8]),
    /// The interpreter has reported the run's end: freeze a session's, and kill other processes.
    EndRun,
    /// Have a session's snippet end its run, and exit if it does not do so soon.
    Interrupt,
}

/// A packet from the supervisor. It exits after any but the first seven.
#[derive(Debug)]
pub(super) enum Report {
    /// The container has started. The JSON describes its confinement, as seen from inside.
    Ready(Vec<u8>),
    Output(Chunk),
    /// Bytes from the interpreter.
    Relayed(Vec<u8>),
    /// The session's interpreter is suspended, and no other process is left.
    Frozen,
    /// Where the interpreter was when it was stopped.
    Stack(Vec<u8>),
    /// The supervisor is interrupting a session's snippet, which has met this limit.
    InterruptedFor(Limit),
    /// What the run took. It comes before the packet that says how the run ended.
    Used(Usage),
    TimedOut,
    OutOfCpuTime,
    OutOfMemory,
    /// The interpreter's exit code, or its signal negated.
    Exited(i32),
    /// The supervisor saw its stdin close, and has sent all output.
    Stopped,
    WokeBetweenRuns,
    Malformed,
    /// The container's stdout closed.
    Gone,
}

/// Dropping it kills and removes the container.
pub(super) struct Container {
    pub name: String,
    engine: Arc<Engine>,
    client: Client,
    stdin: Option<StdinWriter>,
    reports: Receiver<Report>,
    /// Taken from `reports`, and not yet received.
    peeked: Option<Report>,
    waker: Arc<AtomicWaker>,
}

impl Container {
    /// Runs `docker` with `args`, and sends `first` to the container outside any packet.
    pub fn spawn(
        engine: Arc<Engine>,
        name: String,
        args: &[String],
        first: Vec<u8>,
    ) -> Result<Self, DockerError> {
        let not_started = |error: io::Error| DockerError::Start {
            detail: error.to_string(),
        };
        let (writer, stdin) = StdinWriter::open().map_err(not_started)?;
        let mut client = Client::spawn(&engine.program, args, stdin, Stdio::piped())?;
        writer.send(first);
        let stdout = client.take_stdout();
        let (reporter, reports) = mpsc::sync_channel(BACKLOG);
        let container = Self {
            name,
            engine,
            client,
            stdin: Some(writer),
            reports,
            peeked: None,
            waker: Arc::default(),
        };
        let waker = container.waker.clone();
        let read = move || {
            let mut stdout = BufReader::new(stdout?);
            while let Ok(report) = read_report(&mut stdout)
                && reporter.send(report).is_ok()
            {
                waker.wake();
            }
            drop(reporter);
            waker.wake();
            io::copy(&mut stdout, &mut io::sink()).ok()
        };
        let thread = thread::Builder::new().name("snipbox-docker".into());
        thread.spawn(read).map_err(not_started)?;
        Ok(container)
    }

    pub fn send(&self, message: ToSupervisor) {
        let mut packets = Vec::new();
        let mut add = |tag, bytes: &[u8]| {
            packets.push(tag);
            packets.extend((bytes.len() as u16).to_le_bytes());
            packets.extend(bytes);
        };
        match message {
            ToSupervisor::Begin(limits) => {
                let seconds =
                    |time: Option<Duration>| time.map_or(f64::INFINITY, |it| it.as_secs_f64());
                let times = [Some(limits.timeout), limits.cpu_time].map(seconds);
                add(b'b', times.map(f64::to_le_bytes).as_flattened());
            }
            ToSupervisor::Relay(bytes) => bytes
                .chunks(u16::MAX.into())
                .for_each(|part| add(b'm', part)),
            ToSupervisor::EndRun => add(b's', &[]),
            ToSupervisor::Interrupt => add(b'i', &[]),
        }
        if let Some(stdin) = &self.stdin {
            stdin.send(packets);
        }
    }

    pub fn unsent(&self) -> usize {
        self.stdin.as_ref().map_or(0, StdinWriter::unsent)
    }

    /// The next report, or `None` if there is none by `until`.
    pub fn receive(&mut self, until: Instant) -> Option<Report> {
        if self.peeked.is_some() {
            return self.peeked.take();
        }
        let timeout = until.saturating_duration_since(Instant::now());
        match self.reports.recv_timeout(timeout) {
            Ok(report) => Some(report),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Report::Gone),
        }
    }

    /// Wakes `waker` when there is a report, which may be now.
    pub fn wake_on_report(&mut self, waker: &Waker) {
        self.waker.register(waker);
        self.peeked = self.receive(Instant::now());
        if self.peeked.is_some() {
            self.waker.wake();
        }
    }

    /// Tells the supervisor to end the snippet, send what it still has, and exit.
    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    pub fn kill(&self) {
        self.engine.remove(&self.name);
    }

    /// The client's exit status and stderr, once the container is [`Report::Gone`].
    pub fn exit_and_stderr(&mut self) -> (Option<Exit>, String) {
        (self.client.wait(GRACE_PERIOD), self.client.stderr_text())
    }

    /// Whether the supervisor itself was killed for memory, given the client's `exit`. `None` if it
    /// may have been, and the engine does not say.
    pub fn ran_out_of_memory(&self, exit: Option<Exit>) -> Option<bool> {
        match exit {
            Some(Exit::Failure(Some(KILLED)) | Exit::Unknown) => {
                self.engine.ran_out_of_memory(&self.name)
            }
            _ => Some(false),
        }
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        self.stdin = None;
        // Without a receiver, the reader thread discards what is left, so the client can finish.
        self.reports = mpsc::channel().1;
        // The client succeeds only once the container has ended and is removed.
        if self.client.wait(GRACE_PERIOD) != Some(Exit::Success) {
            self.engine.remove(&self.name);
            self.client.wait(GRACE_PERIOD);
        }
    }
}

fn read_report(stdout: &mut impl Read) -> io::Result<Report> {
    let mut header = [0; 3];
    stdout.read_exact(&mut header)?;
    let [tag, length @ ..] = header;
    if !b"fr12mslutcoxqw".contains(&tag) {
        return Ok(Report::Malformed);
    }
    let mut bytes = vec![0; u16::from_le_bytes(length).into()];
    stdout.read_exact(&mut bytes)?;
    Ok(match (tag, bytes.as_slice()) {
        (b'r', _) => Report::Ready(bytes),
        (b'1', _) => Report::Output((Stream::Stdout, bytes)),
        (b'2', _) => Report::Output((Stream::Stderr, bytes)),
        (b'm', _) => Report::Relayed(bytes),
        (b's', []) => Report::Frozen,
        (b'l', _) => Report::Stack(bytes),
        (b'u', numbers) if let ([nanoseconds, bytes], []) = numbers.as_chunks() => {
            Report::Used(Usage {
                cpu_time: Duration::from_nanos(u64::from_le_bytes(*nanoseconds)),
                peak_memory: u64::from_le_bytes(*bytes),
            })
        }
        (b'f', b"t") => Report::InterruptedFor(Limit::Timeout),
        (b'f', b"c") => Report::InterruptedFor(Limit::CpuTime),
        (b'c', []) => Report::OutOfCpuTime,
        (b't', []) => Report::TimedOut,
        (b'o', []) => Report::OutOfMemory,
        (b'x', &[low, high]) => Report::Exited(i16::from_le_bytes([low, high]).into()),
        (b'q', []) => Report::Stopped,
        (b'w', []) => Report::WokeBetweenRuns,
        _ => Report::Malformed,
    })
}
