//! The folders of the host that a sandbox serves to embedded runs.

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
            Err(cause) => Err(Error::Folder {
                path: folder.to_owned(),
                cause,
            }),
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
        files.drain(..).try_for_each(|(path, contents)| {
            let written = self.put(&path, &contents);
            written.map_err(|errno| refusal(&path, Errno::ALL[errno as usize].2))
        })
    }

    fn put(&self, path: &str, contents: &[u8]) -> Result<(), Errno> {
        let Place { root, path, .. } = self.find(path)?;
        for (end, _) in path.match_indices('/') {
            // One that is in the way fails the next step.
            let _ = root.make_folder(&path[..end], 0o777);
        }
        // An earlier snippet may have left a link here, and what that leads to must stay as it is.
        let _ = root.remove(path);
        let access = Access {
            write: true,
            create: true,
            exclusive: true,
            ..Access::default()
        };
        let file = root.open_file(path, access, 0o666)?;
        disk::write(&file, Some(0), contents).map(drop)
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
