"""The supervisor's system calls, and what it reads from `/proc` and the cgroup."""

from __future__ import annotations

import _ctypes
import faulthandler
import os
import resource
import sys
import time

from .script import WORKSPACE
from .stdlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

PR_SET_DUMPABLE = 4
PR_GET_NO_NEW_PRIVS = 39

# Under cgroup v2, and under v1.
MEMORY_EVENTS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")

# Makes the interpreter write its stack, even from inside a native call, and die.
DUMP_SIGNAL = signal.SIGRTMAX


class _Libc:
    _handle = _ctypes.dlopen(None)  # type: ignore[arg-type]


class _Function(_ctypes.CFuncPtr):
    _flags_ = _ctypes.FUNCFLAG_CDECL


def _prctl(option: int, value: int = 0) -> int:
    prctl = _Function(("prctl", _Libc))  # type: ignore[arg-type]
    # ctypes passes `None` as a pointer-sized zero, which `prctl` requires; `0` is only an int.
    return int(prctl(option, value or None, None, None, None))


def _read(path: str) -> str:
    try:
        with open(path, encoding="latin-1") as file:
            return file.read()
    except OSError:
        return ""


def _fields(path: str) -> dict[str, str]:
    """The first two words of each line."""
    lines = (line.split() for line in _read(path).splitlines())
    return {words[0]: words[1] for words in lines if len(words) > 1}


def _require_first_process() -> None:
    """Outside a container, signalling every process would end all of the user's programs."""
    if os.getpid() != 1:
        raise SystemExit("Python must be the container's first process, not a wrapper's child")


def shield_supervisor() -> None:
    """Puts this process out of the snippet's reach, though both belong to one user."""
    # From inside its container, process 1 gets only the signals that it has handlers for.
    _require_first_process()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # No ptrace, and no way in through /proc/1/mem or /proc/1/fd.
    if _prctl(PR_SET_DUMPABLE, 0) != 0:
        raise SystemExit("the supervisor cannot be shielded from ptrace")


def unshield_interpreter(stack: int) -> None:
    """Makes a fork of the supervisor an ordinary process, of the lowest priority."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    faulthandler.register(DUMP_SIGNAL, stack, all_threads=False, chain=True)
    _prctl(PR_SET_DUMPABLE, 1)
    # A snippet can lower the supervisor's priority, but no further than its own is already. Both
    # settings count only among the container's processes.
    try:
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    except OSError:
        os.nice(19)
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")


def describe_container(mounts: list[str]) -> str:
    """The container as seen from inside, as JSON for the host to check."""
    status = _fields("/proc/self/status")
    capabilities = [status[name] for name in ("CapPrm:", "CapBnd:") if name in status]
    workspace = os.stat(WORKSPACE)
    may_write = workspace.st_uid == os.getuid() or os.access(WORKSPACE, os.W_OK)
    found = {
        "python_minor": sys.version_info.minor,
        "uid": os.getuid(),
        "has_capabilities": not capabilities or any(int(mask, 16) for mask in capabilities),
        "no_new_privileges": _prctl(PR_GET_NO_NEW_PRIVS) == 1,
        "max_file_size": resource.getrlimit(resource.RLIMIT_FSIZE)[1],
        "workspace_inode": workspace.st_ino,
        "workspace_modified": workspace.st_mtime_ns,
        "workspace_usable": may_write and os.access(WORKSPACE, os.R_OK | os.X_OK),
        "mounts_read_only": all(map(_is_read_only, mounts)),
        "mounts_readable": [os.access(mount, os.R_OK | os.X_OK) for mount in mounts],
        "counts_cpu_time": cpu_time() is not None,
    }
    return str(found).replace("'", '"').lower()


def _is_read_only(mount: str) -> bool:
    """An older engine leaves a file system writable that is mounted inside the folder."""
    escapes = {ord(char): f"\\{ord(char):03o}" for char in " \t\n\\"}
    inside = mount.encode().decode("latin-1").translate(escapes) + "/"
    rows = [line.split(" ") for line in _read("/proc/self/mountinfo").split("\n") if line]
    options = [row[5].split(",") for row in rows if (row[4] + "/").startswith(inside)]
    return bool(os.statvfs(mount).f_flag & os.ST_RDONLY) and all("ro" in it for it in options)


def cpu_time() -> float | None:
    """The seconds that all other processes of the container have used, dead ones included."""
    if nanoseconds := _read("/sys/fs/cgroup/cpuacct/cpuacct.usage"):
        return int(nanoseconds) / 1e9 - time.process_time()
    group = _read("/proc/self/cgroup").rpartition("0::")[2].strip()
    microseconds = _fields(f"/sys/fs/cgroup{group}/cpu.stat").get("usage_usec")
    return int(microseconds) / 1e6 - time.process_time() if microseconds else None


def cpu_time_of(pid: int) -> float:
    """The seconds of a living process, and of the children that it has waited for."""
    ticks = _read(f"/proc/{pid}/stat").rpartition(") ")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def peak_memory(pid: int) -> int:
    """The largest resident size of a living process, in bytes."""
    return int(_fields(f"/proc/{pid}/status").get("VmHWM:", 0)) * 1024


def forget_peak_memory(pid: int) -> None:
    with suppress(OSError), open(f"/proc/{pid}/clear_refs", "w") as control:
        control.write("5")


def ran_out_of_memory() -> bool:
    """Whether the kernel has killed a process of this container for memory."""
    return any(_fields(path).get("oom_kill", "0") != "0" for path in MEMORY_EVENTS)


def signal_all(number: int) -> None:
    """Signals every other process in the container at once, so that no fork escapes."""
    _require_first_process()
    with suppress(ProcessLookupError):
        os.kill(-1, number)


def kill_all_but(spared: int) -> bool:
    """Returns whether any other process was still alive."""
    _require_first_process()
    any_alive = False
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        if pid not in (1, spared):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            state = _read(f"/proc/{pid}/stat").rpartition(") ")[2][:1]
            any_alive |= state not in ("Z", "X", "")
    return any_alive
