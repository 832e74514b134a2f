"""What the supervisor asks of Linux."""

from __future__ import annotations

import ctypes
import os
import re
import resource
import signal
from contextlib import suppress

from .script import WORKSPACE

PR_SET_DUMPABLE = 4
PR_GET_NO_NEW_PRIVS = 39

# Under cgroup v2, and under v1.
MEMORY_EVENTS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")

_libc = ctypes.CDLL(None)


def _prctl(option: int, value: int = 0) -> int:
    return int(_libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))


def _read(path: str) -> str:
    try:
        with open(path, encoding="latin-1") as file:
            return file.read()
    except OSError:
        return ""


def shield_supervisor() -> None:
    """Puts this process out of the snippet's reach, though both belong to one user."""
    # From inside its container, process 1 gets only the signals that it has handlers for.
    if os.getpid() != 1:
        raise SystemExit("Python must be the container's first process, not a wrapper's child")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # No ptrace, and no way in through /proc/1/mem or /proc/1/fd.
    if _prctl(PR_SET_DUMPABLE, 0) != 0:
        raise SystemExit("the supervisor cannot be shielded from ptrace")


def expose_interpreter() -> None:
    """Makes a fork of the supervisor an ordinary process, and the first to give way."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _prctl(PR_SET_DUMPABLE, 1)
    # A snippet can lower the supervisor's priority, but no further than its own is already. Both
    # settings count only among the container's processes.
    try:
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    except OSError:
        os.nice(19)
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")


def findings() -> dict[str, int]:
    """The container as seen from inside, for the parent to check."""
    capabilities = re.findall(r"^Cap(?:Prm|Bnd):\s*(\w+)", _read("/proc/self/status"), re.MULTILINE)
    workspace = os.stat(WORKSPACE)
    may_write = workspace.st_uid == os.getuid() or os.access(WORKSPACE, os.W_OK)
    return {
        "uid": os.getuid(),
        "has_capabilities": not capabilities or any(int(mask, 16) for mask in capabilities),
        "no_new_privileges": _prctl(PR_GET_NO_NEW_PRIVS) == 1,
        "max_file_size": resource.getrlimit(resource.RLIMIT_FSIZE)[1],
        "workspace_inode": workspace.st_ino,
        "workspace_modified": workspace.st_mtime_ns,
        "workspace_usable": may_write and os.access(WORKSPACE, os.R_OK | os.X_OK),
    }


def ran_out_of_memory() -> bool:
    """Whether the kernel has killed a process of this container for memory."""
    return any(re.search(r"^oom_kill [1-9]", _read(path), re.MULTILINE) for path in MEMORY_EVENTS)


def signal_all(number: int) -> None:
    """Signals every other process in the container at once, so that no fork escapes."""
    with suppress(ProcessLookupError):
        os.kill(-1, number)


def kill_all_but(spared: int) -> bool:
    """Returns whether any other process was still alive."""
    any_alive = False
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        if pid not in (1, spared):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            state = _read(f"/proc/{pid}/stat").rpartition(") ")[2][:1]
            any_alive |= state not in ("Z", "X", "")
    return any_alive
