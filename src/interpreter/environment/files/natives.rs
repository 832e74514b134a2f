//! The native functions under `stand_in_posix.py`.

use rustpython_vm::builtins::{PyBytes, PyDict, PyStr};
use rustpython_vm::function::{ArgBytesLike, FsPath};
use rustpython_vm::{Py, PyObjectRef, PyResult, VirtualMachine};

use super::Files;
use super::failure::{self, Failure, Result};
use super::paths::LastLink;
use crate::file_ops::{Access, Errno, FileKind, FileOp, FileReply, Stat};
use crate::interpreter::environment::host::HostConnection;
use crate::interpreter::vm::custom_types::define;
use crate::interpreter::vm::engine_local::EngineLocal;

type Vm<'a> = &'a VirtualMachine;
/// The mode, inode, device, link count, size, access time and modification time.
type StatFields = (u32, u64, usize, u64, u64, i64, i64);

const PERMISSIONS: u32 = 0o7777;

pub fn define(natives: &Py<PyDict>, vm: Vm) -> PyResult<()> {
    define! { vm, natives:
        "open" => open,
        "close" => |number, vm: Vm| on_open(vm, |files| files.close(number, vm)),
        "dup" => |number, vm: Vm| on_open(vm, |files| files.duplicate(number)),
        "read" => |number, length, vm: Vm| on_open(vm, |files| files.read(number, length, vm).map(PyBytes::from)),
        "write" => write,
        "lseek" => |number, offset, whence, vm: Vm| on_open(vm, |files| files.seek(number, offset, whence, vm)),
        "ftruncate" => |number, size, vm: Vm| on_open(vm, |files| files.resize(number, size, vm)),
        "fstat" => |number, vm: Vm| on_open(vm, |files| Ok(fields(files.stat_open(number, vm)?, None))),
        "stat" => stat,
        "list_folder" => list,
        "readlink" => |path, vm: Vm| on_path(path, LastLink::Keep, vm, |files, path| files.read_link(path, vm)),
        "mkdir" => |path, mode: u32, vm: Vm| change(path, LastLink::Keep, vm, |path| FileOp::MakeFolder { path, mode: mode & PERMISSIONS }),
        "rmdir" => |path, vm: Vm| change(path, LastLink::Keep, vm, FileOp::RemoveFolder),
        "unlink" => |path, vm: Vm| change(path, LastLink::Keep, vm, FileOp::Remove),
        "chmod" => |path, mode: u32, vm: Vm| change(path, LastLink::Follow, vm, |path| FileOp::SetMode { path, mode: mode & PERMISSIONS }),
        "utime" => |path, accessed, modified, vm: Vm| change(path, LastLink::Follow, vm, |path| FileOp::SetTimes { path, accessed, modified }),
        "rename" => |from, to, vm: Vm| change_two(from, to, vm, |from, to| FileOp::Rename { from, to }),
        "link" => |from, to, vm: Vm| change_two(from, to, vm, |from, to| FileOp::Link { from, to }),
        "symlink" => symlink,
        "chdir" => change_folder,
        "getcwd" => current_folder,
        "strerror" => failure::describe,
    }
    Ok(())
}

/// A whole file, or `None` if the path leads to none.
pub fn read_whole(path: &str, at_most: usize, vm: Vm) -> PyResult<Option<Vec<u8>>> {
    let files = Files::get(vm)?;
    let read = || -> Result<Vec<u8>> {
        let access = Access {
            read: true,
            ..Access::default()
        };
        let number = files.open(path, access, false, 0, vm)? as i64;
        let mut bytes = Vec::new();
        let read = loop {
            match files.read(number, at_most - bytes.len(), vm) {
                Ok(piece) if !piece.is_empty() => bytes.extend(piece),
                last => break last,
            }
        };
        files.close(number, vm)?;
        read.map(|_| bytes)
    };
    found(read())
}

pub fn is_folder(path: &str, vm: Vm) -> PyResult<bool> {
    let files = Files::get(vm)?;
    let stat = files
        .resolve(path, LastLink::Follow, vm)
        .and_then(|path| files.stat(&path, vm));
    Ok(found(stat)?.is_some_and(|stat| stat.kind == FileKind::Folder))
}

fn found<T>(result: Result<T>) -> PyResult<Option<T>> {
    match result {
        Err(Failure::Raised(raised)) => Err(raised),
        other => Ok(other.ok()),
    }
}

/// A path's text, and the original `str` or `bytes`, for error messages.
fn path_text(path: PyObjectRef, vm: Vm) -> PyResult<(String, PyObjectRef)> {
    let given: PyObjectRef = match FsPath::try_from_path_like(path, false, vm)? {
        FsPath::Str(text) => text.into(),
        FsPath::Bytes(bytes) => bytes.into(),
    };
    let bytes = match given.downcast_ref::<PyStr>() {
        Some(text) => text.as_bytes(),
        None => given.try_downcast_ref::<PyBytes>(vm)?.as_bytes(),
    };
    match str::from_utf8(bytes).map(str::to_owned) {
        Ok(text) if text.contains('\0') => Err(vm.new_value_error("embedded null byte")),
        Ok(text) => Ok((text, given)),
        Err(_) => Err(Failure::from(Errno::Invalid).into_exception(&[given], vm)),
    }
}

fn on_open<T>(vm: Vm, work: impl FnOnce(&Files) -> Result<T>) -> PyResult<T> {
    work(&*Files::get(vm)?).map_err(|failure| failure.into_exception(&[], vm))
}

