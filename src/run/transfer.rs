//! Writing and reading a session's files between its runs.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use super::sandbox_state::SandboxState;
use super::{Event, Run, SessionSlot, Snippet};
use crate::config::Limits;
use crate::error::Error;
use crate::file_ops::{Errno, WORKSPACE};
use crate::outcome::{Outcome, Status};
use crate::request::Transfer;
use crate::value::Value;
use crate::workspace::{Workspace, place_files};

/// A write or a read that has passed its checks, and no longer borrows its session.
#[doc(hidden)] // For the Python package, which waits without the GIL.
#[must_use]
pub struct FileTransfer {
    /// As the caller gave it.
    path: String,
    action: &'static str,
    max_memory: u64,
    route: Route,
}

enum Route {
    /// The path in the workspace, and the bytes to write there, if any.
    Folder(Arc<Workspace>, String, Option<Vec<u8>>),
    Worker(Box<Run>),
}

impl FileTransfer {
    /// Writes `contents`, or reads if there are none.
    pub(crate) fn new(
        sandbox: &Arc<SandboxState>,
        slot: &mut SessionSlot,
        given: &str,
        contents: Option<Vec<u8>>,
    ) -> Result<Self, Error> {
        let (path, _) = place_files(vec![(given.to_owned(), Vec::new())])?.remove(0);
        let action = if contents.is_some() { "write" } else { "read" };
        let size = contents.as_ref().map(|bytes| bytes.len() as u64);
        let max_memory = sandbox.limits.max_memory;
        if size.is_some_and(|size| size > max_memory) {
            return Err(failed(action, given, too_large(max_memory)));
        }
        let route = if let Some(workspace) = &sandbox.workspace {
            let name = path[WORKSPACE.len() + 1..].to_owned();
            Route::Folder(workspace.clone(), name, contents)
        } else {
            let mut snippet = Snippet::new("").stdin(contents.unwrap_or_default());
            snippet.transfer = Some(match size {
                Some(size) => Transfer::Write { path, size },
                None => Transfer::Read { path },
            });
            Route::Worker(Box::new(Run::new(sandbox, Some(slot), snippet)?))
        };
        Ok(Self {
            path: given.to_owned(),
            action,
            max_memory,
            route,
        })
    }

    /// Blocks until it is done, and gives the bytes that were read.
    pub fn finish(self) -> Result<Vec<u8>, Error> {
        let done = match self.route {
            Route::Folder(workspace, name, Some(contents)) => {
                let written = workspace.write(name, contents);
                written.map(|()| Vec::new()).map_err(|error| error.cause)
            }
            Route::Folder(workspace, name, None) => {
                match workspace.read_up_to(name, self.max_memory.saturating_add(1)) {
                    Ok(bytes) if bytes.len() as u64 > self.max_memory => {
                        Err(too_large(self.max_memory))
                    }
                    read => read.map_err(|error| error.cause),
                }
            }
            Route::Worker(mut run) => loop {
                if let Event::Ended(outcome) = run.next_event()? {
                    break result_of(outcome, self.max_memory);
                }
            },
        };
        done.map_err(|cause| failed(self.action, &self.path, cause))
    }
}

fn result_of(mut outcome: Outcome, max_memory: u64) -> io::Result<Vec<u8>> {
    if outcome.status != Status::Ok {
        let cause = outcome.summary.trim_start_matches("Error: ");
        return Err(io::Error::other(cause.to_owned()));
    } else if outcome.value == Value::None {
        let file = outcome.files.pop();
        return file.map_or(Ok(Vec::new()), |file| {
            file.contents.ok_or_else(|| too_large(max_memory))
        });
    }
    let index = outcome.value.to_serde::<usize>().ok();
    let errno = index.and_then(|index| Errno::ALL.get(index));
    let (kind, cause) = match errno.map(|row| row.0) {
        Some(Errno::NotFound) => (ErrorKind::NotFound, "the session has no such file"),
        Some(Errno::IsAFolder) => (ErrorKind::IsADirectory, "it is a folder, not a file"),
        Some(Errno::NotAFolder) => (ErrorKind::NotADirectory, "a file is in place of its folder"),
        Some(Errno::LinkLoop) => (ErrorKind::InvalidInput, "a link is never followed"),
        Some(Errno::NoSpace) => {
            let cause = format!(
                "it does not fit beside the session's variables and files in its max_memory of \
                 {}; raise that, or use a workspace",
                Limits::format_size(max_memory)
            );
            return Err(io::Error::new(ErrorKind::StorageFull, cause));
        }
        _ => (ErrorKind::Other, "the worker gave no reason"),
    };
    Err(io::Error::new(kind, cause))
}

fn too_large(max_memory: u64) -> io::Error {
    let limit = Limits::format_size(max_memory);
    let cause = format!("it is larger than the max_memory of {limit}; raise that");
    io::Error::new(ErrorKind::FileTooLarge, cause)
}

fn failed(action: &'static str, path: &str, cause: io::Error) -> Error {
    Error::SessionFile {
        action,
        path: path.to_owned(),
        cause,
    }
}
