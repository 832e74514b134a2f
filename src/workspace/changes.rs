//! What an embedded run has done to the workspace: the bytes that `max_written` bounds, and the
//! files to list.

use std::collections::BTreeSet;

use super::error::{Failure, Refusal};
use super::folders::Folders;
use super::tree::Walk;
use crate::file_ops::{Errno, WORKSPACE, listing_cost, within};

/// The most files, folders and links that a run may make in a workspace.
pub const MAX_MADE: u64 = 10_000;

/// About what a name takes on a disk, and a folder.
const NAME_COST: u64 = 256;
const FOLDER_COST: u64 = 4096;

/// A run's first names cost nothing, so that a few files can hold the whole of `max_written`.
const FREE_NAMES: u64 = 32;

/// What a new name is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NewName {
    File,
    Folder,
    /// With the length of its target.
    Link(usize),
    /// A rename counts too, since a folder on a disk does not shrink when a name leaves it.
    Moved,
}

#[derive(Clone, Default)]
pub struct Changes {
    pub written: u64,
    pub made: u64,
    /// How many names were made or moved.
    named: u64,
    /// The files that the run wrote, and all that it renamed or linked.
    paths: BTreeSet<String>,
    /// What `paths` takes of `max_memory`.
    pub(super) paths_cost: u64,
}

impl Changes {
    /// The changes of a saved run.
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
    pub(super) fn written_after(&self, bytes: u64, max_written: u64) -> Result<u64, Failure> {
        Some(self.written.saturating_add(bytes))
            .filter(|written| *written <= max_written)
            .ok_or(Failure::Refused(Refusal::TooManyBytes))
    }

    /// Calls `give_name` if the limits leave room, and counts the name if that succeeds.
    pub(super) fn add_name<T, E: Into<Errno>>(
        &mut self,
        kind: NewName,
        max_written: u64,
        give_name: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, Failure> {
        let is_made = kind != NewName::Moved;
        if is_made && self.made >= MAX_MADE {
            return Err(Failure::Refused(Refusal::TooManyFiles));
        }
        let (entry, contents) = match kind {
            NewName::File | NewName::Moved => (NAME_COST, 0),
            NewName::Folder => (FOLDER_COST, 0),
            NewName::Link(length) => (NAME_COST, length as u64),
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
        // A folder that was only renamed can hold any number of entries.
        let mut entries_left = 2 * MAX_MADE as usize;
        let mut renamed: Option<Walk> = None;
        std::iter::from_fn(move || {
            loop {
                let path = match renamed.as_mut().and_then(|it| it.find_map(Result::ok)) {
                    // A name that is not UTF-8 is not found below, and so is left out.
                    Some((path, _)) => path.to_string_lossy().into_owned(),
                    None => {
                        entries_left = renamed.take().map_or(entries_left, |it| it.entries_left);
                        changed.pop_first()?
                    }
                };
                changed.remove(&path);
                let Ok((folder, name)) = folders.find(&path) else {
                    continue;
                };
                match (within(&path, WORKSPACE), folder.symlink_metadata(name)) {
                    (Some(file), Ok(it)) if it.is_file() => return Some((file.into(), it.len())),
                    (Some(_), Ok(it)) if it.is_dir() && renamed.is_none() => {
                        let walk = |top| Walk::new(top, path.as_ref(), entries_left, false);
                        renamed = folder.open_dir(name).and_then(walk).ok();
                    }
                    _ => {}
                }
            }
        })
    }
}
