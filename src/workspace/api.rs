//! The caller's access to the folder that a snippet sees at `/sandbox`.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cap_std::fs::Dir;
use serde_bytes::ByteBuf;

use super::error::{Subject, WorkspaceError};
use super::os;
use super::paths::downward_names;
use super::temporary::PrivateParent;
use super::tree::{self, Walk, open_folder};
use crate::file_ops::{FileKind, WORKSPACE, within};

type Result<T> = std::result::Result<T, WorkspaceError>;

/// The folder of the host that a snippet sees at `/sandbox`. Its files last from run to run.
///
/// Paths are relative to it. A snippet controls what is inside, so use these methods in place of
/// `std::fs`: they never follow a link or open a pipe, and they undo locked permissions.
#[derive(Debug)]
pub struct Workspace {
    path: PathBuf,
    pub(super) root: Arc<Dir>,
    /// Only a temporary workspace has one.
    parent: Option<PrivateParent>,
    is_deleted: AtomicBool,
}

/// Something in a [`Workspace`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkspaceEntry {
    /// Its path, relative to the workspace.
    pub path: PathBuf,
    /// What it is.
    pub kind: EntryKind,
    /// A file's size in bytes; 0 for anything else.
    pub size: u64,
}

/// What a [`WorkspaceEntry`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link, which is never followed.
    Link,
    /// A pipe, socket or device, which is never opened.
    Special,
}

/// A workspace's owner, as whom a container runs, and what tells it from another folder.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Identity {
    pub uid: u32,
    pub gid: u32,
    pub inode: u64,
    /// Nanoseconds since 1970.
    pub modified: i128,
}

impl Workspace {
    /// Makes a workspace that is deleted with this value.
    pub(crate) fn temporary() -> Result<Self> {
        let made = PrivateParent::create().and_then(|it| Self::open(it.workspace(), Some(it)));
        made.map_err(Subject::Workspace.failed("make a workspace in", std::env::temp_dir()))
    }

    /// Uses a folder of the caller's.
    pub(crate) fn supplied(folder: &Path) -> Result<Self> {
        let opened = folder.canonicalize().and_then(|it| Self::open(it, None));
        opened.map_err(Subject::HostFolder.failed("use the folder", folder))
    }

    fn open(path: PathBuf, parent: Option<PrivateParent>) -> io::Result<Self> {
        Ok(Self {
            root: Arc::new(tree::open_root(&path)?),
            path,
            parent,
            is_deleted: AtomicBool::new(false),
        })
    }

    /// Deletes the temporary workspaces of this user's programs that were killed. It first calls
    /// `stop_users` with the path of each.
    pub(crate) fn sweep(stop_users: impl Fn(&Path)) {
        for parent in PrivateParent::abandoned() {
            stop_users(&parent.workspace());
            // The next sweep tries again.
            let _ = parent.delete();
        }
    }

    pub(crate) fn is_temporary(&self) -> bool {
        self.parent.is_some()
    }

