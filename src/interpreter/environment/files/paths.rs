//! Resolves a snippet's paths. A link's target is resolved in the snippet's own file system, even
//! for a link in a host folder, so no link leads out to the host.

use rustpython_vm::VirtualMachine;

use super::Files;
use super::failure::{Failure, Result};
use crate::file_ops::{Errno, FileKind, FileOp, FileReply, Stat};

/// Linux's own limits.
const MAX_PATH: usize = 4095;
const MAX_NAME: usize = 255;
const MAX_LINKS: usize = 40;

/// What to do if a path's last component is a symbolic link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastLink {
    Follow,
    Keep,
}

impl Files {
    /// An absolute path with no `.`, `..` or link, and empty for the root. Its last part need not
    /// exist.
    pub(super) fn resolve(
        &self,
        path: &str,
        last: LastLink,
        vm: &VirtualMachine,
    ) -> Result<String> {
        if path.is_empty() {
            return Err(Errno::NotFound.into());
        }
        let mut resolved = self.current_folder.borrow().clone();
        let (mut pending, mut links) = (Vec::new(), 0);
        descend(path, &mut resolved, &mut pending)?;
        let must_be_folder = path.ends_with('/');
        while let Some(name) = pending.pop() {
            let parent = resolved.len();
            match name.as_str() {
                "." => continue,
                ".." => {
                    resolved.truncate(resolved.rfind('/').unwrap_or(0));
                    continue;
                }
                _ if name.len() > MAX_NAME || parent + name.len() > MAX_PATH => {
                    return Err(Errno::NameTooLong.into());
                }
                _ => resolved.extend(["/", &name]),
            }
            let is_last = pending.is_empty();
            if is_last && last == LastLink::Keep && !must_be_folder {
                break;
            }
            match self.stat(&resolved, vm).map(|stat| stat.kind) {
                Ok(FileKind::Link) if links == MAX_LINKS => return Err(Errno::LinkLoop.into()),
                Ok(FileKind::Link) => {
                    let target = self.read_link(&resolved, vm)?;
                    links += 1;
                    resolved.truncate(parent);
                    descend(&target, &mut resolved, &mut pending)?;
                }
                Ok(FileKind::Folder) => {}
                Ok(_) if !is_last || must_be_folder => return Err(Errno::NotAFolder.into()),
                Ok(_) => {}
                Err(Failure::System(Errno::NotFound)) if is_last => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(resolved)
    }

    pub(super) fn stat(&self, resolved: &str, vm: &VirtualMachine) -> Result<Stat> {
        match self.perform_at(resolved, FileOp::Stat, vm)? {
            FileReply::Stat(stat) => Ok(stat),
            _ => Err(Errno::Io.into()),
        }
    }

    pub(super) fn read_link(&self, resolved: &str, vm: &VirtualMachine) -> Result<String> {
        match self.perform_at(resolved, FileOp::ReadLink, vm)? {
            FileReply::Target(target) => Ok(target),
            _ => Err(Errno::Io.into()),
        }
    }
}

/// Pushes the components of `path` onto `pending`, to be resolved next.
fn descend(path: &str, resolved: &mut String, pending: &mut Vec<String>) -> Result<()> {
    if path.len() > MAX_PATH {
        return Err(Errno::NameTooLong.into());
    }
    if path.starts_with('/') {
        resolved.clear();
    }
    pending.extend(
        path.rsplit('/')
            .filter(|name| !name.is_empty())
            .map(str::to_owned),
    );
    Ok(())
}
