//! The caller's access to files in memory. As in a workspace, it follows no link and is not held
//! back by the permissions that a snippet has set.

use std::collections::BTreeMap;

use super::{Contents, Inode, MemoryFs, ROOT, Result};
use crate::file_ops::{Errno, FileKind};

impl MemoryFs {
    pub fn whole_file(&self, path: &str) -> Result<&[u8]> {
        let step = |folder, name| self.entry(folder, name)?.ok_or(Errno::NotFound);
        match &self.nodes[&path.split('/').skip(1).try_fold(ROOT, step)?].contents {
            Contents::File(bytes) => Ok(bytes),
            Contents::Folder(_) => Err(Errno::IsAFolder),
            Contents::Link(_) | Contents::Device => Err(Errno::LinkLoop),
        }
    }

    /// Puts a new file in place of any file or link at `path`, and makes the folders above it. That
    /// does not count as a change.
    pub fn replace_file(&mut self, path: &str, bytes: Vec<u8>, now: i64) -> Result<()> {
        let (parent, name) = path.rsplit_once('/').ok_or(Errno::Invalid)?;
        let mut folder = ROOT;
        for name in parent.split('/').skip(1) {
            folder = match self.entry(folder, name)? {
                Some(inode) => inode,
                None => self.put(folder, name, Contents::Folder(BTreeMap::new()), 0o755, now),
            };
        }
        if let Some(old) = self.entry(folder, name)? {
            if self.nodes[&old].kind() == FileKind::Folder {
                return Err(Errno::IsAFolder);
            }
            self.node(old).links -= 1;
            self.free_if_unused(old);
        }
        self.put(folder, name, Contents::File(bytes), 0o644, now);
        Ok(())
    }

    fn put(&mut self, folder: Inode, name: &str, contents: Contents, mode: u32, now: i64) -> Inode {
        let inode = self.add(contents, mode, now);
        self.node(inode).is_changed = false;
        self.enter(folder, name, inode, now);
        inode
    }

    fn entry(&self, folder: Inode, name: &str) -> Result<Option<Inode>> {
        match &self.nodes[&folder].contents {
            Contents::Folder(entries) => Ok(entries.get(name).copied()),
            Contents::Link(_) => Err(Errno::LinkLoop),
            Contents::File(_) | Contents::Device => Err(Errno::NotAFolder),
        }
    }
}
