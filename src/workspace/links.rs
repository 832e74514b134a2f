//! Keeps a snippet from making a link lead out of its workspace, where the host's other programs
//! would follow it.
//!
//! A *downward* link has only names in its target. A snippet makes and moves no other kind. Any
//! other link is the host's: it stays where it is, and no link of a snippet's leads through it. A
//! folder moves, or is linked to, only if its links all stay inside it.
//!
//! None of this depends on how deep a folder lies, which another run could change meanwhile.

use std::io::ErrorKind::{InvalidFilename, NotFound};
use std::path::{Component, Path, PathBuf};
use std::time::Instant;

use cap_std::fs::Dir;

use super::paths::downward_names;
use crate::file_ops::{Errno, FileKind};

type Result<T> = std::result::Result<T, Errno>;

/// The most links that Linux follows in one path.
const MAX_LINKS: usize = 40;

/// Fails unless `name` in `from` may be moved or hard-linked into `to`.
pub fn check_move(from: &Dir, name: &Path, to: &Dir, deadline: Instant) -> Result<()> {
    match from.symlink_metadata(name)? {
        found if found.is_symlink() => check_link(to, &from.read_link_contents(name)?, deadline),
        found if found.is_dir() => require_links_stay_inside(&from.open_dir(name)?, deadline),
        _ => Ok(()),
    }
}

/// Fails unless `folder` may get a link to `target`.
pub fn check_link(folder: &Dir, target: &Path, deadline: Instant) -> Result<()> {
    let mut pending = names_to_follow(target)?;
    let (mut folder, mut links) = (folder.try_clone()?, 0);
    while let Some(name) = pending.pop() {
        require_time(deadline)?;
        match folder.symlink_metadata(&name) {
            Err(error) if !matches!(error.kind(), NotFound | InvalidFilename) => Err(error)?,
            Ok(found) if found.is_dir() => folder = folder.open_dir(&name)?,
            Ok(found) if found.is_symlink() && links < MAX_LINKS => {
                pending.extend(names_to_follow(&folder.read_link_contents(&name)?)?);
                links += 1;
            }
            // It leads no further. Whatever takes this name later is checked then.
            _ => return Ok(()),
        }
    }
    require_links_stay_inside(&folder, deadline)
}

/// The names of a downward target, last first. `.` alone is refused too: in place of a folder, it
/// would take a host's link to `folder/../file` one level higher.
fn names_to_follow(target: &Path) -> Result<Vec<PathBuf>> {
    let names = downward_names(target).ok_or(Errno::NotPermitted)?;
    Ok(names.into_iter().rev().collect())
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
    let mut pending = vec![(0, PathBuf::from("."))];
    let mut names = Vec::new();
    while let Some((depth, name)) = pending.pop() {
        require_time(deadline)?;
        names.truncate(depth);
        names.push(name);
        let folder = top.open_dir(PathBuf::from_iter(&names))?;
        for entry in folder.entries()? {
            require_time(deadline)?;
            let entry = entry?;
            match FileKind::of_entry(&entry)? {
                FileKind::Folder => pending.push((depth + 1, entry.file_name().into())),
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

fn require_time(deadline: Instant) -> Result<()> {
    (Instant::now() < deadline).then_some(()).ok_or(Errno::Io)
}
