//! Does one run's operations on the host's folders, and bounds what it writes there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use super::disk;
use super::folders::{Folders, Place};
use super::paths::within;
use crate::file_ops::{
    Access, Errno, FileKind, FileOp, FileReply, FileResult, Handle, MAX_OPEN_FILES, MAX_TRANSFER,
    WORKSPACE,
};

/// The most files, folders and links that a run may make in a workspace.
pub const MAX_MADE: u64 = 10_000;

/// Why an operation ends the run.
pub enum Refusal {
    TooManyBytes,
    TooManyFiles,
    /// This file was open at a pause, and could not be opened again.
    Lost(String),
}

enum Failure {
    System(Errno),
    Refused(Refusal),
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::System(errno)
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
    file: Option<File>,
}

/// What a run has done to the workspace.
#[derive(Clone, Default)]
pub struct Changes {
    pub written: u64,
    pub made: u64,
    /// Files that it wrote, and all that it gave a name.
    pub paths: BTreeSet<String>,
}

pub struct FileServer {
    pub open: OpenFiles,
    pub changes: Changes,
    pub max_written: u64,
}

impl FileServer {
    pub fn serve(&mut self, operation: &FileOp, folders: &Folders) -> Result<FileResult, Refusal> {
        match self.perform(operation, folders) {
            Ok(reply) => {
                self.open.follow(operation, &reply);
                Ok(Ok(reply))
            }
            Err(Failure::System(errno)) => Ok(Err(errno)),
            Err(Failure::Refused(refusal)) => Err(refusal),
        }
    }

    fn perform(&mut self, operation: &FileOp, folders: &Folders) -> Result<FileReply, Failure> {
        Ok(match operation {
            FileOp::Stat(path) => FileReply::Stat(at(folders.find(path), disk::Root::stat)?),
            FileOp::List(path) => FileReply::Entries(at(folders.find(path), disk::Root::list)?),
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
            _ => self.change(operation, folders).map(|()| FileReply::Done)?,
        })
    }

    /// The operations that change a folder's entries, or what they say of a file.
    fn change(&mut self, operation: &FileOp, folders: &Folders) -> Result<(), Failure> {
        let new = |path| folders.find_to_change(path, Errno::Exists);
        let old = |path| folders.find_to_change(path, Errno::Busy);
        let owned = |path| folders.find_to_change(path, Errno::NotPermitted);
        let changes = &mut self.changes;
        match operation {
            FileOp::MakeFolder { path, mode } => {
                changes.make(|| at(new(path), |root, path| root.make_folder(path, *mode)))?;
            }
            FileOp::Symlink { target, path } => {
                changes.make(|| at(new(path), |root, path| root.symlink(target, path)))?;
            }
            FileOp::Link { from, to } => {
                let from = old(from)?.path;
                changes.make(|| at(new(to), |root, to| root.link(from, to)))?;
                changes.paths.insert(to.clone());
            }
            FileOp::Rename { from, to } => {
                let source = old(from)?.path;
                at(old(to), |root, to| root.rename(source, to))?;
                changes.forget(from);
                changes.paths.insert(to.clone());
            }
            FileOp::Remove(path) => {
                at(old(path), disk::Root::remove)?;
                changes.forget(path);
            }
            FileOp::RemoveFolder(path) => {
                at(old(path), disk::Root::remove_folder)?;
                changes.forget(path);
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
        let allowed = Access {
            create: access.create && place.is_writable,
            ..access
        };
        let open = || place.root.open_file(place.path, allowed, mode);
        let file = match is_new {
            true => self.changes.make(open)?,
            false => open()?,
        };
        if is_new || access.write && access.truncate {
            self.changes.paths.insert(path.to_owned());
        }
        let handle = self.open.last_handle.wrapping_add(1);
        self.open.add(handle, path, access, Some(file));
        Ok(handle)
    }

    /// Counts `length` bytes at `offset`, and the gap that they leave before them.
    fn growing(&mut self, handle: Handle, offset: u64, length: usize) -> Result<&File, Failure> {
        let (open, file) = self.open.get(handle)?;
        if !open.access.write {
            return Err(Errno::BadDescriptor.into());
        }
        let gap = offset.saturating_sub(disk::stat(file)?.size);
        let written = self
            .changes
            .written
            .saturating_add(gap)
            .saturating_add(length as u64);
        if written > self.max_written {
            return Err(Failure::Refused(Refusal::TooManyBytes));
        }
        self.changes.written = written;
        if !open.is_unlinked {
            self.changes.paths.insert(open.path.clone());
        }
        Ok(file)
    }
}

fn at<T>(
    place: Result<Place, Errno>,
    act: impl FnOnce(&disk::Root, &str) -> Result<T, Errno>,
) -> Result<T, Errno> {
    place.and_then(|place| act(place.root, place.path))
}

impl OpenFiles {
    fn add(&mut self, handle: Handle, path: &str, access: Access, file: Option<File>) {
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
        Ok((open, open.file.as_ref().ok_or_else(lost)?))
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
        for open in linked.take(MAX_OPEN_FILES) {
            let access = Access {
                read: open.access.read,
                write: open.access.write,
                ..Access::default()
            };
            let place = match access.write {
                true => folders.find_to_change(&open.path, Errno::IsAFolder),
                false => folders.find(&open.path),
            };
            open.file = at(place, |root, path| root.open_file(path, access, 0)).ok();
        }
    }
}

impl Changes {
    fn make<T>(&mut self, make: impl FnOnce() -> Result<T, Errno>) -> Result<T, Failure> {
        if self.made >= MAX_MADE {
            return Err(Failure::Refused(Refusal::TooManyFiles));
        }
        let made = make()?;
        self.made += 1;
        Ok(made)
    }

    /// Forgets `path` and all below it.
    fn forget(&mut self, path: &str) {
        self.paths.remove(path);
        // `0` comes right after `/`.
        let below = self.paths.range(format!("{path}/")..format!("{path}0"));
        for path in Vec::from_iter(below.cloned()) {
            self.paths.remove(&path);
        }
    }

    /// The size of each changed file that is still there, by its path in the workspace.
    pub fn into_sizes(self, folders: &Folders) -> BTreeMap<String, u64> {
        let mut sizes = BTreeMap::new();
        let mut pending = Vec::from_iter(self.paths);
        // A folder that was only renamed can hold any number.
        let mut room = 2 * MAX_MADE as usize;
        while let Some(path) = pending.pop() {
            let stat = at(folders.find(&path), disk::Root::stat);
            match (within(&path, WORKSPACE), stat) {
                (Some(name), Ok(stat)) if stat.kind == FileKind::File => {
                    sizes.insert(name.to_owned(), stat.size);
                }
                (Some(_), Ok(stat)) if stat.kind == FileKind::Folder && room > 0 => {
                    let entries = at(folders.find(&path), disk::Root::list).unwrap_or_default();
                    for (name, _) in entries.iter().take(room) {
                        pending.push(format!("{path}/{name}"));
                        room -= 1;
                    }
                }
                _ => {}
            }
        }
        sizes
    }
}
