//! An in-memory file system, which counts toward `max_memory` like any other allocation.

mod whole_files;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::ControlFlow;

use crate::file_ops::{
    Access, Errno, FileKind, FileOp, FileReply, FileResult, Handle, Stat, WORKSPACE,
};

type Inode = u64;
type Result<T> = std::result::Result<T, Errno>;

const ROOT: Inode = 1;
/// Only the owner's permission bits matter, since the snippet owns all that it can change.
const READ: u32 = 0o400;
const WRITE: u32 = 0o200;
const SEARCH: u32 = 0o100;

/// Renaming can nest a file deeper than any path reaches. Such a file is not reported.
const MAX_REPORTED_PATH: usize = 4096;

pub struct MemoryFs {
    nodes: HashMap<Inode, Node>,
    last_inode: Inode,
}

struct Node {
    contents: Contents,
    mode: u32,
    accessed: i64,
    modified: i64,
    links: u64,
    handles: u64,
    /// Exists from the start, as `/tmp` does. It cannot be removed, renamed or given another mode,
    /// though a folder's entries may change.
    is_permanent: bool,
    /// Written, linked or renamed since the last `forget_changes`.
    is_changed: bool,
}

enum Contents {
    File(Vec<u8>),
    Folder(BTreeMap<String, Inode>),
    Link(String),
    Device,
}

