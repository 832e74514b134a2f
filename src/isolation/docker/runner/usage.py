"""The supervisor's measure of one run: its processor time, and its largest process."""

from __future__ import annotations

import os
import struct
import time

from . import linux

# Nanoseconds and bytes.
USAGE = struct.Struct("<QQ")


class UsageMeter:
    def __init__(self, interpreter: int) -> None:
        self._interpreter = interpreter
        self._cpu_before = self._cpu_of_reaped = 0.0
        self._peak_memory = 0

    def begin_run(self) -> None:
        linux.forget_peak_memory(self._interpreter)
        self._cpu_before, self._peak_memory = self._cpu_in_all(), 0

    def wait(self, pid: int, options: int) -> tuple[int, int]:
        """`os.waitpid`, which also counts a process that has ended."""
        pid, status, usage = os.wait4(pid, options)
        if pid and (os.WIFEXITED(status) or os.WIFSIGNALED(status)):
            self._peak_memory = max(self._peak_memory, usage.ru_maxrss * 1024)
            self._cpu_of_reaped += usage.ru_utime + usage.ru_stime
        return pid, status

    def reap_killed(self, timeout: float) -> None:
        until = time.monotonic() + timeout
        try:
            while time.monotonic() < until:
                if not self.wait(-1, os.WNOHANG)[0]:
                    time.sleep(0.001)
        except ChildProcessError:
            return

    def cpu_time(self) -> float:
        return max(self._cpu_in_all() - self._cpu_before, 0)

    def packet(self) -> bytes:
        peak_memory = max(self._peak_memory, linux.peak_memory(self._interpreter))
        return USAGE.pack(int(self.cpu_time() * 1e9), peak_memory)

    def _cpu_in_all(self) -> float:
        """Some runtimes show no cgroup. Their count misses a process that nobody waited for."""
        counted = linux.cpu_time()
        if counted is None:
            return self._cpu_of_reaped + linux.cpu_time_of(self._interpreter)
        return counted
