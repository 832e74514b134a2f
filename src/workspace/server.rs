//! Does an embedded run's operations on the host's folders, within its limits.

use std::fs::{File, FileTimes};
use std::io::ErrorKind;
use std::time::{Duration, Instant, SystemTime};

use cap_std::fs::Metadata;

use super::changes::{Changes, NewName};
use super::error::{Failure, Refusal};
use super::folders::{Folders, is_writable};
use super::open_files::{DescriptorPermit, OpenFiles};
use super::{links, os};
use crate::file_ops::{
    Access, Entry, Errno, FileKind, FileOp, FileReply, FileResult, Handle, MAX_TRANSFER,
    listing_cost,
};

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
            Ok(_) if self.changes.paths_cost > self.max_memory => Err(Refusal::TooManyChanges),
            Ok(reply) => {
                self.open.track(operation, &reply);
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
        let (changes, max_written) = (&mut self.changes, self.max_written);
        match operation {
            FileOp::Stat(path) => {
                let (folder, name) = folders.find(path)?;
                return Ok(FileReply::Stat(os::stat(&folder.symlink_metadata(name)?)));
            }
            FileOp::List(path) => return self.list(path, folders).map(FileReply::Entries),
            FileOp::ReadLink(path) => {
                let (folder, name) = folders.find(path)?;
                let target = folder.read_link_contents(name)?;
                let target = target.to_str().ok_or(Errno::Invalid)?;
                return Ok(FileReply::Target(target.to_owned()));
            }
            FileOp::Open { path, access, mode } => {
                return Ok(FileReply::Opened(self.open(path, *access, *mode, folders)?));
            }
            FileOp::StatOpen(handle) => {
                let found = Metadata::from_file(self.open.get(*handle)?.1)?;
                return Ok(FileReply::Stat(os::stat(&found)));
            }
            FileOp::Read {
                handle,
                offset,
                length,
            } => {
                let mut bytes = vec![0; MAX_TRANSFER.min(*length)];
                let count = os::read_at(self.open.get(*handle)?.1, &mut bytes, *offset)?;
                bytes.truncate(count);
                return Ok(FileReply::Bytes(bytes));
            }
            FileOp::Write {
                handle,
                offset,
                bytes,
            } => {
                let file = self.count_write(*handle, offset.unwrap_or(0), bytes.len())?;
                return Ok(FileReply::Written(os::write_at(file, bytes, *offset)?));
            }
            FileOp::Resize { handle, size } => {
                self.count_write(*handle, *size, 0)?.set_len(*size)?;
            }
            FileOp::Close(_) => {}
            FileOp::MakeFolder { path, mode } => {
                let (folder, name) = folders.find_entry(path, Errno::Exists)?;
                let make = || os::make_folder(&folder, name, *mode);
                changes.add_name(NewName::Folder, max_written, make)?;
            }
            FileOp::Symlink { target, path } => {
                let (folder, name) = folders.find_entry(path, Errno::Exists)?;
                links::check_link(&folder, target.as_ref(), deadline)?;
                let make = || os::symlink(target, &folder, name);
                changes.add_name(NewName::Link(target.len()), max_written, make)?;
            }
            FileOp::Link { from, to } => {
                let (source, old) = folders.find_entry(from, Errno::Busy)?;
                let (folder, new) = folders.find_entry(to, Errno::Exists)?;
                links::check_move(&source, old, &folder, deadline)?;
                let make = || source.hard_link(old, &folder, new);
                changes.add_name(NewName::File, max_written, make)?;
                changes.add_path(to);
            }
            FileOp::Rename { from, to } => {
                let (source, old) = folders.find_entry(from, Errno::Busy)?;
                let (folder, new) = folders.find_entry(to, Errno::Busy)?;
                links::check_move(&source, old, &folder, deadline)?;
                let rename = || source.rename(old, &folder, new);
                changes.add_name(NewName::Moved, max_written, rename)?;
                changes.forget_path(from);
                changes.add_path(to);
            }
            FileOp::Remove(path) | FileOp::RemoveFolder(path) => {
                let (folder, name) = folders.find_entry(path, Errno::Busy)?;
                match operation {
                    FileOp::Remove(_) => folder.remove_file(name)?,
                    _ => folder.remove_dir(name)?,
                }
                changes.forget_path(path);
            }
            FileOp::SetMode { path, mode } => {
                let (folder, name) = folders.find_entry(path, Errno::NotPermitted)?;
                // A snippet cannot make a file that runs as its owner or group.
                os::set_mode(&folder, name, mode & 0o777)?;
            }
            FileOp::SetTimes {
                path,
                accessed,
                modified,
            } => {
                let (folder, name) = folders.find_entry(path, Errno::NotPermitted)?;
                let times = FileTimes::new().set_accessed(system_time(*accessed));
                let file = os::open(&folder, name, Access::default(), 0)?;
                file.set_times(times.set_modified(system_time(*modified)))?;
            }
        }
        Ok(FileReply::Done)
    }

    /// Leaves out names that are not UTF-8, which a snippet could not use.
    fn list(&self, path: &str, folders: &Folders) -> Result<Vec<Entry>, Failure> {
        let (folder, name) = folders.find(path)?;
        let (mut entries, mut cost) = (Vec::new(), 0);
        for entry in folder.read_dir(name)? {
            let entry = entry?;
            if let Ok(name) = entry.file_name().into_string() {
                cost += listing_cost(&name);
                entries.push((name, FileKind::of_entry(&entry)?));
            }
            if cost > self.max_memory {
                return Err(Failure::Refused(Refusal::FolderTooLarge));
            }
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    fn open(
        &mut self,
        path: &str,
        mut access: Access,
        mode: u32,
        folders: &Folders,
    ) -> Result<Handle, Failure> {
        let (folder, name) = folders.find_for(path, access.write)?;
        let is_missing = |error: std::io::Error| error.kind() == ErrorKind::NotFound;
        let is_new = access.create && folder.symlink_metadata(name).is_err_and(is_missing);
        access.create &= is_writable(path);
        let permit = DescriptorPermit::take(self.open.files.len())?;
        let open = || os::open(&folder, name, access, mode);
        let file = match is_new {
            true if !access.create => Err(Errno::ReadOnly)?,
            true => (self.changes).add_name(NewName::File, self.max_written, open)?,
            false => open()?,
        };
        if is_new || access.write && access.truncate {
            self.changes.add_path(path);
        }
        let handle = self.open.last_handle.wrapping_add(1);
        self.open.add(handle, path, access, Some((file, permit)));
        Ok(handle)
    }

    /// Counts `length` bytes at `offset`, and the hole that they leave before them.
    fn count_write(
        &mut self,
        handle: Handle,
        offset: u64,
        length: usize,
    ) -> Result<&File, Failure> {
        let (open, file) = self.open.get(handle)?;
        if !open.access.write {
            return Err(Errno::BadDescriptor.into());
        }
        let hole = offset.saturating_sub(file.metadata()?.len());
        let bytes = hole.saturating_add(length as u64);
        self.changes.written = self.changes.written_after(bytes, self.max_written)?;
        if !open.is_unlinked {
            self.changes.add_path(&open.path);
        }
        Ok(file)
    }
}

fn system_time(nanoseconds: i64) -> SystemTime {
    let distance = Duration::from_nanos(nanoseconds.unsigned_abs());
    match nanoseconds {
        0.. => SystemTime::UNIX_EPOCH + distance,
        _ => SystemTime::UNIX_EPOCH - distance,
    }
}