impl MemoryFs {
    /// Each of `mounts` gets an empty folder, so that its parent lists it.
    pub fn new(mounts: &[String], now: i64) -> Self {
        let mut memory = Self {
            nodes: HashMap::new(),
            last_inode: 0,
        };
        memory.add(Contents::Folder(BTreeMap::new()), 0o555, now);
        let mut add = |path: &str, contents, mode| {
            if let Ok((folder, name)) = memory.parent_of(path)
                && memory.child(folder, name).is_err()
            {
                let inode = memory.add(contents, mode, now);
                memory.entries(folder).insert(name.to_owned(), inode);
            }
        };
        let folder = || Contents::Folder(BTreeMap::new());
        add(WORKSPACE, folder(), 0o755);
        add("/tmp", folder(), 0o1777);
        add("/dev", folder(), 0o555);
        for device in ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"] {
            add(device, Contents::Device, 0o666);
        }
        for mount in mounts {
            let ends = mount.match_indices('/').skip(1).map(|(end, _)| end);
            ends.chain([mount.len()])
                .for_each(|end| add(&mount[..end], folder(), 0o555));
        }
        for node in memory.nodes.values_mut() {
            (node.is_permanent, node.is_changed) = (true, false);
        }
        memory
    }

    /// The bytes that `operation` would allocate.
    pub fn growth(&self, operation: &FileOp) -> u64 {
        let size = |handle| self.nodes.get(handle).map_or(0, Node::size);
        match operation {
            FileOp::Write {
                handle,
                offset,
                bytes,
            } => offset
                .unwrap_or(size(handle))
                .saturating_add(bytes.len() as u64)
                .saturating_sub(size(handle)),
            FileOp::Resize { handle, size: new } => new.saturating_sub(size(handle)),
            FileOp::Read {
                handle,
                offset,
                length,
            } => size(handle).saturating_sub(*offset).min(*length as u64),
            _ => 0,
        }
    }

    pub fn perform(&mut self, operation: FileOp, now: i64) -> FileResult {
        match operation {
            FileOp::Stat(path) => return Ok(self.stat(self.find(&path)?)),
            FileOp::StatOpen(handle) => return Ok(self.stat(handle)),
            FileOp::List(path) => return self.list(&path),
            FileOp::ReadLink(path) => {
                return match &self.nodes[&self.find(&path)?].contents {
                    Contents::Link(target) => Ok(FileReply::Target(target.clone())),
                    _ => Err(Errno::Invalid),
                };
            }
            FileOp::Open { path, access, mode } => {
                return self.open(&path, access, mode, now).map(FileReply::Opened);
            }
            FileOp::Read {
                handle,
                offset,
                length,
            } => {
                let rest = self
                    .bytes(handle)?
                    .get(offset as usize..)
                    .unwrap_or_default();
                return Ok(FileReply::Bytes(rest[..length.min(rest.len())].to_vec()));
            }
            FileOp::Write {
                handle,
                offset,
                bytes,
            } => {
                let file = self.changing(handle, now)?;
                let start = offset.map_or(file.len(), |offset| offset as usize);
                let end = start + bytes.len();
                resize(file, end.max(file.len()));
                file[start..end].copy_from_slice(&bytes);
                return Ok(FileReply::Written(end as u64));
            }
            FileOp::Resize { handle, size } => resize(self.changing(handle, now)?, size as usize),
            FileOp::Close(handle) => {
                self.node(handle).handles -= 1;
                self.free_if_unused(handle);
            }
            FileOp::MakeFolder { path, mode } => {
                self.create(&path, Contents::Folder(BTreeMap::new()), mode, now)?;
            }
            FileOp::Symlink { target, path } => {
                self.create(&path, Contents::Link(target), 0o777, now)?;
            }
            FileOp::Link { from, to } => self.link(&from, &to, now)?,
            FileOp::Remove(path) => self.remove(&path, false, now)?,
            FileOp::RemoveFolder(path) => self.remove(&path, true, now)?,
            FileOp::Rename { from, to } => self.rename(&from, &to, now)?,
            FileOp::SetMode { path, mode } => self.owned(&path)?.mode = mode,
            FileOp::SetTimes {
                path,
                accessed,
                modified,
            } => {
                let node = self.owned(&path)?;
                (node.accessed, node.modified) = (accessed, modified);
            }
        }
        Ok(FileReply::Done)
    }

    /// Fills an open file without that counting as a change.
    pub fn fill_and_close(&mut self, handle: Handle, contents: &[u8]) {
        let node = self.node(handle);
        (node.contents, node.is_changed) = (Contents::File(contents.to_vec()), false);
        node.handles -= 1;
    }

    pub fn is_unchanged_file(&self, path: &str) -> bool {
        let node = self.find(path).map(|inode| &self.nodes[&inode]);
        node.is_ok_and(|node| node.kind() == FileKind::File && !node.is_changed)
    }

    /// Visits each changed file under `folder`, with its relative path, until `visit` breaks.
    pub fn visit_changes(
        &self,
        folder: &str,
        mut visit: impl FnMut(&str, &[u8]) -> ControlFlow<()>,
    ) {
        let Ok(Contents::Folder(top)) = self.find(folder).map(|it| &self.nodes[&it].contents)
        else {
            return;
        };
        // The limits no longer apply, so use little memory: one path, and one iterator for each
        // folder in it.
        let mut path = String::new();
        let mut cursors = vec![(top.iter(), path.len(), false)];
        // A file with many hard links would otherwise be copied once for each.
        let mut sent = HashSet::new();
        while let Some((entries, folder_length, has_moved)) = cursors.last_mut() {
            let Some((name, inode)) = entries.next() else {
                cursors.pop();
                continue;
            };
            path.truncate(*folder_length);
            path.extend(["/", name]);
            let node = &self.nodes[inode];
            let is_changed = *has_moved || node.is_changed;
            match &node.contents {
                Contents::File(bytes) if is_changed && sent.insert(inode) => {
                    let ControlFlow::Continue(()) = visit(&path[1..], bytes) else {
                        return;
                    };
                }
                Contents::Folder(entries) if path.len() < MAX_REPORTED_PATH => {
                    cursors.push((entries.iter(), path.len(), is_changed));
                }
                _ => {}
            }
        }
    }

    pub fn forget_changes(&mut self) {
        self.nodes
            .values_mut()
            .for_each(|node| node.is_changed = false);
    }

    fn node(&mut self, inode: Inode) -> &mut Node {
        self.nodes
            .get_mut(&inode)
            .expect("a node stays while it has a name or a handle")
    }

    fn entries(&mut self, folder: Inode) -> &mut BTreeMap<String, Inode> {
        match &mut self.node(folder).contents {
            Contents::Folder(entries) => entries,
            _ => unreachable!("`parent_of` gives only folders"),
        }
    }

    fn bytes(&mut self, file: Inode) -> Result<&mut Vec<u8>> {
        match &mut self.node(file).contents {
            Contents::File(bytes) => Ok(bytes),
            _ => Err(Errno::IsAFolder),
        }
    }

    fn changing(&mut self, file: Inode, now: i64) -> Result<&mut Vec<u8>> {
        let node = self.node(file);
        (node.modified, node.is_changed) = (now, true);
        self.bytes(file)
    }

    fn owned(&mut self, path: &str) -> Result<&mut Node> {
        Some(self.node(self.find(path)?))
            .filter(|node| !node.is_permanent)
            .ok_or(Errno::NotPermitted)
    }

    fn require(&self, inode: Inode, rights: u32) -> Result<()> {
        (self.nodes[&inode].mode & rights == rights)
            .then_some(())
            .ok_or(Errno::Denied)
    }

    fn child(&self, folder: Inode, name: &str) -> Result<Inode> {
        let Contents::Folder(entries) = &self.nodes[&folder].contents else {
            return Err(Errno::NotAFolder);
        };
        self.require(folder, SEARCH)?;
        entries.get(name).copied().ok_or(Errno::NotFound)
    }

    fn find(&self, path: &str) -> Result<Inode> {
        path.split('/')
            .skip(1)
            .try_fold(ROOT, |folder, name| self.child(folder, name))
    }

    fn parent_of<'a>(&self, path: &'a str) -> Result<(Inode, &'a str)> {
        let (parent, name) = path.rsplit_once('/').ok_or(Errno::Exists)?;
        let folder = self.find(parent)?;
        (self.nodes[&folder].kind() == FileKind::Folder)
            .then_some((folder, name))
            .ok_or(Errno::NotAFolder)
    }

    fn stat(&self, inode: Inode) -> FileReply {
        let node = &self.nodes[&inode];
        FileReply::Stat(Stat {
            kind: node.kind(),
            mode: node.mode,
            size: node.size(),
            inode,
            links: node.links,
            accessed: node.accessed,
            modified: node.modified,
        })
    }

    fn list(&self, path: &str) -> FileResult {
        let folder = self.find(path)?;
        let Contents::Folder(entries) = &self.nodes[&folder].contents else {
            return Err(Errno::NotAFolder);
        };
        self.require(folder, READ)?;
        let entries = entries
            .iter()
            .map(|(name, inode)| (name.clone(), self.nodes[inode].kind()));
        Ok(FileReply::Entries(entries.collect()))
    }

    fn add(&mut self, contents: Contents, mode: u32, now: i64) -> Inode {
        self.last_inode += 1;
        let is_changed = matches!(contents, Contents::File(_));
        let node = Node {
            contents,
            mode,
            accessed: now,
            modified: now,
            links: 1,
            handles: 0,
            is_permanent: false,
            is_changed,
        };
        self.nodes.insert(self.last_inode, node);
        self.last_inode
    }

    /// The parent folder and the name for a new entry at `path`, if one may be created there.
    fn new_entry<'a>(&self, path: &'a str) -> Result<(Inode, &'a str)> {
        let (folder, name) = self.parent_of(path)?;
        match self.child(folder, name) {
            Ok(_) => Err(Errno::Exists),
            Err(_) => self
                .require(folder, WRITE | SEARCH)
                .map(|()| (folder, name)),
        }
    }

    fn enter(&mut self, folder: Inode, name: &str, inode: Inode, now: i64) {
        self.entries(folder).insert(name.to_owned(), inode);
        self.node(folder).modified = now;
    }

    fn create(&mut self, path: &str, contents: Contents, mode: u32, now: i64) -> Result<Inode> {
        let (folder, name) = self.new_entry(path)?;
        let inode = self.add(contents, mode, now);
        self.enter(folder, name, inode, now);
        Ok(inode)
    }

    fn open(&mut self, path: &str, access: Access, mode: u32, now: i64) -> Result<Handle> {
        let inode = match self.find(path) {
            Err(Errno::NotFound) if access.create => {
                self.create(path, Contents::File(Vec::new()), mode, now)?
            }
            Ok(_) if access.create && access.exclusive => return Err(Errno::Exists),
            found => {
                let inode = found?;
                if access.write && self.nodes[&inode].kind() == FileKind::Folder {
                    return Err(Errno::IsAFolder);
                }
                self.require(
                    inode,
                    if access.read { READ } else { 0 } | if access.write { WRITE } else { 0 },
                )?;
                if access.write && access.truncate {
                    *self.changing(inode, now)? = Vec::new();
                }
                inode
            }
        };
        self.node(inode).handles += 1;
        Ok(inode)
    }

    fn link(&mut self, from: &str, to: &str, now: i64) -> Result<()> {
        let (inode, (folder, name)) = (self.find(from)?, self.new_entry(to)?);
        let node = self.owned(from)?;
        if node.kind() == FileKind::Folder {
            return Err(Errno::NotPermitted);
        }
        (node.links, node.is_changed) = (node.links + 1, true);
        self.enter(folder, name, inode, now);
        Ok(())
    }

    /// The parent folder, the name and the inode of `path`, if it may be removed or renamed.
    fn movable<'a>(&self, path: &'a str) -> Result<(Inode, &'a str, Inode)> {
        let (inode, (folder, name)) = (
            self.find(path)?,
            self.parent_of(path).map_err(|_| Errno::Busy)?,
        );
        self.require(folder, WRITE)?;
        (!self.nodes[&inode].is_permanent)
            .then_some((folder, name, inode))
            .ok_or(Errno::Busy)
    }

    fn remove(&mut self, path: &str, is_folder: bool, now: i64) -> Result<()> {
        let (folder, name, inode) = self.movable(path)?;
        match &self.nodes[&inode].contents {
            Contents::Folder(_) if !is_folder => return Err(Errno::IsAFolder),
            Contents::Folder(entries) if !entries.is_empty() => return Err(Errno::NotEmpty),
            Contents::Folder(_) => {}
            _ if is_folder => return Err(Errno::NotAFolder),
            _ => {}
        }
        self.entries(folder).remove(name);
        self.node(folder).modified = now;
        self.node(inode).links -= 1;
        self.free_if_unused(inode);
        Ok(())
    }

    fn rename(&mut self, from: &str, to: &str, now: i64) -> Result<()> {
        let (old_folder, old_name, inode) = self.movable(from)?;
        if to
            .strip_prefix(from)
            .is_some_and(|rest| rest.starts_with('/'))
        {
            return Err(Errno::Invalid);
        }
        match self.find(to) {
            Ok(same) if same == inode => return Ok(()),
            Ok(_) => self.remove(to, self.nodes[&inode].kind() == FileKind::Folder, now)?,
            Err(_) => {}
        }
        let (folder, name) = self.new_entry(to)?;
        self.entries(old_folder).remove(old_name);
        self.node(old_folder).modified = now;
        self.node(inode).is_changed = true;
        self.enter(folder, name, inode, now);
        Ok(())
    }

    fn free_if_unused(&mut self, inode: Inode) {
        if self.nodes[&inode].links + self.nodes[&inode].handles == 0 {
            self.nodes.remove(&inode);
        }
    }
}

impl Node {
    fn kind(&self) -> FileKind {
        match self.contents {
            Contents::File(_) => FileKind::File,
            Contents::Folder(_) => FileKind::Folder,
            Contents::Link(_) => FileKind::Link,
            Contents::Device => FileKind::Other,
        }
    }

    fn size(&self) -> u64 {
        match &self.contents {
            Contents::File(bytes) => bytes.len() as u64,
            Contents::Link(target) => target.len() as u64,
            Contents::Folder(_) => 4096,
            Contents::Device => 0,
        }
    }
}

/// Grows by an eighth, not by doubling, so that a file can fill most of `max_memory`.
fn resize(bytes: &mut Vec<u8>, size: usize) {
    if size > bytes.capacity() {
        bytes.reserve_exact((size - bytes.len()).max(bytes.len() / 8));
    }
    bytes.resize(size, 0);
    bytes.shrink_to(size + size / 4);
}
