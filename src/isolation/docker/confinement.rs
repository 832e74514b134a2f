//! What a container is locked down with, and the proof that it was.

use serde::Deserialize;
use serde_json::Value as Json;

use super::DockerError;
use super::engine::LABEL;
use crate::config::Options;
use crate::workspace::Identity;

/// Microseconds in which a container's share of processor time is counted.
const CPU_PERIOD: u64 = 100_000;

/// A file may have this many bytes, or `max_memory` if that is more.
const MAX_FILE_SIZE: u64 = 256 << 20;

/// The stack that one Python call takes when native code makes it, which is the worst case.
const STACK_PER_CALL: u64 = 8 << 10;
const USUAL_STACK: u64 = 8 << 20;

const FIXED_FLAGS: &[&str] = &[
    // The container ends when its stdin closes, and the engine then removes it: neither needs us.
    "--interactive",
    "--rm",
    // Neither a key sequence in our input nor a signal may detach the client from its container.
    "--detach-keys=",
    "--sig-proxy=false",
    // The supervisor must be process 1, which nothing in the container can kill or stop.
    "--init=false",
    "--pull=never",
    "--network=none",
    "--read-only",
    "--tmpfs=/tmp:rw,exec,nosuid,nodev,size=64m,mode=1777",
    "--shm-size=16m",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    // A crash must not leave a core file in the workspace.
    "--ulimit=core=0",
    // Inputs and output stay off the engine's disk.
    "--log-driver=none",
    "--no-healthcheck",
    "--workdir=/sandbox",
    "--env=HOME=/tmp",
];

/// The client copies these from the user's configuration, passwords included, unless they are set.
const PROXY_VARIABLES: [&str; 5] = ["HTTP", "HTTPS", "FTP", "NO", "ALL"];

/// One container's limits.
pub(super) struct Confinement<'a> {
    pub options: &'a Options,
    pub memory: u64,
    pub max_recursion: u32,
    pub user: (u32, u32),
}

/// What the supervisor found in its container before any snippet ran.
#[derive(Debug, Deserialize)]
pub(super) struct ContainerFacts {
    pub python_minor: u8,
    uid: u32,
    has_capabilities: bool,
    no_new_privileges: bool,
    max_file_size: i64,
    workspace_inode: u64,
    workspace_modified: i128,
    pub workspace_usable: bool,
    mounts_read_only: bool,
    pub mounts_readable: Vec<bool>,
    pub counts_cpu_time: bool,
}

impl Confinement<'_> {
    /// Microseconds of processor time in each [`CPU_PERIOD`].
    fn cpu_quota(&self) -> u64 {
        (self.options.cpus * CPU_PERIOD as f64).round() as u64
    }

    fn max_file_size(&self) -> u64 {
        MAX_FILE_SIZE.max(self.memory)
    }

    /// The arguments of `docker run`, up to the image.
    pub fn flags(&self, name: &str, workspace: &str) -> Vec<String> {
        let Self {
            options,
            memory,
            max_recursion,
            user: (uid, gid),
        } = self;
        let mut flags = vec![
            format!("--name={name}"),
            format!("--label={LABEL}={}", env!("CARGO_PKG_VERSION")),
            format!("--label={LABEL}.pid={}", std::process::id()),
            format!(
                "--mount=type=bind,{},target=/sandbox",
                field("source", workspace)
            ),
            format!("--user={uid}:{gid}"),
            format!("--memory={memory}"),
            // This flag is memory plus swap, so the same value leaves no swap.
            format!("--memory-swap={memory}"),
            format!("--cpu-period={CPU_PERIOD}"),
            format!("--cpu-quota={}", self.cpu_quota()),
            format!("--pids-limit={}", options.max_processes),
            format!("--ulimit=fsize={}", self.max_file_size()),
            format!("--entrypoint={}", options.python),
        ];
        flags.extend(
            options
                .runtime
                .iter()
                .map(|name| format!("--runtime={name}")),
        );
        flags.extend(options.mounts.iter().map(|(folder, at)| {
            let (source, target) = (
                field("source", &folder.to_string_lossy()),
                field("target", at),
            );
            format!("--mount=type=bind,{source},{target},readonly")
        }));
        let stack = u64::from(*max_recursion) * STACK_PER_CALL;
        if stack > USUAL_STACK {
            flags.push(format!("--ulimit=stack={stack}"));
        }
        flags.extend(FIXED_FLAGS.iter().map(ToString::to_string));
        for kind in PROXY_VARIABLES {
            flags.push(format!("--env={kind}_PROXY="));
            flags.push(format!("--env={}_proxy=", kind.to_lowercase()));
        }
        flags
    }

    /// Checks the engine's `record` of a container, and what was `found` inside it. An engine that
    /// cannot set a limit goes on without it, and only warns.
    pub fn verify(&self, record: &Json, found: &ContainerFacts) -> Result<(), DockerError> {
        let options = self.options;
        let host = &record["HostConfig"];
        let has_runtime = |name: &String| host["Runtime"] == *name || record["OCIRuntime"] == *name;
        let checks = [
            ("the memory limit", host["Memory"] == self.memory),
            ("the swap limit", host["MemorySwap"] == self.memory),
            ("the CPU period", host["CpuPeriod"] == CPU_PERIOD),
            ("the CPU quota", host["CpuQuota"] == self.cpu_quota()),
            (
                "the process limit",
                host["PidsLimit"] == options.max_processes,
            ),
            ("the ban on networks", host["NetworkMode"] == "none"),
            ("the read-only root", host["ReadonlyRootfs"] == true),
            ("the container's removal", host["AutoRemove"] == true),
            (
                "the runtime",
                options.runtime.as_ref().is_none_or(has_runtime),
            ),
            ("the ban on writing to mounts", found.mounts_read_only),
            ("the user", found.uid == self.user.0),
            ("the ban on capabilities", !found.has_capabilities),
            ("the ban on new privileges", found.no_new_privileges),
            (
                "the file size limit",
                found.max_file_size == self.max_file_size() as i64,
            ),
        ];
        match checks.into_iter().find(|(_, kept)| !kept) {
            Some((limit, _)) => Err(DockerError::LimitDropped { limit }),
            None => Ok(()),
        }
    }
}

/// The value of `--mount` is a line of CSV.
fn field(key: &str, value: &str) -> String {
    format!("\"{key}={}\"", value.replace('"', "\"\""))
}

impl ContainerFacts {
    /// Whether `/sandbox` is the folder that we saw `before` and `after` the container started. A
    /// remote daemon may have another folder at that path, and we put no marker file in the user's.
    pub fn saw_workspace(&self, before: Identity, after: Identity) -> bool {
        const SECOND: i128 = 1_000_000_000;
        // A folder shared with a virtual machine gets a new inode, and may lose its nanoseconds.
        let unit = if self.workspace_modified % SECOND == 0 {
            SECOND
        } else {
            1
        };
        let times = before.modified / unit..=after.modified / unit;
        self.workspace_inode == before.inode || times.contains(&(self.workspace_modified / unit))
    }
}
