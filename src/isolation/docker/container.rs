//! One container, and the packets that pass over its stdin and stdout.
//!
//! A packet is a tag, a length (`<H` in Python's `struct`) and that many bytes. Only the supervisor
//! writes packets; the interpreter's messages travel inside them, unread. So a snippet can say what
//! it likes about its own result, but cannot speak for the supervisor or stop its clock.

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
use super::feed::Feed;
use crate::allowlist::Limits;
use crate::isolation::Chunk;
use crate::outcome::Stream;

/// How long a container has to end by itself, before the engine is told to kill it.
pub(super) const GRACE: Duration = Duration::from_secs(2);

/// How the client exits when the container's first process gets SIGKILL, for whatever reason.
const KILLED: i32 = 137;

/// Packets read ahead. Past this, a snippet that prints waits for the caller.
const BACKLOG: usize = 16;

/// What we tell the supervisor.
pub(super) enum Order<'a> {
    /// Start the clocks of these limits, and wake the interpreter.
    Begin(&'a Limits),
    /// Pass these bytes to the interpreter.
    Relay(&'a [u8]),
    /// The interpreter says that the run is over: leave nothing running.
    Settle,
}

/// What the supervisor tells us. After any but the first five, it exits.
#[derive(Debug)]
pub(super) enum Report {
    Ready(Vec<u8>),
    Output(Chunk),
    Relayed(Vec<u8>),
    Settled,
    /// Where the interpreter was when it was stopped.
    Stack(Vec<u8>),
    TimedOut,
    OutOfCpuTime,
    OutOfMemory,
    /// The interpreter's exit code, or its signal negated.
    Exited(i32),
    /// It saw its stdin close, and has sent all output.
    Stopped,
    /// A session's interpreter woke up between runs.
    Restless,
    /// Not a packet.
    Garbled,
    /// The container's stdout closed.
    Gone,
}

/// Dropping it kills and removes the container.
pub(super) struct Container {
    pub name: String,
    engine: Arc<Engine>,
    client: Client,
    stdin: Option<Feed>,
    reports: Receiver<Report>,
    /// Taken from `reports`, and not yet received.
    peeked: Option<Report>,
    waker: Arc<AtomicWaker>,
}

impl Container {
    /// Runs `docker` with `args`, and sends `first` to the container as it is.
    pub fn spawn(
        engine: Arc<Engine>,
        name: String,
        args: &[String],
        first: Vec<u8>,
    ) -> Result<Self, DockerError> {
        let not_started = |error: io::Error| DockerError::Start {
            detail: error.to_string(),
        };
        let (feed, stdin) = Feed::open().map_err(not_started)?;
        let mut client = Client::spawn(&engine.program, args, stdin, Stdio::piped())?;
        feed.send(first);
        let stdout = client.take_stdout();
        let (reporter, reports) = mpsc::sync_channel(BACKLOG);
        let container = Self {
            name,
            engine,
            client,
            stdin: Some(feed),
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

    pub fn send(&self, order: Order) {
        let mut packets = Vec::new();
        let mut add = |tag, bytes: &[u8]| {
            packets.push(tag);
            packets.extend((bytes.len() as u16).to_le_bytes());
            packets.extend(bytes);
        };
        match order {
            Order::Begin(limits) => {
                let seconds =
                    |time: Option<Duration>| time.map_or(f64::INFINITY, |it| it.as_secs_f64());
                let times = [Some(limits.timeout), limits.cpu_time].map(seconds);
                add(b'b', times.map(f64::to_le_bytes).as_flattened());
            }
            Order::Relay(bytes) => bytes
                .chunks(u16::MAX.into())
                .for_each(|part| add(b'm', part)),
            Order::Settle => add(b's', &[]),
        }
        if let Some(stdin) = &self.stdin {
            stdin.send(packets);
        }
    }

    pub fn unsent(&self) -> usize {
        self.stdin.as_ref().map_or(0, Feed::unsent)
    }

    /// The next report, or `None` if there is none by `until`.
    pub fn receive(&mut self, until: Instant) -> Option<Report> {
        if self.peeked.is_some() {
            return self.peeked.take();
        }
        let patience = until.saturating_duration_since(Instant::now());
        match self.reports.recv_timeout(patience) {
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
    pub fn hang_up(&mut self) {
        self.stdin = None;
    }

    pub fn kill(&self) {
        self.engine.remove(&self.name);
    }

    /// How the client ended and what it said, once the container is [`Report::Gone`].
    pub fn unreported(&mut self) -> (Option<Exit>, String) {
        (self.client.wait(GRACE), self.client.complaint())
    }

    /// Whether the supervisor itself, whose client ended so, was killed for memory. `None` if it may
    /// have been, and the engine does not say.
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
        // With nobody to report to, the reader discards what is left, so the client can finish.
        self.reports = mpsc::channel().1;
        // The client succeeds only once the container has ended and is removed.
        if self.client.wait(GRACE) != Some(Exit::Success) {
            self.engine.remove(&self.name);
            self.client.wait(GRACE);
        }
    }
}

fn read_report(stdout: &mut impl Read) -> io::Result<Report> {
    let mut header = [0; 3];
    stdout.read_exact(&mut header)?;
    let [tag, length @ ..] = header;
    if !b"r12msltcoxqw".contains(&tag) {
        return Ok(Report::Garbled);
    }
    let mut bytes = vec![0; u16::from_le_bytes(length).into()];
    stdout.read_exact(&mut bytes)?;
    Ok(match (tag, bytes.as_slice()) {
        (b'r', _) => Report::Ready(bytes),
        (b'1', _) => Report::Output((Stream::Stdout, bytes)),
        (b'2', _) => Report::Output((Stream::Stderr, bytes)),
        (b'm', _) => Report::Relayed(bytes),
        (b's', []) => Report::Settled,
        (b'l', _) => Report::Stack(bytes),
        (b'c', []) => Report::OutOfCpuTime,
        (b't', []) => Report::TimedOut,
        (b'o', []) => Report::OutOfMemory,
        (b'x', &[low, high]) => Report::Exited(i16::from_le_bytes([low, high]).into()),
        (b'q', []) => Report::Stopped,
        (b'w', []) => Report::Restless,
        _ => Report::Garbled,
    })
}
