//! Finds the files that a run made or changed, by a look at the workspace before and after.

use std::collections::BTreeMap;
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
pub(in crate::isolation::docker) struct Census {
    files: BTreeMap<PathBuf, Stamp>,
    /// Where the look ended, if it was cut short.
    end: Option<PathBuf>,
    entries_left: usize,
    /// A folder of the user's keeps its permissions.
    may_unlock: bool,
}

impl Census {
    pub fn take(workspace: &Workspace) -> Self {
        let mut census = Self {
            files: BTreeMap::new(),
            end: None,
            entries_left: MOST_ENTRIES,
            may_unlock: workspace.is_temporary(),
        };
        if let Ok(root) = workspace.root() {
            census.add(root, Path::new(""), LIST_DEPTH);
        }
        census
    }

    /// Goes in the order of paths, and leaves out what cannot be read.
    fn add(&mut self, folder: &Folder, path: &Path, depth: usize) {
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
                Ok(stamp) if stamp.kind == EntryKind::File => drop(self.files.insert(path, stamp)),
                Ok(stamp) if depth > 1 && (self.may_unlock || !stamp.is_locked) => {
                    if let Ok(child) = folder.child(&name) {
                        self.add(&child, &path, depth - 1);
                    }
                }
                _ => {}
            }
        }
    }

    /// What is new or different now. Contents come too, up to `room` bytes in all, unless they stay
    /// in a folder of the user's.
    pub fn changes(&self, workspace: &Workspace, mut room: u64) -> Vec<Notice> {
        let was_seen = |path: &PathBuf| self.end.as_ref().is_none_or(|end| path < end);
        let changed = Self::take(workspace).files.into_iter();
        let changed: Vec<_> = changed
            .filter(|(path, stamp)| was_seen(path) && self.files.get(path) != Some(stamp))
            .take(MOST_CHANGES)
            .map_while(|(path, stamp)| {
                room = room.checked_sub(FILE_COST + path.as_os_str().len() as u64)?;
                Some((path, stamp.size))
            })
            .collect();
        let notice = |(file, size): (PathBuf, u64)| {
            let path = file.to_string_lossy().into_owned();
            let read = |folder: &Folder, name: &Path| folder.read_up_to(name, size);
            if workspace.is_temporary()
                && size <= room
                && let Ok(piece) = workspace.at("read", &file, Folder::child, read)
            {
                room -= size;
                return Notice::File { path, piece };
            }
            Notice::FileLeft { path, size }
        };
        changed.into_iter().map(notice).collect()
    }
}
