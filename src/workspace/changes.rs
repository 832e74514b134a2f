//! What a run has done to the workspace: the count that `max_written` bounds, and the files to list.

use std::collections::BTreeSet;

use super::disk::Root;
use super::files::{Failure, Refusal};
use super::folders::{Folders, at};
use super::paths::within;
use crate::file_ops::{Errno, FileKind, WORKSPACE, listing_cost};

/// The most files, folders and links that a run may make in a workspace.
pub const MAX_MADE: u64 = 10_000;

/// About what a name takes on a disk, and a folder.
const NAME_COST: u64 = 256;
const FOLDER_COST: u64 = 4096;

/// A run's first names cost nothing, so that a few files can hold the whole of `max_written`.
const FREE_NAMES: u64 = 32;

/// What gets a new name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Named<'a> {
    File,
    Folder,
    Link {
        target: &'a str,
    },
    /// It counts too, since a folder on a disk does not shrink when a name leaves it.
    Moved,
}

#[derive(Clone, Default)]
pub struct Changes {
    pub written: u64,
    pub made: u64,
    /// What was made, and what was moved.
    named: u64,
    /// Files that it wrote, and all that it gave a name.
    paths: BTreeSet<String>,
    paths_cost: u64,
}

impl Changes {
    /// As they were at a pause.
    pub fn restored(written: u64, made: u64, paths: Vec<String>) -> Self {
        let mut changes = Self {
            written,
            made,
            named: made,
            ..Self::default()
        };
        paths.iter().for_each(|path| changes.add_path(path));
        changes
    }

    pub fn paths(&self) -> &BTreeSet<String> {
        &self.paths
    }

    pub(super) fn paths_cost(&self) -> u64 {
        self.paths_cost
    }

    pub(super) fn add_path(&mut self, path: &str) {
        if !self.paths.contains(path) {
            self.paths.insert(path.to_owned());
            self.paths_cost += listing_cost(path);
        }
    }

    /// Forgets `path` and all below it.
    pub(super) fn forget_path(&mut self, path: &str) {
        let own = self.paths.take(path);
        // `0` comes right after `/`.
        let below = self
            .paths
            .extract_if(format!("{path}/")..format!("{path}0"), |_| true);
        self.paths_cost -= below.chain(own).map(|it| listing_cost(&it)).sum::<u64>();
    }

    /// What `written` would be after `bytes` more.
    pub(super) fn written_after(&self, bytes: u64, max_written: u64) -> Result<u64, Refusal> {
        Some(self.written.saturating_add(bytes))
            .filter(|written| *written <= max_written)
            .ok_or(Refusal::TooManyBytes)
    }

    /// Calls `give_name` if the limits leave room, and counts the name if that succeeds.
    pub(super) fn add_name<T>(
        &mut self,
        named: Named,
        max_written: u64,
        give_name: impl FnOnce() -> Result<T, Errno>,
    ) -> Result<T, Failure> {
        let is_made = named != Named::Moved;
        if is_made && self.made >= MAX_MADE {
            return Err(Refusal::TooManyFiles.into());
        }
        let (entry, contents) = match named {
            Named::File | Named::Moved => (NAME_COST, 0),
            Named::Folder => (FOLDER_COST, 0),
            Named::Link { target } => (NAME_COST, target.len() as u64),
        };
        let entry = if self.named < FREE_NAMES { 0 } else { entry };
        let written = self.written_after(entry + contents, max_written)?;
        let given = give_name()?;
        self.written = written;
        self.named = self.named.saturating_add(1);
        self.made += u64::from(is_made);
        Ok(given)
    }

    /// Each changed file that is still there, by its path in the workspace, with its size.
    pub fn into_sizes(self, folders: &Folders) -> impl Iterator<Item = (String, u64)> {
        let mut changed = self.paths;
        // A folder that was only renamed can hold any number.
        let mut room = 2 * MAX_MADE as usize;
        // What is left of such folders: each name, with the length of its folder's path.
        let mut pending: Vec<(usize, String)> = Vec::new();
        let mut path = String::new();
        std::iter::from_fn(move || {
            loop {
                match pending.pop() {
                    Some((folder_length, name)) => {
                        path.truncate(folder_length);
                        path.extend(["/", &name]);
                        changed.remove(&path);
                    }
                    None => path = changed.pop_first()?,
                }
                match (
                    within(&path, WORKSPACE),
                    at(folders.find(&path), Root::stat),
                ) {
                    (Some(name), Ok(stat)) if stat.kind == FileKind::File => {
                        return Some((name.to_owned(), stat.size));
                    }
                    (Some(_), Ok(stat)) if stat.kind == FileKind::Folder => {
                        let entries = at(folders.find(&path), Root::entries).into_iter();
                        for (name, _) in entries.flatten().map_while(Result::ok).take(room) {
                            pending.push((path.len(), name));
                            room -= 1;
                        }
                    }
                    _ => {}
                }
            }
        })
    }
}
