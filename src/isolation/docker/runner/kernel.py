"""What the supervisor asks of Linux."""

from __future__ import annotations

import _ctypes
import os
import resource
import sys

from .library import suppress
from .script import WORKSPACE

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

PR_SET_DUMPABLE = 4
PR_GET_NO_NEW_PRIVS = 39

# Under cgroup v2, and under v1.
MEMORY_EVENTS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")


class _Libc:
    _handle = _ctypes.dlopen(None)  # type: ignore[arg-type]


class _Function(_ctypes.CFuncPtr):
    _flags_ = _ctypes.FUNCFLAG_CDECL


def _prctl(option: int, value: int = 0) -> int:
    prctl = _Function(("prctl", _Libc))  # type: ignore[arg-type]
    # None is a zero of full width.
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


def findings() -> str:
    """The container as seen from inside, as JSON for the parent to check."""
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
    }
    return str(found).replace("'", '"').lower()


def ran_out_of_memory() -> bool:
    """Whether the kernel has killed a process of this container for memory."""
    return any(_fields(path).get("oom_kill", "0") != "0" for path in MEMORY_EVENTS)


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
