//! The files of the host that an embedded snippet has open.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering};

use super::error::{Failure, Refusal};
use super::folders::Folders;
use super::os;
use super::paths::MAX_PATH;
use crate::file_ops::{Access, Errno, FileOp, FileReply, Handle, MAX_OPEN_FILES, within};

/// A run or session with fewer files open than this can draw on a reserve of descriptors, so that
/// those which hoard files do not stop the others.
const FEW_FILES: usize = 4;

/// The descriptors that all the snippets of this process hold.
static HELD: AtomicU64 = AtomicU64::new(0);

/// The right to hold one descriptor, until it is dropped. The process keeps the rest for itself.
pub(super) struct DescriptorPermit(());

impl DescriptorPermit {
    /// For a run or session that has `open_files` already.
    pub fn take(open_files: usize) -> Result<Self, Errno> {
        let limit = os::descriptor_limit() / if open_files < FEW_FILES { 2 } else { 4 };
        // If there is no room, dropping the permit gives the count back.
        let (held, permit) = (HELD.fetch_add(1, Ordering::Relaxed), Self(()));
        let has_room = held < limit && open_files < MAX_OPEN_FILES;
        has_room.then_some(permit).ok_or(Errno::TooManyOpen)
    }
}

impl Drop for DescriptorPermit {
    fn drop(&mut self) {
        HELD.fetch_sub(1, Ordering::Relaxed);
    }
}

/// In a session, these outlast a run.
#[derive(Default)]
pub struct OpenFiles {
    pub(super) files: BTreeMap<Handle, OpenFile>,
    pub(super) last_handle: Handle,
}

pub(super) struct OpenFile {
    pub path: String,
    /// The path no longer leads to this file.
    pub is_unlinked: bool,
    pub access: Access,
    /// `None` during a replay, until it is opened again.
    file: Option<HeldFile>,
}

type HeldFile = (File, DescriptorPermit);

impl OpenFiles {
    pub(super) fn add(
        &mut self,
        handle: Handle,
        path: &str,
        access: Access,
        file: Option<HeldFile>,
    ) {
        self.last_handle = handle;
        self.files.entry(handle).or_insert(OpenFile {
            path: path.to_owned(),
            is_unlinked: false,
            access,
            file,
        });
    }

    pub(super) fn get(&self, handle: Handle) -> Result<(&OpenFile, &File), Failure> {
        let open = self.files.get(&handle).ok_or(Errno::BadDescriptor)?;
        let lost = || Failure::Refused(Refusal::Lost(open.path.clone()));
        Ok((open, &open.file.as_ref().ok_or_else(lost)?.0))
    }

    /// Keeps track of which files are open, and where they are, after an operation that succeeded
    /// now or before a pause.
    pub fn track(&mut self, operation: &FileOp, reply: &FileReply) {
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

    /// Whether each file still has a path, by which [`reopen`](Self::reopen) could find it.
    pub fn can_reopen(&self) -> bool {
        self.files.values().all(|open| !open.is_unlinked)
    }

    /// After a replay, opens what was open at the pause. Nothing is made or emptied.
    pub fn reopen(&mut self, folders: &Folders) {
        let linked = self.files.values_mut().filter(|open| !open.is_unlinked);
        for (count, open) in linked.enumerate() {
            let mut access = open.access;
            (access.create, access.truncate) = (false, false);
            let reopened = DescriptorPermit::take(count).and_then(|permit| {
                let (folder, name) = folders.find_for(&open.path, access.write)?;
                Ok((os::open(&folder, name, access, 0)?, permit))
            });
            open.file = reopened.ok();
        }
    }
}
