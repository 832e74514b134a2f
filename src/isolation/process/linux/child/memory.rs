//! The hard cap on a fork's memory: a limit on its address space, which the kernel enforces.

#![allow(unsafe_code)]

use std::{fs, hint, io, mem};

use rustix::param::page_size;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::allocator;
use crate::config::Limit;
use crate::isolation::process::linux::protocol::MIN_MEMORY;
use crate::request::Ending;

const MIB: usize = 1 << 20;

/// The address space that a fork of this process may have.
pub(super) fn address_space_limit(max_memory: u64) -> io::Result<u64> {
    let room = if allocator::is_installed() {
        // The allocator's exact count ends a run first. This only backs it up, and must leave
        // room for what the count leaves out: freed blocks, and a block that is being moved.
        max_memory.saturating_mul(2).saturating_add(64 * MIB as u64)
    } else {
        use_up_reserves()?;
        max_memory.max(MIN_MEMORY)
    };
    let inherited = getrlimit(Resource::As).current.unwrap_or(u64::MAX);
    Ok(address_space()?.saturating_add(room).min(inherited))
}

fn address_space() -> io::Result<u64> {
    let statm = fs::read_to_string("/proc/self/statm")?;
    let pages = statm.split(' ').next().unwrap_or_default();
    Ok(pages.parse::<u64>().map_err(io::Error::other)? * page_size() as u64)
}

/// Another allocator may have reserved gigabytes of address space, which a fork could fill without
/// meeting `RLIMIT_AS`. Allocates all of that reserve, and never touches or frees it.
fn use_up_reserves() -> io::Result<()> {
    let before = getrlimit(Resource::As);
    let frozen = Rlimit {
        current: Some(address_space()?),
        ..before
    };
    setrlimit(Resource::As, frozen)?;
    let mut size = 1024 * MIB;
    while size >= MIB {
        let mut block = Vec::<u8>::new();
        match block.try_reserve_exact(size) {
            Ok(()) => mem::forget(hint::black_box(block)),
            Err(_) => size /= 2,
        }
    }
    Ok(setrlimit(Resource::As, before)?)
}

/// Reports `max_memory` if an allocation that the kernel refused became a `MemoryError` or a panic.
/// Most such failures abort instead, which the caller sees. A snippet's own `raise MemoryError` is
/// left alone, since it sets no `errno`.
pub(super) fn detect_out_of_memory(run: impl FnOnce() -> Ending) -> Ending {
    // SAFETY: the pointer is to this thread's own `errno`.
    unsafe { *libc::__errno_location() = 0 };
    let ending = run();
    let was_refused = io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM);
    let may_be_the_cause = match &ending {
        Ending::Raised { exception, .. } => exception.type_name == "MemoryError",
        Ending::Crashed(_) => true,
        Ending::Finished(_) | Ending::Limit(_) => false,
    };
    if was_refused && may_be_the_cause {
        Ending::Limit(Limit::MaxMemory)
    } else {
        ending
    }
}
