//! The thread that is the parent of a template and its forks.
//!
//! Linux sends a parent-death signal when the parent *thread* ends, so that must be a thread of
//! ours. It also does the work that follows a run, which the caller then need not wait for.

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
use crate::isolation::process::linux::failed_step;

pub(super) enum Chore {
    Restock,
    /// Kill and reap a fork, and only then free its permit.
    Retire(Fork, Option<Permit>),
    Quit,
}

/// Dropping it kills and reaps the template and all its forks.
pub(super) struct Keeper {
    chores: Sender<Chore>,
    thread: Option<JoinHandle<()>>,
}

impl Keeper {
    /// Starts `command`, and returns its process id too.
    pub fn spawn(
        mut command: Command,
        restock: impl Fn() + Send + 'static,
    ) -> Result<(Self, Pid), ProcessError> {
        let program = PathBuf::from(command.get_program());
        let (chores, inbox) = mpsc::channel();
        let (report, started) = mpsc::channel();
        let keep = move || {
            let spawned = command.spawn().map(|child| Pid::from_child(&child));
            // It holds the template's end of the control socket, which must close with the template.
            drop(command);
            let template = spawned.as_ref().ok().copied();
            let _ = report.send(spawned);
            let Some(template) = template else { return };
            for chore in inbox {
                match chore {
                    Chore::Restock => restock(),
                    Chore::Retire(fork, _permit) => {
                        restock();
                        fork.kill();
                        fork.reap();
                    }
                    Chore::Quit => break,
                }
            }
            children::end_group(template);
        };
        let builder = thread::Builder::new().name("snipbox-keeper".to_owned());
        let thread = builder.spawn(keep).map_err(|error| ProcessError::Start {
            reason: failed_step("start the thread that reaps workers", error),
        })?;
        let keeper = Self {
            chores,
            thread: Some(thread),
        };
        let spawned = started.recv().map_err(io::Error::other).flatten();
        let template = spawned.map_err(|source| ProcessError::Spawn { program, source })?;
        Ok((keeper, template))
    }

    pub fn assign(&self, chore: Chore) {
        // The thread takes chores until this is dropped.
        let _ = self.chores.send(chore);
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.assign(Chore::Quit);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
