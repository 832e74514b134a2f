//! What this process and its children hold.

use std::time::Duration;
use std::{fmt, fs, process, thread};

use crate::Result;
use crate::usage::status;

pub const MIB: f64 = (1 << 20) as f64;

pub struct Held {
    /// Bytes of ours, and of our largest child, less files.
    pub memory: f64,
    pub threads: u64,
    pub descriptors: usize,
    /// Zombies included.
    pub children: usize,
}

impl Held {
    /// Waits first for the clean-up that follows a run.
    pub fn settled() -> Result<Self> {
        thread::sleep(Duration::from_millis(500));
        let is_child =
            |id: &String| status(id, "PPid").is_ok_and(|it| it == u64::from(process::id()));
        let children: Vec<_> = fs::read_dir("/proc")?
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
            .filter(is_child)
            .collect();
        let memories = children.iter().filter_map(|id| status(id, "RssAnon").ok());
        let kibibytes = status("self", "RssAnon")? + memories.max().unwrap_or(0);
        Ok(Self {
            memory: kibibytes as f64 * 1024.0,
            threads: status("self", "Threads")?,
            descriptors: fs::read_dir("/proc/self/fd")?.count(),
            children: children.len(),
        })
    }
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mebibytes = self.memory / MIB;
        write!(
            f,
            "{mebibytes:.1} MiB, {} threads, {} descriptors, {} children",
            self.threads, self.descriptors, self.children
        )
    }
}
