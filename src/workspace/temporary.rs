//! The private folder that holds a temporary workspace.
//!
//! A snippet can open `/sandbox` to every user of this machine, but cannot reach this parent of it.
//! Its owner holds a file lock on it, so one without a lock was left by a program that died.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};

use super::{os, tree};
use crate::forks::OwnerProcess;

const PREFIX: &str = "snipbox-";
const WORKSPACE: &str = "workspace";

/// A file that is made once the lock is held. A folder without it may still be in the making.
const MARKER: &str = "in-use-while-locked";

#[derive(Debug)]
pub(super) struct PrivateParent {
    path: PathBuf,
    folder: Dir,
    pub owner: OwnerProcess,
}

impl PrivateParent {
    /// Makes one with an empty workspace, which is never root's.
    pub fn create() -> io::Result<Self> {
        let made = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        let parent = Self::open(made.path().canonicalize()?)?;
        os::set_folder_mode(&parent.folder, 0o700)?;
        parent.folder.create_dir(WORKSPACE)?;
        os::set_mode(&parent.folder, WORKSPACE.as_ref(), 0o755)?;
        os::give_away(&File::open(parent.workspace())?, None)?;
        // On a file system without locks, it is never swept.
        if parent.try_lock() {
            parent.folder.create(MARKER)?;
        }
        let _ = made.keep();
        Ok(parent)
    }

    /// Those of this user's that no program holds. Each is locked until it is dropped.
    pub fn abandoned() -> impl Iterator<Item = Self> {
        let listing = std::env::temp_dir().canonicalize().and_then(fs::read_dir);
        listing.into_iter().flatten().flatten().filter_map(|entry| {
            entry.file_name().to_str()?.strip_prefix(PREFIX)?;
            // This does not follow a link, which anyone could have made.
            let found = Metadata::from_just_metadata(entry.metadata().ok()?);
            let is_private = os::owner(&found).0 == os::user() && os::stat(&found).mode & 0o77 == 0;
            let parent = (found.is_dir() && is_private).then(|| Self::open(entry.path()))?;
            (parent.ok()).filter(|it| it.folder.is_file(MARKER) && it.try_lock())
        })
    }

    fn open(path: PathBuf) -> io::Result<Self> {
        Ok(Self {
            folder: tree::open_root(&path)?,
            path,
            owner: OwnerProcess::this_process(),
        })
    }

    /// The lock lasts while any copy of the descriptor is open, in forks too.
    fn try_lock(&self) -> bool {
        (self.folder.try_clone()).is_ok_and(|copy| copy.into_std_file().try_lock().is_ok())
    }

    pub fn workspace(&self) -> PathBuf {
        self.path.join(WORKSPACE)
    }

    pub fn delete(&self) -> io::Result<()> {
        // The marker goes last, so that a sweep finishes what is cut short here.
        for name in [WORKSPACE, MARKER] {
            tree::unless_gone(tree::remove(&self.folder, Path::new(name)))?;
        }
        tree::unless_gone(fs::remove_dir(&self.path))
    }
}
