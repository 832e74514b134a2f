//! The table of file descriptors, and the operations on them.

use std::cell::Cell;
use std::rc::Rc;

use rustpython_vm::VirtualMachine;

use super::failure::{Failure, Result};
use super::paths::LastLink;
use super::{Files, Storage};
use crate::file_ops::{
    Access, Errno, FileKind, FileOp, FileReply, Handle, MAX_OPEN_FILES, MAX_TRANSFER, Stat,
};
use crate::interpreter::environment::host::{self, HostConnection};
use crate::interpreter::environment::streams;
use crate::interpreter::vm::engine_local::EngineLocal;
use crate::outcome::Stream;
use crate::request::{EnvironmentQuestion, EnvironmentReply};

#[derive(Default)]
pub struct Descriptors(Vec<Option<Rc<Open>>>);

enum Open {
    Stdin,
    Output(Stream),
    Null,
    File(OpenFile),
}

struct OpenFile {
    storage: Storage,
    handle: Handle,
    access: Access,
    appends: bool,
    position: Cell<u64>,
}

impl Descriptors {
    /// Reopens descriptors 0 to 2, in case the session's last run closed them.
    pub fn open_standard_streams(&mut self) {
        let streams = [
            Open::Stdin,
            Open::Output(Stream::Stdout),
            Open::Output(Stream::Stderr),
        ];
        self.0.resize(self.0.len().max(streams.len()), None);
        for (slot, stream) in self.0.iter_mut().zip(streams) {
            slot.get_or_insert_with(|| Rc::new(stream));
        }
    }

    /// The lowest free descriptor above those of the standard streams.
    fn lowest_free(&mut self) -> Result<usize> {
        match (3..self.0.len()).find(|number| self.0[*number].is_none()) {
            Some(number) => Ok(number),
            None if self.0.len() == MAX_OPEN_FILES => Err(Errno::TooManyOpen.into()),
            None => {
                self.0.push(None);
                Ok(self.0.len() - 1)
            }
        }
    }
}

impl Files {
    fn lookup(&self, number: i64) -> Result<Rc<Open>> {
        let descriptors = self.descriptors.borrow();
        let slot = usize::try_from(number)
            .ok()
            .and_then(|number| descriptors.0.get(number));
        Ok(slot.cloned().flatten().ok_or(Errno::BadDescriptor)?)
    }

    pub(super) fn open(
        &self,
        path: &str,
        access: Access,
        appends: bool,
        mode: u32,
        vm: &VirtualMachine,
    ) -> Result<usize> {
        let last = if access.exclusive {
            LastLink::Keep
        } else {
            LastLink::Follow
        };
        let resolved = self.resolve(path, last, vm)?;
        if access.create && path.ends_with('/') {
            return Err(Errno::IsAFolder.into());
        }
        let number = self.descriptors.borrow_mut().lowest_free()?;
        let open = match resolved.as_str() {
            "/dev/null" => Open::Null,
            "/dev/stdin" => Open::Stdin,
            "/dev/stdout" => Open::Output(Stream::Stdout),
            "/dev/stderr" => Open::Output(Stream::Stderr),
            _ => {
                match self.perform_at(&resolved, |path| FileOp::Open { path, access, mode }, vm)? {
                    FileReply::Opened(handle) => Open::File(OpenFile {
                        storage: self.storage_of(&resolved),
                        handle,
                        access,
                        appends,
                        position: Cell::new(0),
                    }),
                    _ => return Err(Errno::Io.into()),
                }
            }
        };
        self.descriptors.borrow_mut().0[number] = Some(Rc::new(open));
        Ok(number)
    }

    pub(super) fn duplicate(&self, number: i64) -> Result<usize> {
        let open = self.lookup(number)?;
        let mut descriptors = self.descriptors.borrow_mut();
        let copy = descriptors.lowest_free()?;
        descriptors.0[copy] = Some(open);
        Ok(copy)
    }

    pub(super) fn close(&self, number: i64, vm: &VirtualMachine) -> Result<()> {
        let open = self.lookup(number)?;
        self.descriptors.borrow_mut().0[number as usize] = None;
        if let Some(Open::File(file)) = Rc::into_inner(open) {
            self.perform(file.storage, FileOp::Close(file.handle), vm)?;
        }
        Ok(())
    }

