//! Does one run's operations on the host's folders, within its limits.

use std::collections::BTreeMap;
use std::fs::File;
use std::time::Instant;

use super::changes::{Changes, Named};
use super::descriptors::DescriptorPermit;
use super::disk;
use super::folders::{Folders, at};
use super::paths::{MAX_PATH, within};
use crate::file_ops::{
    Access, Entry, Errno, FileOp, FileReply, FileResult, Handle, MAX_OPEN_FILES, MAX_TRANSFER,
    listing_cost,
};

/// Why an operation ends the run.
pub enum Refusal {
    TooManyBytes,
    TooManyFiles,
    /// The list of changed files has passed `max_memory`.
    TooManyChanges,
    /// The list of a folder would.
    FolderTooLarge,
    OutOfTime,
    /// This file was open at a pause, and could not be opened again.
    Lost(String),
}

pub(super) enum Failure {
    System(Errno),
    Refused(Refusal),
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::System(errno)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// They outlast a run in a session.
#[derive(Default)]
pub struct OpenFiles {
    files: BTreeMap<Handle, OpenFile>,
    last_handle: Handle,
}

struct OpenFile {
    path: String,
    /// The path is no longer this file's.
    is_unlinked: bool,
    access: Access,
    /// `None` if a replay only heard of it.
    file: Option<HeldFile>,
}

type HeldFile = (File, DescriptorPermit);

pub struct FileServer {
    pub open: OpenFiles,
    pub changes: Changes,
    pub max_written: u64,
    pub max_memory: u64,
}

impl FileServer {
    pub fn serve(
        &mut self,
        operation: &FileOp,
        folders: &Folders,
        deadline: Instant,
    ) -> Result<FileResult, Refusal> {
        match self.perform(operation, folders, deadline) {
            Ok(_) if self.changes.paths_cost() > self.max_memory => Err(Refusal::TooManyChanges),
            Ok(reply) => {
                self.open.follow(operation, &reply);
                Ok(Ok(reply))
            }
            // A search for links gives up at the deadline.
            Err(Failure::System(_)) if Instant::now() >= deadline => Err(Refusal::OutOfTime),
            Err(Failure::System(errno)) => Ok(Err(errno)),
            Err(Failure::Refused(refusal)) => Err(refusal),
        }
    }

    fn perform(
        &mut self,
        operation: &FileOp,
        folders: &Folders,
        deadline: Instant,
    ) -> Result<FileReply, Failure> {
        Ok(match operation {
            FileOp::Stat(path) => FileReply::Stat(at(folders.find(path), disk::Root::stat)?),
            FileOp::List(path) => FileReply::Entries(self.list(path, folders)?),
            FileOp::ReadLink(path) => {
                FileReply::Target(at(folders.find(path), disk::Root::read_link)?)
            }
            FileOp::Open { path, access, mode } => {
                FileReply::Opened(self.open(path, *access, *mode, folders)?)
            }
            FileOp::StatOpen(handle) => FileReply::Stat(disk::stat(self.open.get(*handle)?.1)?),
            FileOp::Read {
                handle,
                offset,
                length,
            } => {
                let (_, file) = self.open.get(*handle)?;
                FileReply::Bytes(disk::read(file, *offset, MAX_TRANSFER.min(*length))?)
            }
            FileOp::Write {
                handle,
                offset,
                bytes,
            } => {
                let file = self.growing(*handle, offset.unwrap_or(0), bytes.len())?;
                FileReply::Written(disk::write(file, *offset, bytes)?)
            }
            FileOp::Resize { handle, size } => {
                disk::resize(self.growing(*handle, *size, 0)?, *size)?;
                FileReply::Done
            }
            FileOp::Close(_) => FileReply::Done,
            _ => self
                .change(operation, folders, deadline)
                .map(|()| FileReply::Done)?,
        })
    }

