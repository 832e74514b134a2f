//! Finds the files that a run made or changed, by a look at the workspace before and after.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use super::folder::Folder;
use super::{EntryKind, LIST_DEPTH, Stamp, Workspace};
use crate::request::Notice;

/// A snippet chooses how many entries there are, and the second look may come after its deadline.
const MOST_ENTRIES: usize = 100_000;
const MOST_CHANGES: usize = 10_000;
const LONGEST_PATH: usize = 4096;

/// What a file takes in an outcome, beside its path and contents.
const FILE_COST: u64 = 512;

/// The regular files of a workspace.
pub(crate) struct Census {
    /// By a keyed hash of the path, since the paths themselves could take 400 MB.
    files: HashMap<u64, Stamp>,
    hashes: RandomState,
    /// Where the look ended, if it was cut short.
    end: Option<PathBuf>,
}

impl Census {
    pub fn take(workspace: &Workspace) -> Self {
        let (mut files, hashes) = (HashMap::new(), RandomState::new());
        let end = Walk::over(workspace, |_, path, stamp| {
            files.insert(hashes.hash_one(path), stamp);
        });
        Self { files, hashes, end }
    }

    /// What is new or different now. Contents come too, unless they stay in a folder of the user's.
    /// The list may take `max_memory`, and so may the contents.
    pub fn changes(&self, workspace: &Workspace, max_memory: u64) -> Vec<Notice> {
        let (mut notices, mut listed, mut room) = (Vec::new(), 0, max_memory);
        Walk::over(workspace, |folder, file, stamp| {
            let was_seen = self.end.as_ref().is_none_or(|end| file < end);
            if !was_seen || self.files.get(&self.hashes.hash_one(file)) == Some(&stamp) {
                return;
            }
            let (path, size) = (file.to_string_lossy().into_owned(), stamp.size);
            listed += FILE_COST + path.len() as u64;
            if listed > max_memory || notices.len() == MOST_CHANGES {
                return;
            }
            if workspace.is_temporary()
                && size <= room
                && let Some(name) = file.file_name()
                && let Ok(piece) = folder.read_up_to(name.as_ref(), size)
            {
                room -= size;
                notices.push(Notice::File { path, piece });
            } else {
                notices.push(Notice::FileLeft { path, size });
            }
        });
        notices
    }
}

/// Visits regular files in the order of their paths, and leaves out what cannot be read.
struct Walk<F> {
    visit: F,
    end: Option<PathBuf>,
    entries_left: usize,
    /// A folder of the user's keeps its permissions.
    may_unlock: bool,
}

impl<F: FnMut(&Folder, &Path, Stamp)> Walk<F> {
    /// `visit` gets each file's folder, path and stamp. Returns where the walk was cut short.
    fn over(workspace: &Workspace, visit: F) -> Option<PathBuf> {
        let mut walk = Self {
            visit,
            end: None,
            entries_left: MOST_ENTRIES,
            may_unlock: workspace.is_temporary(),
        };
        walk.enter(workspace.root().ok()?, Path::new(""), LIST_DEPTH);
        walk.end
    }

    fn enter(&mut self, folder: &Folder, path: &Path, depth: usize) {
        let mut names = folder
            .names_up_to(self.entries_left + 1)
            .unwrap_or_default();
        if names.len() > self.entries_left {
            self.end = Some(path.to_owned());
            return;
        }
        self.entries_left -= names.len();
        names.sort();
        for name in names {
            let path = path.join(&name);
            match folder.stamp(&name) {
                _ if self.end.is_some() => return,
                _ if path.as_os_str().len() > LONGEST_PATH => {}
                Ok(stamp) if stamp.kind == EntryKind::File => (self.visit)(folder, &path, stamp),
                Ok(stamp) if depth > 1 && (self.may_unlock || !stamp.is_locked) => {
                    if let Ok(child) = folder.child(&name) {
                        self.enter(&child, &path, depth - 1);
                    }
                }
                _ => {}
            }
        }
    }
}
