//! Keeps a snippet from making a link lead out of its workspace, where the host's other programs
//! would follow it.
//!
//! A *downward* link has only names in its target. A snippet makes and moves no other kind. Any
//! other link is the host's: it stays where it is, and no link of a snippet's leads through it. A
//! folder moves, or is linked to, only if its links all stay inside it.
//!
//! None of this depends on how deep a folder lies, which another run could change meanwhile.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::time::Instant;

use cap_std::fs::Dir;

use super::disk::kind_of_entry;
use crate::file_ops::{Errno, FileKind};

type Result<T> = std::result::Result<T, Errno>;

/// Linux follows no more in one path.
const MAX_LINKS: usize = 40;

/// Whether `name` in `from` may get a name in `to`.
pub fn check_move(from: &Dir, name: &str, to: &Dir, deadline: Instant) -> Result<()> {
    match from.symlink_metadata(name)? {
        found if found.is_symlink() => check_link(to, &from.read_link_contents(name)?, deadline),
        found if found.is_dir() => require_links_stay_inside(&from.open_dir(name)?, deadline),
        _ => Ok(()),
    }
}

/// Whether `folder` may get a link to `target`.
pub fn check_link(folder: &Dir, target: &Path, deadline: Instant) -> Result<()> {
    let mut pending = downward_names(target)?;
    let (mut folder, mut links) = (folder.try_clone()?, 0);
    while let Some(name) = pending.pop() {
        require_time(deadline)?;
        match unless_missing(folder.symlink_metadata(&name))? {
            Some(found) if found.is_dir() => folder = folder.open_dir(&name)?,
            Some(found) if found.is_symlink() && links < MAX_LINKS => {
                pending.extend(downward_names(&folder.read_link_contents(&name)?)?);
                links += 1;
            }
            // It leads no further. Whatever takes this name later is checked then.
            _ => return Ok(()),
        }
    }
    require_links_stay_inside(&folder, deadline)
}

/// The names of a downward target, last first. `.` is not one: in place of a folder, it would take
/// a host's link to `folder/../file` one level higher.
fn downward_names(target: &Path) -> Result<Vec<OsString>> {
    let names = target.components().rev().filter_map(|part| match part {
        Component::Normal(name) => Some(name.to_owned()),
        _ => None,
    });
    Some(Vec::from_iter(names))
        .filter(|names| !names.is_empty() && climb(target) == Some(0))
        .ok_or(Errno::NotPermitted)
}

/// How many folders `target` climbs before it descends. `None` if its text cannot tell: it is
/// absolute, or has `..` after a name, which may be a link.
fn climb(target: &Path) -> Option<usize> {
    let parts = || target.components().filter(|it| *it != Component::CurDir);
    let climb = parts().take_while(|it| *it == Component::ParentDir).count();
    let mut rest = parts().skip(climb);
    rest.all(|it| matches!(it, Component::Normal(_)))
        .then_some(climb)
}

fn require_links_stay_inside(top: &Dir, deadline: Instant) -> Result<()> {
    // Names with their depths, so that a deep tree takes neither long paths nor many descriptors.
    let mut pending = vec![(0, OsString::from("."))];
    let mut names = Vec::new();
    while let Some((depth, name)) = pending.pop() {
        require_time(deadline)?;
        names.truncate(depth);
        names.push(name);
        let folder = top.open_dir(PathBuf::from_iter(&names))?;
        for entry in folder.entries()? {
            require_time(deadline)?;
            let entry = entry?;
            match kind_of_entry(&entry)? {
                FileKind::Folder => pending.push((depth + 1, entry.file_name())),
                FileKind::Link => {
                    let target = folder.read_link_contents(entry.file_name())?;
                    if climb(&target).is_none_or(|climb| climb > depth) {
                        return Err(Errno::NotPermitted);
                    }
                }
                FileKind::File | FileKind::Other => {}
            }
        }
    }
    Ok(())
}

fn unless_missing<T>(found: io::Result<T>) -> io::Result<Option<T>> {
    found.map(Some).or_else(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::InvalidFilename => Ok(None),
        _ => Err(error),
    })
}

fn require_time(deadline: Instant) -> Result<()> {
    (Instant::now() < deadline).then_some(()).ok_or(Errno::Io)
}