    fn list(&self, path: &str, folders: &Folders) -> Result<Vec<Entry>, Failure> {
        let (mut entries, mut cost) = (Vec::new(), 0);
        for entry in at(folders.find(path), disk::Root::entries)? {
            let entry = entry?;
            cost += listing_cost(&entry.0);
            if cost > self.max_memory {
                return Err(Refusal::FolderTooLarge.into());
            }
            entries.push(entry);
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    /// The operations that change a folder's entries, or what they say of a file.
    fn change(
        &mut self,
        operation: &FileOp,
        folders: &Folders,
        deadline: Instant,
    ) -> Result<(), Failure> {
        let new = |path| folders.find_to_change(path, Errno::Exists);
        let old = |path| folders.find_to_change(path, Errno::Busy);
        let owned = |path| folders.find_to_change(path, Errno::NotPermitted);
        let (changes, max_written) = (&mut self.changes, self.max_written);
        match operation {
            FileOp::MakeFolder { path, mode } => {
                let make = || at(new(path), |root, path| root.make_folder(path, *mode));
                changes.add_name(Named::Folder, max_written, make)?;
            }
            FileOp::Symlink { target, path } => {
                let make = || at(new(path), |root, path| root.symlink(target, path, deadline));
                changes.add_name(Named::Link { target }, max_written, make)?;
            }
            FileOp::Link { from, to } => {
                let from = old(from)?.path;
                let make = || at(new(to), |root, to| root.link(from, to, deadline));
                changes.add_name(Named::File, max_written, make)?;
                changes.add_path(to);
            }
            FileOp::Rename { from, to } => {
                let source = old(from)?.path;
                let rename = || at(old(to), |root, to| root.rename(source, to, deadline));
                changes.add_name(Named::Moved, max_written, rename)?;
                changes.forget_path(from);
                changes.add_path(to);
            }
            FileOp::Remove(path) => {
                at(old(path), disk::Root::remove)?;
                changes.forget_path(path);
            }
            FileOp::RemoveFolder(path) => {
                at(old(path), disk::Root::remove_folder)?;
                changes.forget_path(path);
            }
            FileOp::SetMode { path, mode } => {
                at(owned(path), |root, path| root.set_mode(path, *mode))?
            }
            FileOp::SetTimes {
                path,
                accessed,
                modified,
            } => {
                at(owned(path), |root, path| {
                    root.set_times(path, *accessed, *modified)
                })?;
            }
            _ => return Err(Errno::Invalid.into()),
        }
        Ok(())
    }

    fn open(
        &mut self,
        path: &str,
        access: Access,
        mode: u32,
        folders: &Folders,
    ) -> Result<Handle, Failure> {
        let place = folders.find(path)?;
        let is_new = access.create && place.root.stat(place.path) == Err(Errno::NotFound);
        if (access.write || is_new) && !place.is_writable {
            return Err(Errno::ReadOnly.into());
        } else if self.open.files.len() >= MAX_OPEN_FILES {
            return Err(Errno::TooManyOpen.into());
        }
        let permit = DescriptorPermit::take(self.open.files.len())?;
        let allowed = Access {
            create: access.create && place.is_writable,
            ..access
        };
        let open = || place.root.open_file(place.path, allowed, mode);
        let file = match is_new {
            true => self.changes.add_name(Named::File, self.max_written, open)?,
            false => open()?,
        };
        if is_new || access.write && access.truncate {
            self.changes.add_path(path);
        }
        let handle = self.open.last_handle.wrapping_add(1);
        self.open.add(handle, path, access, Some((file, permit)));
        Ok(handle)
    }

    /// Counts `length` bytes at `offset`, and the gap that they leave before them.
    fn growing(&mut self, handle: Handle, offset: u64, length: usize) -> Result<&File, Failure> {
        let (open, file) = self.open.get(handle)?;
        if !open.access.write {
            return Err(Errno::BadDescriptor.into());
        }
        let gap = offset.saturating_sub(disk::stat(file)?.size);
        let bytes = gap.saturating_add(length as u64);
        self.changes.written = self.changes.written_after(bytes, self.max_written)?;
        if !open.is_unlinked {
            self.changes.add_path(&open.path);
        }
        Ok(file)
    }
}

impl OpenFiles {
    fn add(&mut self, handle: Handle, path: &str, access: Access, file: Option<HeldFile>) {
        self.last_handle = handle;
        self.files.entry(handle).or_insert(OpenFile {
            path: path.to_owned(),
            is_unlinked: false,
            access,
            file,
        });
    }

    fn get(&self, handle: Handle) -> Result<(&OpenFile, &File), Failure> {
        let open = self.files.get(&handle).ok_or(Errno::BadDescriptor)?;
        let lost = || Failure::Refused(Refusal::Lost(open.path.clone()));
        Ok((open, &open.file.as_ref().ok_or_else(lost)?.0))
    }

    /// Keeps track of which files are open, and where they are, after an operation that succeeded
    /// now or before a pause.
    pub fn follow(&mut self, operation: &FileOp, reply: &FileReply) {
        match (operation, reply) {
            (FileOp::Open { path, access, .. }, FileReply::Opened(handle)) => {
                self.add(*handle, path, *access, None);
            }
            (FileOp::Close(handle), _) => _ = self.files.remove(handle),
            (FileOp::Remove(path), _) => {
                for open in self.files.values_mut() {
                    open.is_unlinked |= open.path == *path;
                }
            }
            (FileOp::Rename { from, to }, _) => {
                for open in self.files.values_mut() {
                    match within(&open.path, from) {
                        // Renaming can bury a file deeper than any path reaches.
                        Some(rest) if to.len() + rest.len() > MAX_PATH => open.is_unlinked = true,
                        Some(_) => open.path.replace_range(..from.len(), to),
                        None => open.is_unlinked |= open.path == *to,
                    }
                }
            }
            _ => {}
        }
    }

    /// After a replay, opens what was open at the pause. Nothing is made or emptied.
    pub fn reopen(&mut self, folders: &Folders) {
        let linked = self.files.values_mut().filter(|open| !open.is_unlinked);
        for (count, open) in linked.take(MAX_OPEN_FILES).enumerate() {
            let access = Access {
                read: open.access.read,
                write: open.access.write,
                ..Access::default()
            };
            let place = match access.write {
                true => folders.find_to_change(&open.path, Errno::IsAFolder),
                false => folders.find(&open.path),
            };
            let reopen = |root: &disk::Root, path: &str| {
                let permit = DescriptorPermit::take(count)?;
                Ok((root.open_file(path, access, 0)?, permit))
            };
            open.file = at(place, reopen).ok();
        }
    }
}
