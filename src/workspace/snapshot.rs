//! Finds the files that a container made or changed, by comparing the workspace before and after.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use cap_std::fs::Metadata;

use super::api::Workspace;
use super::os;
use super::tree::{self, Walk};
use crate::request::Notice;

/// A snippet chooses how many entries there are, and the second walk may come after its deadline.
const MAX_ENTRIES: usize = 100_000;
const MAX_CHANGES: usize = 10_000;

/// What a file takes in an outcome, beside its path and contents.
const FILE_COST: u64 = 512;

/// The regular files of a workspace.
#[derive(Default)]
pub(crate) struct Snapshot {
    /// A keyed hash of each file's path and state, since the paths themselves could take 400 MB.
    files: HashSet<u64>,
    hasher: RandomState,
    /// Files after this path may have been missed.
    cut_at: Option<PathBuf>,
}

impl Snapshot {
    pub fn take(workspace: &Workspace) -> Self {
        let mut snapshot = Self::default();
        if let Some(mut walk) = walk(workspace) {
            while let Some((path, found)) = walk.next_file() {
                snapshot.files.insert(snapshot.hash(&path, &found));
            }
            snapshot.cut_at = walk.cut_at;
        }
        snapshot
    }

    /// The files that are new or different now, with their contents if the workspace is temporary.
    /// The list may take `max_memory`, and so may the contents.
    pub fn changes(&self, workspace: &Workspace, max_memory: u64) -> Vec<Notice> {
        let (mut notices, mut listed, mut room) = (Vec::new(), 0, max_memory);
        let Some(mut walk) = walk(workspace) else {
            return notices;
        };
        while let Some((file, found)) = walk.next_file()
            && self.cut_at.as_ref().is_none_or(|end| file < *end)
        {
            if self.files.contains(&self.hash(&file, &found)) {
                continue;
            }
            let (path, size) = (file.to_string_lossy().into_owned(), found.len());
            listed += FILE_COST + path.len() as u64;
            if listed > max_memory || notices.len() == MAX_CHANGES {
                break;
            } else if workspace.is_temporary()
                && size <= room
                && let Some((folder, name)) = walk.folder().zip(file.file_name())
                && let Ok(piece) = tree::read(folder, name.as_ref(), size)
            {
                room -= size;
                notices.push(Notice::File { path, piece });
            } else {
                notices.push(Notice::FileLeft { path, size });
            }
        }
        notices
    }

    fn hash(&self, path: &Path, found: &Metadata) -> u64 {
        let state = (found.len(), os::stat(found).inode, os::changed_at(found));
        self.hasher.hash_one((path, state))
    }
}

fn walk(workspace: &Workspace) -> Option<Walk> {
    // A folder of the user's keeps its permissions.
    let (root, may_unlock) = (workspace.open_root().ok()?, workspace.is_temporary());
    Walk::new(root, "".as_ref(), MAX_ENTRIES, may_unlock).ok()
}
