//! The rules for paths: which ones lead only downwards, and which a file or a mount may have.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Component, Path, PathBuf};

use serde_bytes::ByteBuf;

use super::error::{Subject, WorkspaceError};
use crate::file_ops::{WORKSPACE, within};

/// Linux's own limits.
pub(super) const MAX_PATH: usize = 4095;
const MAX_NAME: usize = 255;

/// Whether `path` is names with `/` between them, and so leads only downwards.
pub fn is_plain_path(path: &str) -> bool {
    let is_name = |name: &str| !matches!(name, "" | "." | "..") && !name.contains('\0');
    path.split('/').all(is_name)
}

/// The names in a path of the host. `None` if it has none, is absolute or holds `..`.
pub(super) fn downward_names(path: &Path) -> Option<Vec<PathBuf>> {
    let parts = path.components().filter(|it| *it != Component::CurDir);
    let names = parts.map(|it| matches!(it, Component::Normal(_)).then(|| it.as_os_str().into()));
    Option::from_iter(names).filter(|names: &Vec<_>| !names.is_empty())
}

/// Sixteen characters that a snippet cannot guess.
pub fn unique_name() -> String {
    // A fork starts with the same random state as its parent.
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}

fn refusal(path: &str, reason: impl Into<String>) -> WorkspaceError {
    let cause = io::Error::new(io::ErrorKind::InvalidInput, reason.into());
    Subject::SandboxPath.failed("use", path)(cause)
}

/// `path` below `folder`, without empty names and `.`.
fn joined(folder: &str, path: &str) -> Result<String, &'static str> {
    let names = path.split('/').filter(|name| !matches!(*name, "" | "."));
    let whole = names.fold(folder.to_owned(), |whole, name| whole + "/" + name);
    if whole == folder {
        Err("it has no name in it")
    } else if !is_plain_path(&whole[1..]) {
        Err("it cannot hold `..` or a null character")
    } else if whole.len() > MAX_PATH || whole.split('/').any(|name| name.len() > MAX_NAME) {
        Err("a name can have 255 bytes, and a path 4095")
    } else {
        Ok(whole)
    }
}

/// Gives each file its absolute path. Of two with one path, the last counts.
pub fn place_files(
    files: Vec<(String, Vec<u8>)>,
) -> Result<Vec<(String, ByteBuf)>, WorkspaceError> {
    let mut placed = BTreeMap::new();
    for (given, contents) in files {
        let path = match within(&given, WORKSPACE) {
            _ if given.ends_with('/') => Err("a file's path cannot end with `/`"),
            Some(path) => joined(WORKSPACE, path),
            None if given.starts_with('/') => Err("give a file's path relative to /sandbox"),
            None => joined(WORKSPACE, &given),
        };
        let path = path.map_err(|reason| refusal(&given, reason))?;
        placed.insert(path, ByteBuf::from(contents));
    }
    for path in placed.keys() {
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        if let Some(file) = folders.find(|folder| placed.contains_key(*folder)) {
            return Err(refusal(path, format!("{file:?} is given as a file too")));
        }
    }
    Ok(placed.into_iter().collect())
}

/// Gives each mount its canonical folder and its plain path, and sorts them by that.
pub fn check_mounts(
    mounts: Vec<(PathBuf, String)>,
) -> Result<Vec<(PathBuf, String)>, WorkspaceError> {
    let mut checked: Vec<(PathBuf, String)> = Vec::new();
    for (folder, given) in mounts {
        if !given.starts_with('/') {
            return Err(refusal(&given, "mount at an absolute path, such as /data"));
        }
        let at = joined("", &given).map_err(|reason| refusal(&given, reason))?;
        let own = [WORKSPACE, "/dev", "/proc", "/sys"];
        if at == "/tmp" || own.iter().any(|own| within(&at, own).is_some()) {
            let reason = "the sandbox has its own folder there; mount elsewhere, such as at /data";
            return Err(refusal(&given, reason));
        }
        let overlaps = |other: &&String| within(&at, other).or(within(other, &at)).is_some();
        if let Some(other) = checked.iter().map(|(_, other)| other).find(overlaps) {
            let reason = format!("it overlaps the mount at {other:?}; give each its own path");
            return Err(refusal(&given, reason));
        }
        // The `.` makes this fail for what is no folder.
        let found = (folder.canonicalize()).and_then(|it| it.join(".").metadata().map(|_| it));
        let found = found.map_err(Subject::HostFolder.failed("use the folder", folder))?;
        checked.push((found, at));
    }
    checked.sort_by(|a, b| a.1.cmp(&b.1));
    Ok(checked)
}
