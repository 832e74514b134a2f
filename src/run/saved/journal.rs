//! A run's host calls and all that it got from outside, in order. Each entry is a tag and its
//! fields. No type of ours is written by a derive, so that changing a type cannot change the format.

use crate::file_ops::{Access, Errno, FileKind, FileOp, FileReply, FileResult, Stat};
use crate::request::{HostCall, HostReply};
use crate::value::Value;
use crate::value::codec::{DecodeError, Reader, Result, Writer};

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
    /// The answer to the run's call of this number, from 0.
    Answer(u64, HostReply),
    /// That call's answer ended the run.
    Finish(u64),
    /// It imported a module of the caller's libraries, whose text had this checksum.
    Library(u32),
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

    pub fn truncate(&mut self, size: usize) {
        self.0.0.truncate(size);
    }

    pub fn add_call(&mut self, call: &HostCall) {
        self.0.put(b'c').call(call);
    }

    pub fn add_answer(&mut self, number: u64, reply: &HostReply) {
        match reply {
            HostReply::Return(value) => _ = self.0.put((b'r', number)).value(value),
            HostReply::Raise { kind, message } => _ = self.0.put((b'x', number, kind, message)),
            HostReply::Finish => _ = self.0.put((b'e', number)),
            HostReply::Environment(_) => {}
        }
    }

    pub fn add_library(&mut self, checksum: u32) {
        self.0.put((b'm', checksum));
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
        let mut reader = reader(&self.0.0[position..], max_memory);
        let entry = match take_entry(&mut reader).ok()? {
            Entry::Answer(number, HostReply::Return(value)) => {
                Entry::Answer(number, HostReply::Return(value.checked_as_input().ok()?))
            }
            entry => entry,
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

/// A reader of saved bytes. Its budget has room for all the text in them, and for values that take
/// twice `max_memory`: the run's own limits decide the rest.
pub(super) fn reader(bytes: &[u8], max_memory: u64) -> Reader<'_> {
    let budget = max_memory.saturating_mul(2);
    Reader::new(bytes, budget.saturating_add(bytes.len() as u64))
}

pub(super) fn take_entry<'a>(reader: &mut Reader<'a>) -> Result<Entry<'a>> {
    Ok(match reader.take()? {
        b'c' => Entry::Call(reader.call()?),
        b'r' => Entry::Answer(reader.take()?, HostReply::Return(reader.value()?)),
        b'x' => {
            let (number, kind, message) = reader.take()?;
            Entry::Answer(number, HostReply::Raise { kind, message })
        }
        b'e' => Entry::Finish(reader.take()?),
        b'm' => Entry::Library(reader.take()?),
        b'i' => Entry::Stdin(reader.blob()?),
        b't' => {
            let (wall, steady) = reader.take()?;
            Entry::Clock { wall, steady }
        }
        b'w' => Entry::Woken(reader.each(Reader::take)?),
        b'f' => Entry::File(reader.blob()?, take_result(reader)?),
        tag => return Err(DecodeError::UnknownTag(tag)),
    })
}

/// A saved call from before version 3 has only the `repr` of these, where a call now has their data.
const ONCE_OPAQUE: [&str; 10] = [
    "range",
    "deque",
    "dict_keys",
    "dict_values",
    "dict_items",
    "odict_keys",
    "odict_values",
    "odict_items",
    "PosixPath",
    "PurePosixPath",
];

/// Whether a saved call is the replayed one.
pub fn is_same_call(one: &HostCall, other: &HostCall) -> bool {
    let is_same_keyword = |a: &(_, _), b: &(_, _)| a.0 == b.0 && is_same(&a.1, &b.1);
    one.name == other.name
        && all_pairs(&one.args, &other.args, is_same)
        && all_pairs(&one.kwargs, &other.kwargs, is_same_keyword)
}

/// Floats are compared by their bits, so two `nan` are the same, and `0.0` and `-0.0` are not.
/// Dates and their like are compared by `repr`, which leaves out an IANA zone's offset: a later
/// release may have other rules for the zone.
fn is_same(one: &Value, other: &Value) -> bool {
    use Value::{Dict, Float, List, Other, Set, Str, Tuple};
    match (one, other) {
        (Float(a), Float(b)) => a.to_bits() == b.to_bits(),
        (List(a), List(b)) | (Tuple(a), Tuple(b)) | (Set(a), Set(b)) => all_pairs(a, b, is_same),
        (Dict(a), Dict(b)) => all_pairs(a, b, |a, b| is_same(&a.0, &b.0) && is_same(&a.1, &b.1)),
        (Other { type_name, .. }, List(_) | Str(_)) => ONCE_OPAQUE.contains(&&**type_name),
        _ if one == other => true,
        _ if one.to_fields().or_else(|| other.to_fields()).is_none() => false,
        _ => one.type_name() == other.type_name() && one.to_string() == other.to_string(),
    }
}

fn all_pairs<T>(one: &[T], other: &[T], test: impl Fn(&T, &T) -> bool) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(a, b)| test(a, b))
}

/// Identifies a file operation, with only a checksum of the bytes that it wrote.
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
        Ok(FileReply::Stat(stat)) => out
            .put((b's', tag(&stat.kind), stat.mode, stat.size, stat.inode))
            .put((stat.links, stat.accessed, stat.modified)),
        Ok(FileReply::Entries(entries)) => out
            .put(b'l')
            .each(entries, |out, (name, kind)| out.put((name, tag(kind)))),
        Ok(FileReply::Target(target)) => out.put((b'k', target)),
        Ok(FileReply::Opened(handle)) => out.put((b'o', handle)),
        Ok(FileReply::Bytes(bytes)) => out.put(b'R').blob(bytes),
        Ok(FileReply::Written(end)) => out.put((b'W', end)),
    };
}

fn take_result(reader: &mut Reader) -> Result<FileResult> {
    let kind = |reader: &mut Reader| {
        let tag: u8 = reader.take()?;
        let known = KINDS.iter().find(|it| it.0 == tag);
        known.map(|it| it.1).ok_or(DecodeError::UnknownTag(tag))
    };
    Ok(Ok(match reader.take()? {
        b'!' => {
            let name: &str = reader.take()?;
            let known = Errno::ALL.iter().find(|it| it.1 == name);
            return known.map(|it| Err(it.0)).ok_or(DecodeError::Malformed);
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
        b'l' => FileReply::Entries(reader.each(|it| Ok((it.take()?, kind(it)?)))?),
        b'k' => FileReply::Target(reader.take()?),
        b'o' => FileReply::Opened(reader.take()?),
        b'R' => FileReply::Bytes(reader.blob()?.to_vec()),
        b'W' => FileReply::Written(reader.take()?),
        tag => return Err(DecodeError::UnknownTag(tag)),
    }))
}
