//! Which paths in the sandbox a caller may give to files and mounts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_bytes::ByteBuf;

use crate::error::Error;
use crate::file_ops::WORKSPACE;

/// Linux's own limits.
pub(super) const MAX_PATH: usize = 4095;
const MAX_NAME: usize = 255;

/// Whether `path` is names with `/` between them, and so leads only downwards.
pub fn is_plain_path(path: &str) -> bool {
    let is_name = |name: &str| !matches!(name, "" | "." | "..") && !name.contains('\0');
    path.split('/').all(is_name)
}

/// The rest of `path` if it is in `folder`, and `""` if it is that folder.
pub(super) fn within<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    match path.strip_prefix(folder)? {
        "" => Some(""),
        rest => rest.strip_prefix('/'),
    }
}

pub(super) fn refusal(path: &str, reason: impl ToString) -> Error {
    Error::Path {
        path: path.to_owned(),
        reason: reason.to_string(),
    }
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
pub fn place_files(files: Vec<(String, Vec<u8>)>) -> Result<Vec<(String, ByteBuf)>, Error> {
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
pub fn check_mounts(mounts: Vec<(PathBuf, String)>) -> Result<Vec<(PathBuf, String)>, Error> {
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
        match folder
            .canonicalize()
            .and_then(|it| it.join(".").metadata().map(|_| it))
        {
            Ok(folder) => checked.push((folder, at)),
            Err(cause) => return Err(Error::folder(folder, cause)),
        }
    }
    checked.sort_by(|a, b| a.1.cmp(&b.1));
    Ok(checked)
}
