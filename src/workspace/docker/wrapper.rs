//! The private folder around a temporary workspace.
//!
//! A snippet can open `/sandbox` to every user of this machine, but cannot reach this one. Its owner
//! keeps it locked, so one that is not locked was left by a program that died.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::already_gone;
use super::folder::Folder;
use crate::forks::OwnerProcess;

const PREFIX: &str = "snipbox-";
const WORKSPACE: &str = "workspace";

/// A file that is made once the lock is held. Without it, a wrapper may be just begun, or from a
/// version that took no lock.
const MARK: &str = "in-use-while-locked";

#[derive(Debug)]
pub(super) struct Wrapper {
    path: PathBuf,
    folder: Folder,
    owner: OwnerProcess,
}

impl Wrapper {
    /// Also returns the workspace in it.
    pub fn create() -> io::Result<(Self, Folder)> {
        let made = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        let wrapper = Self::open(made.path().canonicalize()?)?;
        let workspace = Folder::create_private(&wrapper.workspace())?;
        // On a file system without locks, it is never swept.
        if wrapper.folder.lock().is_ok() {
            File::create(wrapper.path.join(MARK))?;
        }
        let _ = made.keep();
        Ok((wrapper, workspace))
    }

    /// This user's wrappers that nobody holds. Each is locked while it is in hand.
    pub fn abandoned() -> impl Iterator<Item = Self> {
        let listing = std::env::temp_dir().canonicalize().and_then(fs::read_dir);
        listing.into_iter().flatten().flatten().filter_map(|entry| {
            let is_named_so = entry.file_name().to_str()?.starts_with(PREFIX);
            // An entry's metadata is a link's own.
            let is_ours = is_named_so && Folder::is_private(&entry.metadata().ok()?);
            let path = Some(entry.path()).filter(|path| is_ours && path.join(MARK).is_file())?;
            Self::open(path)
                .ok()
                .filter(|wrapper| wrapper.folder.lock().is_ok())
        })
    }

    fn open(path: PathBuf) -> io::Result<Self> {
        Ok(Self {
            folder: Folder::open(&path)?,
            path,
            owner: OwnerProcess::this_process(),
        })
    }

    pub fn workspace(&self) -> PathBuf {
        self.path.join(WORKSPACE)
    }

    /// False in a fork of its owner.
    pub fn is_ours(&self) -> bool {
        self.owner.is_this_process()
    }

    pub fn delete(&self) -> io::Result<()> {
        // The mark goes last, so that a sweep finishes what is cut short here.
        for name in [WORKSPACE, MARK] {
            self.folder.remove(Path::new(name)).or_else(already_gone)?;
        }
        fs::remove_dir(&self.path)
    }
}