/// Runs `work` if the allowlist grants files, and names `paths` in its error. Every Python call
/// that takes a path comes through here.
fn with_paths<T>(
    paths: &[PyObjectRef],
    vm: Vm,
    work: impl FnOnce(&Files) -> Result<T>,
) -> PyResult<T> {
    let result = match HostConnection::of(vm)?.rights.files {
        true => work(&*Files::get(vm)?),
        false => Err(Failure::NotGranted("open")),
    };
    result.map_err(|failure| failure.into_exception(paths, vm))
}

fn on_path<T>(
    path: PyObjectRef,
    last: LastLink,
    vm: Vm,
    work: impl FnOnce(&Files, &str) -> Result<T>,
) -> PyResult<T> {
    let (text, given) = path_text(path, vm)?;
    with_paths(&[given], vm, |files| {
        work(files, &files.resolve(&text, last, vm)?)
    })
}

fn change(
    path: PyObjectRef,
    last: LastLink,
    vm: Vm,
    operation: impl FnOnce(String) -> FileOp,
) -> PyResult<()> {
    on_path(path, last, vm, |files, path| {
        files.perform_at(path, operation, vm).map(drop)
    })
}

fn change_two(
    from: PyObjectRef,
    to: PyObjectRef,
    vm: Vm,
    operation: fn(String, String) -> FileOp,
) -> PyResult<()> {
    let ((from, from_given), (to, to_given)) = (path_text(from, vm)?, path_text(to, vm)?);
    with_paths(&[from_given, to_given], vm, |files| {
        let (from, to) = (
            files.resolve(&from, LastLink::Keep, vm)?,
            files.resolve(&to, LastLink::Keep, vm)?,
        );
        match files.storage_of(&from) {
            storage if storage == files.storage_of(&to) => {
                files.perform(storage, operation(from, to), vm).map(drop)
            }
            _ => Err(Errno::CrossDevice.into()),
        }
    })
}

fn symlink(target: PyObjectRef, path: PyObjectRef, vm: Vm) -> PyResult<()> {
    let ((target, target_given), (path, given)) = (path_text(target, vm)?, path_text(path, vm)?);
    with_paths(&[target_given, given], vm, |files| {
        if target.is_empty() {
            return Err(Errno::NotFound.into());
        }
        let path = files.resolve(&path, LastLink::Keep, vm)?;
        files
            .perform_at(&path, |path| FileOp::Symlink { target, path }, vm)
            .map(drop)
    })
}

/// `flags` has Linux's values, as our `posix` does.
fn open(path: PyObjectRef, flags: u32, mode: u32, vm: Vm) -> PyResult<usize> {
    let access = Access {
        read: flags & 0o3 != 0o1,
        write: flags & 0o3 != 0,
        create: flags & 0o100 != 0,
        exclusive: flags & 0o300 == 0o300,
        truncate: flags & 0o1000 != 0,
    };
    let (text, given) = path_text(path, vm)?;
    with_paths(&[given], vm, |files| {
        files.open(&text, access, flags & 0o2000 != 0, mode & PERMISSIONS, vm)
    })
}

fn write(number: i64, bytes: ArgBytesLike, vm: Vm) -> PyResult<usize> {
    on_open(vm, |files| {
        bytes.with_ref(|bytes| files.write(number, bytes, vm).map(|()| bytes.len()))
    })
}

fn stat(path: PyObjectRef, follows: bool, vm: Vm) -> PyResult<StatFields> {
    let last = if follows {
        LastLink::Follow
    } else {
        LastLink::Keep
    };
    on_path(path, last, vm, |files, path| {
        Ok(fields(files.stat(path, vm)?, files.storage_of(path)))
    })
}

fn type_bits(kind: FileKind) -> u32 {
    match kind {
        FileKind::File => 0o100_000,
        FileKind::Folder => 0o040_000,
        FileKind::Link => 0o120_000,
        FileKind::Other => 0o020_000,
    }
}

fn fields(stat: Stat, storage: super::Storage) -> StatFields {
    let (mode, device) = (
        type_bits(stat.kind) | stat.mode,
        storage.map_or(1, |index| index + 2),
    );
    (
        mode,
        stat.inode,
        device,
        stat.links,
        stat.size,
        stat.accessed,
        stat.modified,
    )
}

/// Each name in a folder, with its `S_IFMT` bits.
fn list(path: PyObjectRef, vm: Vm) -> PyResult<Vec<PyObjectRef>> {
    on_path(path, LastLink::Follow, vm, |files, path| {
        match files.perform_at(path, FileOp::List, vm)? {
            FileReply::Entries(entries) => Ok(entries
                .iter()
                .map(|(name, kind)| vm.new_pyobj((name.as_str(), type_bits(*kind))))
                .collect()),
            _ => Err(Errno::Io.into()),
        }
    })
}

fn change_folder(path: PyObjectRef, vm: Vm) -> PyResult<()> {
    on_path(path, LastLink::Follow, vm, |files, path| {
        match files.stat(path, vm)?.kind {
            FileKind::Folder => {
                files.current_folder.replace(path.to_owned());
                Ok(())
            }
            _ => Err(Errno::NotAFolder.into()),
        }
    })
}

fn current_folder(vm: Vm) -> PyResult<String> {
    let folder = Files::get(vm)?.current_folder.borrow().clone();
    Ok(if folder.is_empty() {
        "/".to_owned()
    } else {
        folder
    })
}
