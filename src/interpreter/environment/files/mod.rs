//! The file system of one run or session: files in memory, and host folders that the caller serves.

mod descriptors;
mod failure;
mod memory;
pub mod natives;
mod paths;
pub mod transfer;

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::rc::Rc;

use rustpython_vm::{PyResult, VirtualMachine};

use super::clock;
use super::host::{self, Host, HostConnection};
use crate::allocator::uncounted;
use crate::file_ops::{
    Access, Errno, FileOp, FileReply, MAX_TRANSFER, WORKSPACE, listing_cost, within,
};
use crate::interpreter::limits::{self, memory::reserve, stop};
use crate::interpreter::vm::engine_local::{EngineLocal, engine_local};
use crate::request::{EnvironmentQuestion, EnvironmentReply, Notice};
use descriptors::Descriptors;
use failure::Result;
use memory::MemoryFs;

pub struct Files {
    memory: RefCell<MemoryFs>,
    folders: Vec<String>,
    /// The files that were put into memory for this run.
    given: RefCell<Vec<String>>,
    /// Resolved, and empty for the root.
    current_folder: RefCell<String>,
    descriptors: RefCell<Descriptors>,
}

engine_local!(Files);

/// Where a file is stored: the index of a host folder in `Files::folders`, or `None` for memory.
type Storage = Option<usize>;

impl Files {
    /// The file system, which is made on first use, since most runs use no file.
    pub fn get(vm: &VirtualMachine) -> PyResult<Rc<Self>> {
        if let Some(files) = Self::current() {
            return Ok(files);
        }
        let folders = HostConnection::of(vm)?.folders.clone();
        let files = Self {
            memory: RefCell::new(MemoryFs::new(&folders, clock::read(vm)?.wall)),
            folders,
            given: RefCell::default(),
            current_folder: RefCell::new(WORKSPACE.to_owned()),
            descriptors: RefCell::default(),
        };
        files.reopen_standard_streams();
        Ok(files.install())
    }

    /// Puts a file of the caller's into memory. It does not count as made by the run.
    pub fn put(path: &str, contents: &[u8], vm: &VirtualMachine) -> PyResult<()> {
        let files = Self::get(vm)?;
        let put = || -> Result<()> {
            for (end, _) in path.match_indices('/').skip(1) {
                let path = path[..end].to_owned();
                // Ignore the error: the folder exists already, or else opening the file fails
                // below.
                let _ = files.perform(None, FileOp::MakeFolder { path, mode: 0o755 }, vm);
            }
            let access = Access {
                write: true,
                truncate: true,
                create: true,
                ..Access::default()
            };
            let open = FileOp::Open {
                path: path.to_owned(),
                access,
                mode: 0o644,
            };
            let FileReply::Opened(handle) = files.perform(None, open, vm)? else {
                return Err(Errno::Io.into());
            };
            reserve(contents.len() as u64, vm)?;
            files.memory.borrow_mut().fill_and_close(handle, contents);
            files.given.borrow_mut().push(path.to_owned());
            Ok(())
        };
        put().map_err(|failure| failure.into_exception(&[vm.new_pyobj(path)], vm))
    }

    pub(super) fn reopen_standard_streams(&self) {
        self.descriptors.borrow_mut().open_standard_streams();
    }

    /// Sends the caller each file in memory that the run made or changed in the workspace, and
    /// names the given ones that it left alone.
    pub(super) fn send_changes(&self, host: &dyn Host) {
        let mut memory = self.memory.borrow_mut();
        let mut listed = 0;
        memory.visit_changes(WORKSPACE, |path, contents| {
            send_file(path, contents, host);
            // The caller keeps the same count, and ends the run on the file that passes the limit.
            listed += listing_cost(path);
            match listed > limits::current().max_memory {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
        for path in self.given.take() {
            if let Some(name) = within(&path, WORKSPACE).filter(|_| memory.is_unchanged_file(&path))
            {
                uncounted(|| host.tell(Notice::FileKept(name.to_owned())));
            }
        }
        memory.forget_changes();
    }

    fn storage_of(&self, path: &str) -> Storage {
        if clock::is_outside_run() {
            // A loading module gets no host folder: not every run loads it, and a replay must make
            // the same requests.
            return None;
        }
        let holds = |folder: &str| {
            path.strip_prefix(folder)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let holders = (0..self.folders.len()).filter(|index| holds(&self.folders[*index]));
        holders.max_by_key(|index| self.folders[*index].len())
    }

    /// Does an operation on a resolved path.
    fn perform_at(
        &self,
        path: &str,
        operation: impl FnOnce(String) -> FileOp,
        vm: &VirtualMachine,
    ) -> Result<FileReply> {
        self.perform(self.storage_of(path), operation(path.to_owned()), vm)
    }

    fn perform(
        &self,
        storage: Storage,
        operation: FileOp,
        vm: &VirtualMachine,
    ) -> Result<FileReply> {
        if storage.is_some() {
            let pick = |reply| match reply {
                EnvironmentReply::File(result) => Some(result),
                _ => None,
            };
            return Ok(host::ask(
                || EnvironmentQuestion::File(operation.clone()),
                pick,
                vm,
            )??);
        }
        stop::check(vm)?;
        let growth = self.memory.borrow().growth(&operation);
        reserve(growth, vm)?;
        let now = match operation {
            FileOp::Stat(_)
            | FileOp::StatOpen(_)
            | FileOp::List(_)
            | FileOp::Read { .. }
            | FileOp::Close(_) => 0,
            _ => clock::read(vm)?.wall,
        };
        Ok(self.memory.borrow_mut().perform(operation, now)?)
    }
}

/// `path` is relative to the workspace.
fn send_file(path: &str, contents: &[u8], host: &dyn Host) {
    let pieces = contents.chunks(MAX_TRANSFER);
    for piece in pieces.chain(contents.is_empty().then_some(contents)) {
        uncounted(|| {
            host.tell(Notice::File {
                path: path.to_owned(),
                piece: piece.to_vec(),
            })
        });
    }
}