    /// Where the folder is on this machine.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file, and the folders above it. A file, link or pipe of that name is replaced.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
        let write = |folder: &Dir, name: &Path| tree::write(folder, name, contents.as_ref());
        self.at("write", path.as_ref(), tree::open_or_make_folder, write)
    }

    /// Moves a run's input files, as `place_files` returned them, into the workspace.
    pub(crate) fn write_inputs(&self, files: &mut Vec<(String, ByteBuf)>) -> Result<()> {
        files.drain(..).try_for_each(|(path, contents)| {
            let written = self.write(within(&path, WORKSPACE).unwrap_or(&path), contents);
            let cause = written.map_err(|error| match error.cause.kind() {
                // Missing folders are made and locked ones unlocked, so the path is not at fault.
                ErrorKind::NotFound | ErrorKind::PermissionDenied => io::Error::other(error.cause),
                _ => error.cause,
            });
            cause.map_err(Subject::SandboxPath.failed("write", path))
        })
    }

    /// Reads a regular file.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        self.read_up_to(path, u64::MAX)
    }

    /// Reads at most the first `size` bytes of a regular file, which a snippet may have made huge.
    pub fn read_up_to(&self, path: impl AsRef<Path>, size: u64) -> Result<Vec<u8>> {
        let read = |folder: &Dir, name: &Path| tree::read(folder, name, size);
        self.at("read", path.as_ref(), open_folder, read)
    }

    pub(crate) fn has_file(&self, path: &str) -> bool {
        self.read_up_to(path, 0).is_ok()
    }

    /// Reads a regular file of UTF-8 text.
    pub fn read_to_string(&self, path: impl AsRef<Path>) -> Result<String> {
        String::from_utf8(self.read(&path)?)
            .map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
            .map_err(Subject::Workspace.failed("read", path))
    }

    /// Deletes a file, a link, or a folder with all that it holds.
    pub fn remove(&self, path: impl AsRef<Path>) -> Result<()> {
        self.at("remove", path.as_ref(), open_folder, tree::remove)
    }

    /// Everything in the workspace, sorted by path. A folder 64 deep is listed but not entered;
    /// [`list_folder`](Self::list_folder) goes on from there.
    pub fn list(&self) -> Result<Vec<WorkspaceEntry>> {
        let listed = self.open_root().and_then(|root| list(root, "".as_ref()));
        listed.map_err(Subject::Workspace.failed("list", &self.path))
    }

    /// As [`list`](Self::list), for what is below one folder.
    pub fn list_folder(&self, path: impl AsRef<Path>) -> Result<Vec<WorkspaceEntry>> {
        let path = path.as_ref();
        if path.components().all(|part| part == Component::CurDir) {
            return self.list();
        }
        let list = |parent: &Dir, name: &Path| list(open_folder(parent, name)?, path);
        self.at("list", path, open_folder, list)
    }

    /// Deletes a temporary workspace, after which no snippet runs in it. A folder that the caller
    /// supplied is left as it is. Dropping does the same, but cannot report failure.
    ///
    /// In a forked child neither does anything: the workspace is its owner's to delete.
    pub fn cleanup(&self) -> Result<()> {
        let Some(parent) = self.parent.as_ref().filter(|it| it.owner.is_this_process()) else {
            return Ok(());
        };
        self.is_deleted.store(true, Ordering::Release);
        (parent.delete()).map_err(Subject::Workspace.failed("delete the workspace", &self.path))
    }

    /// Readies the folder for a container, which cannot start in one that a snippet has locked.
    pub(crate) fn prepare(&self) -> Result<Identity> {
        let found = self.open_root().and_then(|root| root.dir_metadata());
        let found = found.map_err(Subject::Workspace.failed("use the workspace", &self.path))?;
        let ((uid, gid), stat) = (os::owner(&found), os::stat(&found));
        Ok(Identity {
            uid,
            gid,
            inode: stat.inode,
            modified: stat.modified.into(),
        })
    }

    /// The folder itself, unlocked.
    pub(super) fn open_root(&self) -> io::Result<Dir> {
        // A forked child does not see its parent set `is_deleted`.
        let is_gone = |it: &PrivateParent| !it.owner.is_this_process() && !self.path.exists();
        if self.is_deleted.load(Ordering::Acquire) || self.parent.as_ref().is_some_and(is_gone) {
            let reason = "the workspace was cleaned up; build a new sandbox";
            return Err(io::Error::new(ErrorKind::NotFound, reason));
        } else if tree::is_locked(&self.root.dir_metadata()?) {
            tree::unlock(&self.root)?;
        }
        self.root.try_clone()
    }

    /// Goes to the folder that holds `path`, a `step` at a time, and acts on the last name.
    fn at<T>(
        &self,
        action: &'static str,
        path: &Path,
        step: fn(&Dir, &Path) -> io::Result<Dir>,
        act: impl FnOnce(&Dir, &Path) -> io::Result<T>,
    ) -> Result<T> {
        let names = downward_names(path).unwrap_or_default();
        let done = match names.split_last() {
            Some((name, parents)) => (self.open_root())
                .and_then(|root| parents.iter().try_fold(root, |it, name| step(&it, name)))
                .and_then(|folder| act(&folder, name)),
            None => {
                let reason = "give a relative path inside the workspace, without `..`";
                Err(io::Error::new(ErrorKind::InvalidInput, reason))
            }
        };
        done.map_err(Subject::Workspace.failed(action, path))
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _ = self.cleanup();
    }
}

fn list(folder: Dir, path: &Path) -> io::Result<Vec<WorkspaceEntry>> {
    let mut entries = Vec::new();
    for entry in Walk::new(folder, path, usize::MAX, true)? {
        tree::unless_gone(entry.map(|(path, found)| {
            let (kind, size) = match found.file_type().into() {
                FileKind::File => (EntryKind::File, found.len()),
                FileKind::Folder => (EntryKind::Folder, 0),
                FileKind::Link => (EntryKind::Link, 0),
                FileKind::Other => (EntryKind::Special, 0),
            };
            entries.push(WorkspaceEntry { path, kind, size });
        }))?;
    }
    Ok(entries)
}
