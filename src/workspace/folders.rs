//! The folders of the host that a sandbox serves to embedded runs.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde_bytes::ByteBuf;

use super::disk::{self, Root};
use super::paths::{is_plain_path, refusal, within};
use crate::error::Error;
use crate::file_ops::{Access, Errno, WORKSPACE};

/// The workspace first, if there is one. None is inside another.
#[derive(Default)]
pub struct Folders(Vec<(String, Root)>);

/// A path in one of the folders.
pub(super) struct Place<'a> {
    pub root: &'a Root,
    /// Names with `/` between them, or `.` for the folder itself.
    pub path: &'a str,
    pub is_writable: bool,
}

impl Folders {
    pub fn open(workspace: Option<&Path>, mounts: &[(PathBuf, String)]) -> Result<Self, Error> {
        let mounts = mounts.iter().map(|(folder, at)| (&**folder, &**at));
        let all = workspace
            .map(|it| (it, WORKSPACE))
            .into_iter()
            .chain(mounts);
        let opened = all.map(|(folder, at)| match Root::open(folder) {
            Ok(root) => Ok((at.to_owned(), root)),
            Err(cause) => Err(Error::folder(folder.to_owned(), cause)),
        });
        opened.collect::<Result<_, _>>().map(Self)
    }

    /// Where a snippet sees them.
    pub fn paths(&self) -> Vec<String> {
        self.0.iter().map(|(at, _)| at.clone()).collect()
    }

    pub fn has_workspace(&self) -> bool {
        self.0.first().is_some_and(|(at, _)| at == WORKSPACE)
    }

    /// Moves a run's files to the workspace, if there is one.
    pub fn take_in(&self, files: &mut Vec<(String, ByteBuf)>) -> Result<(), Error> {
        if !self.has_workspace() {
            return Ok(());
        }
        files
            .drain(..)
            .try_for_each(|(path, contents)| self.put(&path, &contents))
    }

    fn put(&self, whole_path: &str, contents: &[u8]) -> Result<(), Error> {
        let failed = |step: &str, errno| cannot_put(whole_path, step, errno);
        let Place { root, path, .. } =
            self.find(whole_path).map_err(|it| failed(whole_path, it))?;
        for (end, _) in path.match_indices('/') {
            match root.make_folder(&path[..end], 0o777) {
                // A file that is in the way fails the next step.
                Ok(()) | Err(Errno::Exists) => {}
                Err(errno) => return Err(failed(&path[..end], errno)),
            }
        }
        let file = replace_file(root, path).map_err(|errno| failed(path, errno))?;
        disk::write(&file, Some(0), contents).map_err(|errno| {
            // A part of it would only fill the disk.
            let _ = root.remove(path);
            failed(path, errno)
        })?;
        Ok(())
    }

    /// `path` comes from a worker, which may be in a snippet's hands.
    pub(super) fn find<'a>(&'a self, path: &'a str) -> Result<Place<'a>, Errno> {
        let place = self.0.iter().find_map(|(at, root)| {
            let path = match within(path, at)? {
                "" => ".",
                path => is_plain_path(path).then_some(path)?,
            };
            let is_writable = at == WORKSPACE;
            Some(Place {
                root,
                path,
                is_writable,
            })
        });
        place.ok_or(Errno::NotFound)
    }

    /// Like [`find`](Self::find), for what is to change. A folder itself stays as it is.
    pub(super) fn find_to_change<'a>(
        &'a self,
        path: &'a str,
        if_root: Errno,
    ) -> Result<Place<'a>, Errno> {
        match self.find(path)? {
            Place { path: ".", .. } => Err(if_root),
            Place {
                is_writable: false, ..
            } => Err(Errno::ReadOnly),
            place => Ok(place),
        }
    }
}

pub(super) fn at<T>(
    place: Result<Place, Errno>,
    act: impl FnOnce(&Root, &str) -> Result<T, Errno>,
) -> Result<T, Errno> {
    place.and_then(|place| act(place.root, place.path))
}

/// An earlier snippet may have left a link at `path`, and what that leads to must stay as it is.
fn replace_file(root: &Root, path: &str) -> Result<File, Errno> {
    // Tasks that share a workspace may all be putting a file of this name there.
    const ATTEMPTS: usize = 1000;
    let access = Access {
        write: true,
        create: true,
        exclusive: true,
        ..Access::default()
    };
    let attempt = |_| match root.remove(path) {
        Ok(()) | Err(Errno::NotFound) => root.open_file(path, access, 0o666),
        Err(errno) => Err(errno),
    };
    let mut attempts = (0..ATTEMPTS).map(attempt);
    let settled = attempts.find(|made| !matches!(made, Err(Errno::Exists)));
    settled.unwrap_or(Err(Errno::Busy))
}

/// Blames `path` if another would have worked, and otherwise the host. `step` is the part of it, in
/// the workspace, that failed.
fn cannot_put(path: &str, step: &str, errno: Errno) -> Error {
    use Errno::*;
    let message = Errno::ALL[errno as usize].2;
    let kind = match errno {
        NotAFolder | IsAFolder | NameTooLong | LinkLoop | Invalid => return refusal(path, message),
        // A snippet can lock or delete any folder but the workspace itself.
        Denied | NotPermitted | NotFound if step.contains('/') => return refusal(path, message),
        NoSpace => io::ErrorKind::StorageFull,
        _ => io::ErrorKind::Other,
    };
    Error::Io {
        action: "write",
        path: path.into(),
        cause: io::Error::new(kind, message),
    }
}
