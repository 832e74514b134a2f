//! Moves the template's machine code into huge pages.
//!
//! A fork inherits the page tables of anonymous memory but not those of a file, so it would take a
//! fault for each 64 KiB of code that it runs: half of all its faults. Huge anonymous pages cost it
//! a few table entries. The price is a private copy of the code for each template.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ops::Range;
use std::{fs, ptr};

use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE};

const HUGE_PAGE: usize = 2 << 20;

/// Past this the code is mostly some other program's, and not worth its memory.
const MAX_CODE: usize = 48 << 20;

/// Only an optimisation, so any failure leaves the code where it is.
pub(super) fn move_code_to_huge_pages() {
    let setting = |name| {
        fs::read_to_string(format!("/sys/kernel/mm/transparent_hugepage/{name}"))
            .unwrap_or_default()
    };
    let has_huge_pages = setting("hpage_pmd_size").trim().parse() == Ok(HUGE_PAGE)
        && !setting("enabled").contains("[never]");
    if has_huge_pages && let Some(code) = own_code().filter(|code| code.len() <= MAX_CODE) {
        replace_with_copy(code);
    }
}

/// The readable, executable mapping that holds this function.
fn own_code() -> Option<Range<usize>> {
    let here = own_code as *const () as usize;
    let address = |hex| usize::from_str_radix(hex, 16).ok();
    let maps = fs::read_to_string("/proc/self/maps").ok()?;
    maps.lines().find_map(|line| {
        let (start, end) = line.split_once(" r-xp ")?.0.split_once('-')?;
        Some(address(start)?..address(end)?).filter(|range| range.contains(&here))
    })
}

fn replace_with_copy(code: Range<usize>) {
    let (original, length) = (code.start as *mut c_void, code.len());
    let (room, flags) = (length + HUGE_PAGE, MAP_PRIVATE | MAP_ANONYMOUS);
    // SAFETY: `code` is mapped and readable, and the copy lies inside a new mapping. `mremap` swaps
    // it in atomically, with the same bytes and permissions, so running code sees no change.
    // What is unmapped afterwards is the rest of the new mapping, which nothing else has reused:
    // the only other thread is asleep.
    unsafe {
        let area = libc::mmap(ptr::null_mut(), room, PROT_READ | PROT_WRITE, flags, -1, 0);
        if area == MAP_FAILED {
            return;
        }
        // Keep the original's offset within a huge page, or `mremap` would split the pages.
        let copy = area.byte_add(code.start.wrapping_sub(area.addr()) % HUGE_PAGE);
        libc::madvise(copy, length, libc::MADV_HUGEPAGE);
        copy.copy_from_nonoverlapping(original, length);
        if libc::mprotect(copy, length, PROT_READ | PROT_EXEC) == 0 {
            let fixed = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
            libc::mremap(copy, length, length, fixed, original);
        }
        libc::munmap(area, room);
    }
}
