//! All that a run has asked and been told, in order. Each entry is a tag and its fields.

use super::bytes::{Reader, Writer};
use crate::file_ops::{Access, Errno, FileKind, FileOp, FileReply, FileResult, Stat};
use crate::request::{HostCall, HostReply};

const KINDS: [(u8, FileKind); 4] = [
    (b'f', FileKind::File),
    (b'd', FileKind::Folder),
    (b'l', FileKind::Link),
    (b'o', FileKind::Other),
];

#[derive(Default)]
pub struct Journal(pub(super) Writer);

pub enum Entry<'a> {
    Call(HostCall),
    /// To the run's call of this number, from 0.
    Answer(u64, HostReply),
    Stdin(&'a [u8]),
    Clock {
        wall: i64,
        steady: i64,
    },
    /// A wait ended, with the calls at these places in its list answered.
    Woken(Vec<usize>),
    /// The [`fingerprint`] of an operation, and its result.
    File(&'a [u8], FileResult),
}

impl Journal {
    pub fn size(&self) -> usize {
        self.0.0.len()
    }

    pub fn add_call(&mut self, call: &HostCall) {
        self.0.put(b'c').call(call);
    }

    pub fn add_answer(&mut self, number: u64, reply: &HostReply) {
        match reply {
            HostReply::Return(value) => _ = self.0.put((b'r', number)).value(value),
            HostReply::Raise { kind, message } => _ = self.0.put((b'x', number, kind, message)),
            HostReply::Environment(_) | HostReply::Finish => {}
        }
    }

    pub fn add_stdin(&mut self, bytes: &[u8]) {
        self.0.put(b'i').blob(bytes);
    }

    pub fn add_clock(&mut self, wall: i64, steady: i64) {
        self.0.put((b't', wall, steady));
    }

    pub fn add_waking(&mut self, places: &[usize]) {
        self.0.put(b'w').each(places, Writer::put);
    }

    pub fn add_file(&mut self, operation: &FileOp, result: &FileResult) {
        put_result(self.0.put(b'f').blob(&fingerprint(operation)), result);
    }

    /// The entry at `position`, and the position of the next. `None` at the end, or if it is damaged.
    pub fn entry(&self, position: usize, max_memory: u64) -> Option<(Entry<'_>, usize)> {
        let mut reader = Reader::new(&self.0.0[position..], max_memory);
        let entry = match reader.take()? {
            b'c' => Entry::Call(reader.call()?),
            b'r' => Entry::Answer(
                reader.take()?,
                HostReply::Return(reader.value()?.into_snippet().ok()?),
            ),
            b'x' => {
                let (number, kind, message) = reader.take()?;
                Entry::Answer(number, HostReply::Raise { kind, message })
            }
            b'i' => Entry::Stdin(reader.blob()?),
            b't' => {
                let (wall, steady) = reader.take()?;
                Entry::Clock { wall, steady }
            }
            b'w' => Entry::Woken(reader.each(Reader::take)?),
            b'f' => Entry::File(reader.blob()?, take_result(&mut reader)?),
            _ => return None,
        };
        Some((entry, self.size() - reader.rest.len()))
    }

    pub fn entries(
        &self,
        position: usize,
        max_memory: u64,
    ) -> impl Iterator<Item = (Entry<'_>, usize)> {
        let first = self.entry(position, max_memory);
        std::iter::successors(first, move |(_, next)| self.entry(*next, max_memory))
    }
}

/// Whether two calls are the same to the bit, as two `nan` are and `0.0` and `-0.0` are not.
pub fn is_same_call(one: &HostCall, other: &HostCall) -> bool {
    Writer::default().call(one).0 == Writer::default().call(other).0
}

/// Tells an operation from others, without keeping what it wrote.
pub fn fingerprint(operation: &FileOp) -> Vec<u8> {
    let mut out = Writer::default();
    match operation {
        FileOp::Stat(path) => out.put((b's', path)),
        FileOp::List(path) => out.put((b'l', path)),
        FileOp::ReadLink(path) => out.put((b'k', path)),
        FileOp::MakeFolder { path, mode } => out.put((b'm', path, mode)),
        FileOp::RemoveFolder(path) => out.put((b'd', path)),
        FileOp::Remove(path) => out.put((b'u', path)),
        FileOp::Rename { from, to } => out.put((b'n', from, to)),
        FileOp::Link { from, to } => out.put((b'h', from, to)),
        FileOp::Symlink { target, path } => out.put((b'y', target, path)),
        FileOp::SetMode { path, mode } => out.put((b'p', path, mode)),
        FileOp::SetTimes {
            path,
            accessed,
            modified,
        } => out.put((b't', path, accessed, modified)),
        FileOp::Open { path, access, mode } => {
            let Access {
                read,
                write,
                truncate,
                create,
                exclusive,
            } = access;
            out.put((b'o', path, mode, read, write, truncate, create, exclusive))
        }
        FileOp::StatOpen(handle) => out.put((b'S', handle)),
        FileOp::Read {
            handle,
            offset,
            length,
        } => out.put((b'R', handle, offset, length)),
        FileOp::Write {
            handle,
            offset,
            bytes,
        } => out.put((b'W', handle, offset, bytes.len(), crc32fast::hash(bytes))),
        FileOp::Resize { handle, size } => out.put((b'Z', handle, size)),
        FileOp::Close(handle) => out.put((b'C', handle)),
    };
    out.0
}

fn put_result(out: &mut Writer, result: &FileResult) {
    let tag = |kind: &FileKind| KINDS.iter().find(|it| it.1 == *kind).map_or(0, |it| it.0);
    match result {
        Err(errno) => out.put((b'!', Errno::ALL[*errno as usize].1)),
        Ok(FileReply::Done) => out.put(b'.'),
        Ok(FileReply::Stat(stat)) => {
            let Stat {
                kind,
                mode,
                size,
                inode,
                links,
                accessed,
                modified,
            } = stat;
            out.put((
                b's',
                tag(kind),
                mode,
                size,
                inode,
                links,
                accessed,
                modified,
            ))
        }
        Ok(FileReply::Entries(entries)) => out
            .put(b'l')
            .each(entries, |out, (name, kind)| out.put((name, tag(kind)))),
        Ok(FileReply::Target(target)) => out.put((b'k', target)),
        Ok(FileReply::Opened(handle)) => out.put((b'o', handle)),
        Ok(FileReply::Bytes(bytes)) => out.put(b'R').blob(bytes),
        Ok(FileReply::Written(end)) => out.put((b'W', end)),
    };
}

fn take_result(reader: &mut Reader) -> Option<FileResult> {
    let kind = |reader: &mut Reader| {
        let tag: u8 = reader.take()?;
        KINDS.iter().find(|it| it.0 == tag).map(|it| it.1)
    };
    Some(Ok(match reader.take()? {
        b'!' => {
            let name: &str = reader.take()?;
            return Errno::ALL
                .iter()
                .find(|it| it.1 == name)
                .map(|it| Err(it.0));
        }
        b'.' => FileReply::Done,
        b's' => FileReply::Stat(Stat {
            kind: kind(reader)?,
            mode: reader.take()?,
            size: reader.take()?,
            inode: reader.take()?,
            links: reader.take()?,
            accessed: reader.take()?,
            modified: reader.take()?,
        }),
        b'l' => FileReply::Entries(reader.each(|it| Some((it.take()?, kind(it)?)))?),
        b'k' => FileReply::Target(reader.take()?),
        b'o' => FileReply::Opened(reader.take()?),
        b'R' => FileReply::Bytes(reader.blob()?.to_vec()),
        b'W' => FileReply::Written(reader.take()?),
        _ => return None,
    }))
}
