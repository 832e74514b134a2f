//! The thread that is the parent of a template and its forks.
//!
//! Linux sends the parent-death signal when the parent *thread* ends, so the parent must be a
//! thread that lives as long as the sandbox. It also reaps and replaces used forks, so that callers
//! need not wait for that.

use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use rustix::process::Pid;

use super::children;
use super::fork::Fork;
use crate::isolation::Permit;
use crate::isolation::process::ProcessError;
use crate::isolation::process::linux::protocol::failed_step;

pub(super) enum Task {
    RefillSpares,
    /// Kill and reap a fork, and only then free its permit.
    Discard(Fork, Option<Permit>),
    Quit,
}

/// Dropping it kills and reaps the template and all its forks.
pub(super) struct Reaper {
    tasks: Sender<Task>,
    thread: Option<JoinHandle<()>>,
}

impl Reaper {
    /// Starts `command`, and returns its process id too.
    pub fn spawn(
        mut command: Command,
        refill_spares: impl Fn() + Send + 'static,
    ) -> Result<(Self, Pid), ProcessError> {
        let program = PathBuf::from(command.get_program());
        let (tasks, inbox) = mpsc::channel();
        let (report, started) = mpsc::channel();
        let serve = move || {
            let spawned = command.spawn().map(|child| Pid::from_child(&child));
            // `command` holds the template's end of the control socket, which must close when the
            // template dies.
            drop(command);
            let template = spawned.as_ref().ok().copied();
            let _ = report.send(spawned);
            let Some(template) = template else { return };
            for task in inbox {
                match task {
                    Task::RefillSpares => refill_spares(),
                    Task::Discard(fork, _permit) => {
                        refill_spares();
                        fork.kill_and_reap();
                    }
                    Task::Quit => break,
                }
            }
            children::kill_group(template);
        };
        let builder = thread::Builder::new().name("snipbox-reaper".to_owned());
        let thread = builder.spawn(serve).map_err(|error| ProcessError::Start {
            reason: failed_step("start the thread that reaps workers", error),
        })?;
        let reaper = Self {
            tasks,
            thread: Some(thread),
        };
        let spawned = started.recv().map_err(io::Error::other).flatten();
        let template = spawned.map_err(|source| ProcessError::Spawn { program, source })?;
        Ok((reaper, template))
    }

    pub fn send(&self, task: Task) {
        // The thread receives tasks until `self` is dropped.
        let _ = self.tasks.send(task);
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        self.send(Task::Quit);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
