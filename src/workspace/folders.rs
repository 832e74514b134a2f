//! The folders of the host that a sandbox serves to embedded runs, by their paths in the sandbox.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::Dir;
use serde_bytes::ByteBuf;

use super::api::Workspace;
use super::error::{Subject, WorkspaceError};
use super::paths::is_plain_path;
use super::{os, tree};
use crate::file_ops::{Errno, WORKSPACE, within};

#[derive(Default)]
pub struct Folders {
    workspace: Option<Arc<Workspace>>,
    /// The workspace first, if there is one, and then the mounts. None is inside another.
    roots: Vec<(String, Arc<Dir>)>,
}

/// An open folder and a name in it, which is `.` for a workspace or mount itself. Holding the
/// folder keeps a check and the change after it in the same place.
type Place<'a> = (Arc<Dir>, &'a Path);

impl Folders {
    pub fn open(
        workspace: Option<Arc<Workspace>>,
        mounts: &[(PathBuf, String)],
    ) -> Result<Self, WorkspaceError> {
        let mut roots = Vec::new();
        roots.extend((workspace.iter()).map(|it| (WORKSPACE.to_owned(), it.root.clone())));
        for (folder, at) in mounts {
            let failed = Subject::HostFolder.failed("use the folder", folder);
            roots.push((at.clone(), os::open_root(folder).map_err(failed)?.into()));
        }
        Ok(Self { workspace, roots })
    }

    /// Where a snippet sees them.
    pub fn paths(&self) -> Vec<String> {
        self.roots.iter().map(|(at, _)| at.clone()).collect()
    }

    pub fn has_workspace(&self) -> bool {
        self.workspace.is_some()
    }

    /// Moves a run's input files to the workspace, if there is one. A read-only folder is its
    /// user's choice here, and stays so; in Docker it may be a snippet's doing.
    pub fn write_inputs(&self, files: &mut Vec<(String, ByteBuf)>) -> Result<(), WorkspaceError> {
        let Some(workspace) = &self.workspace else {
            return Ok(());
        };
        for (path, _) in &*files {
            if tree::needs_unlocking(
                &workspace.root,
                within(path, WORKSPACE).unwrap_or(path).as_ref(),
            ) {
                let cause =
                    io::Error::new(io::ErrorKind::PermissionDenied, "its folder is read-only");
                return Err(Subject::SandboxPath.failed("write", path)(cause));
            }
        }
        workspace.write_inputs(files)
    }

    /// `path` comes from a worker, which a snippet may control. `cap-std` keeps it inside its root,
    /// however the folder changes meanwhile.
    pub(super) fn find<'a>(&self, path: &'a str) -> Result<Place<'a>, Errno> {
        let mut roots = self.roots.iter();
        let found = roots.find_map(|(at, root)| Some((root, within(path, at)?)));
        match found.ok_or(Errno::NotFound)? {
            (root, "") => Ok((root.clone(), ".".as_ref())),
            (_, path) if !is_plain_path(path) => Err(Errno::NotFound),
            (root, path) => Ok(match path.rsplit_once('/') {
                Some((parent, name)) => (root.open_dir(parent)?.into(), name.as_ref()),
                None => (root.clone(), path.as_ref()),
            }),
        }
    }

    /// As [`find`](Self::find), but only the workspace can be written to.
    pub(super) fn find_for<'a>(&self, path: &'a str, writes: bool) -> Result<Place<'a>, Errno> {
        let (place, is_allowed) = (self.find(path)?, !writes || is_writable(path));
        is_allowed.then_some(place).ok_or(Errno::ReadOnly)
    }

    /// For an entry that is to change. A workspace or mount itself cannot, and gives `if_root`.
    pub(super) fn find_entry<'a>(&self, path: &'a str, if_root: Errno) -> Result<Place<'a>, Errno> {
        match self
            .roots
            .iter()
            .any(|(at, _)| within(path, at) == Some(""))
        {
            true => Err(if_root),
            false => self.find_for(path, true),
        }
    }
}

pub(super) fn is_writable(path: &str) -> bool {
    within(path, WORKSPACE).is_some()
}
