//! Every limit and option.
//!
//! A row is `Variant(name: Type = default) { ... }`. The name is the field, Python's keyword, the
//! key under `[limits]` and, with dashes, the flag. The first line of its comment is the flag's help.
//!
//! | column | meaning |
//! |---|---|
//! | `kind` | How a value is written, and its range. |
//! | `levels` | The levels that enforce it. Giving it at any other is an error. |
//! | `per_run` | Whether a single run may set it. |
//! | `method` | Its Rust method, which is generated if its parameter is given. |
//! | `stops` | For a limit that ends a run: what the snippet did, as its summary says it. |

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::generate::{Row, settings};
use super::isolation::Isolation::{self, Docker, InProcess, Process};
use super::kind::{FieldType, Kind, SettingValue};

const ALL: &[Isolation] = Isolation::ALL;
const EMBEDDED: &[Isolation] = &[InProcess, Process];

const WEEK: u64 = Duration::from_hours(7 * 24).as_nanos() as u64;
pub(crate) const DEFAULT_IMAGE: &str = "python:3.14-slim";

settings! {
    /// How much a run may take.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
    #[serde(default)]
    #[non_exhaustive]
    pub struct Limits {
        limit_methods for SandboxBuilder {
            /// The wall-clock time of a run, host functions included.
            Timeout(timeout: Duration = Duration::from_secs(5)) {
                kind: Kind::Time(1..=WEEK), levels: ALL, per_run: true,
                method: timeout(Duration), stops: "ran longer"
            }
            /// The memory of a run, or of a whole session.
            ///
            /// In bytes. In-process, setting it needs [`Allocator`](crate::Allocator).
            MaxMemory(max_memory: u64 = 256 << 20) {
                // The least value catches a number of megabytes that lost its unit.
                kind: Kind::Size(64 << 10..=1 << 40), levels: ALL, per_run: true,
                method: max_memory(u64), stops: "needed more memory"
            }
            /// How much a run may print, to stdout and stderr together.
            ///
            /// In bytes.
            MaxOutput(max_output: u64 = 1 << 20) {
                kind: Kind::Size(1..=1 << 40), levels: ALL, per_run: true,
                method: max_output(u64), stops: "printed more"
            }
            /// The length of a snippet.
            ///
            /// In bytes of UTF-8.
            MaxSource(max_source: u64 = 1 << 20) {
                kind: Kind::Size(1..=1 << 30), levels: ALL, per_run: true,
                method: max_source(u64), stops: "is longer"
            }
            /// How deep Python calls may go.
            ///
            /// A deeper call raises `RecursionError`.
            MaxRecursion(max_recursion: u32 = 1000) {
                kind: Kind::Count(1..=10_000), levels: ALL, per_run: true,
                method: max_recursion(u32)
            }
            /// The snippet's own processor time. Waiting and host functions do not count.
            CpuTime(cpu_time: Option<Duration> = None) {
                kind: Kind::Time(1..=WEEK), levels: ALL, per_run: true,
                method: cpu_time(Duration), stops: "computed longer"
            }
            /// How often a run may call host functions.
            MaxHostCalls(max_host_calls: Option<u64> = None) {
                kind: Kind::Count(1..=1 << 40), levels: ALL, per_run: true,
                method: max_host_calls(u64), stops: "made more host calls"
            }
            /// How much a run outside Docker may write to its workspace.
            ///
            /// In bytes.
            MaxWritten(max_written: u64 = 64 << 20) {
                kind: Kind::Size(1..=1 << 40), levels: EMBEDDED, per_run: true,
                method: max_written(u64), stops: "wrote more"
            }
        }
    }

    /// The settings that are not limits.
    #[derive(Clone, Debug)]
    pub struct Options {
        sandbox_methods for SandboxBuilder {
            /// Where snippets run: on a thread, in a confined process or in a container.
            ///
            /// The default is [`Isolation::InProcess`](crate::Isolation::InProcess).
            Isolation(isolation: Isolation = InProcess) {
                kind: Kind::Isolation, levels: ALL, per_run: false, method: isolation(Isolation)
            }
            /// A folder of yours that snippets have as /sandbox, and may change. It is never deleted.
            Workspace(workspace: Option<PathBuf> = None) {
                kind: Kind::Folder, levels: ALL, per_run: false,
                method: workspace(impl Into<PathBuf>)
            }
            /// A folder of yours that snippets can read, such as data:/data. Repeatable.
            Mounts(mounts: Vec<(PathBuf, String)> = Vec::new()) {
                kind: Kind::Mounts, levels: ALL, per_run: false, method: mount
            }
            /// A folder of your Python modules, which snippets may import. Repeatable.
            Libraries(libraries: Vec<PathBuf> = Vec::new()) {
                kind: Kind::Folders, levels: ALL, per_run: false, method: library
            }
            /// Outside Docker, fixes all randomness.
            ///
            /// Each run and each session draws the same numbers from `random`, `secrets`, `uuid` and
            /// `os.urandom`.
            Seed(seed: Option<u64> = None) {
                kind: Kind::Seed, levels: EMBEDDED, per_run: true, method: seed(u64)
            }
            /// Outside Docker, starts the clock at this time, such as 2030-01-02T03:04:05Z.
            ///
            /// The clock of each run and each session then moves when the snippet waits, and not while
            /// it computes, so that its readings repeat.
            Now(now: Option<SystemTime> = None) {
                kind: Kind::Date, levels: EMBEDDED, per_run: true, method: now(SystemTime)
            }
            /// The executor, which runs functions and loops faster than RustPython does.
            ///
            /// It is on by default, and the results are the same without it. Docker has none.
            Executor(executor: bool = true) {
                kind: Kind::Switch, levels: EMBEDDED, per_run: false, method: executor(bool)
            }
        }

        process_methods for ProcessOptions {
            /// The program that workers run in, in place of this one.
            ///
            /// It is a `snipbox` binary, or any other that calls
            /// [`serve_if_worker`](crate::serve_if_worker), of this same version. A bare name is looked
            /// up in `PATH`.
            Worker(worker: Option<PathBuf> = None) {
                kind: Kind::Program, levels: &[Process], per_run: false,
                method: worker(impl Into<PathBuf>)
            }
            /// How many runs and open sessions may hold a worker at once.
            ///
            /// Further callers wait, outside their snippet's time. The default is 64.
            MaxWorkers(max_workers: NonZeroUsize = const { NonZeroUsize::new(64).unwrap() }) {
                kind: Kind::Count(1..=u64::MAX), levels: &[Process], per_run: false,
                method: max_workers(NonZeroUsize)
            }
            /// How long a run waits for a worker when all are in use.
            ///
            /// It then gets [`ProcessError::Busy`](crate::ProcessError::Busy). By default it waits for
            /// as long as the queue moves, and gives up once no worker has come free for 5 s more than
            /// the sandbox's timeout. No run holds a worker that long, but an idle session does.
            MaxWait(max_wait: Option<Duration> = None) {
                kind: Kind::Time(0..=u64::MAX), levels: &[Process], per_run: false,
                method: max_wait(Duration)
            }
            /// How many runs a worker serves. Raise it only if all snippets have one author.
            ///
            /// The default is 1. More saves a fork for each run, but a snippet that exploits a bug in
            /// the interpreter can then read and change its worker's later runs. A run that is stopped
            /// or crashes is its worker's last, and a session's worker serves nothing else.
            RunsPerWorker(runs_per_worker: NonZeroU32 = NonZeroU32::MIN) {
                kind: Kind::Count(1..=u32::MAX as u64), levels: &[Process], per_run: false,
                method: runs_per_worker(NonZeroU32)
            }
            /// The workers' system call filter. Do without it only on a machine that has none.
            Seccomp(seccomp: bool = true) {
                kind: Kind::Switch, levels: &[Process], per_run: false, method: without_seccomp
            }
            /// Importing every granted module and forking ahead, which makes each run fast.
            ///
            /// It is on by default. A program that makes one run or one session starts sooner, and
            /// takes less memory, without it.
            Warm(warm: bool = true) {
                kind: Kind::Switch, levels: &[Process], per_run: false, method: warm(bool)
            }
        }

        docker_methods for DockerOptions {
            /// The image, which must have CPython 3.9 or later.
            Image(image: String = DEFAULT_IMAGE.into()) {
                kind: Kind::Name, levels: &[Docker], per_run: false, method: image(impl Into<String>)
            }
            /// The command that starts Python in the image.
            ///
            /// The default is `python3`.
            Python(python: String = "python3".into()) {
                kind: Kind::Name, levels: &[Docker], per_run: false, method: python(impl Into<String>)
            }
            /// Each container's share of processor time, in cores.
            ///
            /// The default is 1.
            Cpus(cpus: f64 = 1.0) {
                kind: Kind::Cores, levels: &[Docker], per_run: false, method: cpus(f64)
            }
            /// How many processes and threads a container may have.
            ///
            /// The default is 128.
            MaxProcesses(max_processes: u32 = 128) {
                kind: Kind::Count(16..=u32::MAX as u64), levels: &[Docker], per_run: false,
                method: max_processes(u32)
            }
            /// The container runtime, such as runsc for gVisor, in place of the engine's default.
            Runtime(runtime: Option<String> = None) {
                kind: Kind::Name, levels: &[Docker], per_run: false, method: runtime(impl Into<String>)
            }
            /// The program that drives the engine, such as podman.
            ///
            /// The default is `docker`.
            DockerProgram(docker_program: PathBuf = "docker".into()) {
                kind: Kind::Program, levels: &[Docker], per_run: false,
                method: program(impl Into<PathBuf>)
            }
            /// Pulling the image at the first run, if it is missing.
            ///
            /// It is on by default.
            Pull(pull: bool = true) {
                kind: Kind::Switch, levels: &[Docker], per_run: false, method: pull(bool)
            }
        }
    }
}