    pub(super) fn read(&self, number: i64, length: usize, vm: &VirtualMachine) -> Result<Vec<u8>> {
        match &*self.lookup(number)? {
            Open::Null => Ok(Vec::new()),
            Open::Stdin => read_stdin(length.min(MAX_TRANSFER), vm),
            Open::File(file) if file.access.read => {
                let length = if file.storage.is_some() {
                    length.min(MAX_TRANSFER)
                } else {
                    length
                };
                let (handle, offset) = (file.handle, file.position.get());
                let FileReply::Bytes(bytes) = self.perform(
                    file.storage,
                    FileOp::Read {
                        handle,
                        offset,
                        length,
                    },
                    vm,
                )?
                else {
                    return Err(Errno::Io.into());
                };
                file.position.set(offset + bytes.len() as u64);
                Ok(if file.storage.is_some() {
                    counted_copy(bytes)
                } else {
                    bytes
                })
            }
            Open::File(_) | Open::Output(_) => Err(Errno::BadDescriptor.into()),
        }
    }

    pub(super) fn write(&self, number: i64, bytes: &[u8], vm: &VirtualMachine) -> Result<()> {
        match &*self.lookup(number)? {
            Open::Null => Ok(()),
            Open::Output(stream) => Ok(streams::write(*stream, bytes, vm)?),
            Open::File(file) if file.access.write => {
                bytes.chunks(MAX_TRANSFER).try_for_each(|piece| {
                    let offset = (!file.appends).then(|| file.position.get());
                    let write = FileOp::Write {
                        handle: file.handle,
                        offset,
                        bytes: piece.to_vec(),
                    };
                    let FileReply::Written(end) = self.perform(file.storage, write, vm)? else {
                        return Err(Errno::Io.into());
                    };
                    file.position.set(end);
                    Ok(())
                })
            }
            Open::File(_) | Open::Stdin => Err(Errno::BadDescriptor.into()),
        }
    }

    pub(super) fn seek(
        &self,
        number: i64,
        offset: i64,
        whence: i32,
        vm: &VirtualMachine,
    ) -> Result<u64> {
        let open = self.lookup(number)?;
        let file = match &*open {
            Open::File(file) => file,
            Open::Null => return Ok(0),
            Open::Stdin | Open::Output(_) => return Err(Errno::NotSeekable.into()),
        };
        let start = match whence {
            0 => 0,
            1 => file.position.get(),
            2 => self.stat_open(number, vm)?.size,
            _ => return Err(Errno::Invalid.into()),
        };
        let position = start
            .checked_add_signed(offset)
            .filter(|at| i64::try_from(*at).is_ok());
        file.position.set(position.ok_or(Errno::Invalid)?);
        Ok(file.position.get())
    }

    pub(super) fn resize(&self, number: i64, size: i64, vm: &VirtualMachine) -> Result<()> {
        match (&*self.lookup(number)?, u64::try_from(size)) {
            (Open::File(file), Ok(size)) if file.access.write => self
                .perform(
                    file.storage,
                    FileOp::Resize {
                        handle: file.handle,
                        size,
                    },
                    vm,
                )
                .map(drop),
            _ => Err(Errno::Invalid.into()),
        }
    }

    pub(super) fn stat_open(&self, number: i64, vm: &VirtualMachine) -> Result<Stat> {
        match &*self.lookup(number)? {
            Open::File(file) => {
                match self.perform(file.storage, FileOp::StatOpen(file.handle), vm)? {
                    FileReply::Stat(stat) => Ok(stat),
                    _ => Err(Errno::Io.into()),
                }
            }
            _ => Ok(Stat {
                kind: FileKind::Other,
                mode: 0o666,
                size: 0,
                inode: 0,
                links: 1,
                accessed: 0,
                modified: 0,
            }),
        }
    }
}

fn read_stdin(length: usize, vm: &VirtualMachine) -> Result<Vec<u8>> {
    if !HostConnection::of(vm)?.rights.stdin {
        return Err(Failure::NotGranted("input"));
    }
    let pick = |reply| match reply {
        EnvironmentReply::Stdin(bytes) => Some(counted_copy(bytes)),
        _ => None,
    };
    Ok(match length {
        0 => Vec::new(),
        _ => host::ask(|| EnvironmentQuestion::Stdin(length), pick, vm)?,
    })
}

/// Copies bytes that the caller's thread allocated, so that they count toward the run's memory.
fn counted_copy(bytes: Vec<u8>) -> Vec<u8> {
    bytes.as_slice().to_vec()
}
