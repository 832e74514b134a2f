//! What a process holds, by Linux's account.

use std::fs;

use crate::Result;

/// A number in `/proc/<process>/status`.
pub fn status(process: &str, field: &str) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let number = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))
        .and_then(|rest| rest.split_whitespace().next());
    Ok(number.ok_or(format!("no {field} in /proc"))?.parse()?)
}

/// How far `work` raises this process's resident memory, in bytes.
pub fn peak_growth(work: impl FnOnce() -> Result<()>) -> Result<u64> {
    // Resets the peak to the present size.
    fs::write("/proc/self/clear_refs", "5")?;
    let before = status("self", "VmHWM")?;
    work()?;
    Ok(status("self", "VmHWM")?.saturating_sub(before) * 1024)
}
