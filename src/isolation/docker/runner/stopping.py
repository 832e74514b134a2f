"""Unwinds a session's snippet on the supervisor's signal, so that its variables last.

A snippet can defeat this. The supervisor then ends the container.
"""

from __future__ import annotations

import faulthandler
import os
import sys

from .script import WORKSPACE

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from types import FrameType
    from typing import Any

    from .host_functions import HostFunctions
else:
    import _signal as signal

STOP_SIGNAL = signal.SIGRTMAX - 1
TIMERS = (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF)
# An event loop that has not come round after so many signals is blocked in a callback.
MAX_DEFERRED = 10


class Stopping:
    def __init__(self) -> None:
        self._stack = -1
        # Set while a snippet runs.
        self._functions: HostFunctions | None = None
        self._is_stopped = self._has_raised = False
        self._deferred = 0
        self._streams = sys.stdout, sys.stderr

    def install(self, stack: int) -> None:
        """`stack` is the pipe on which the supervisor learns where the snippet was."""
        self._stack = stack
        signal.signal(STOP_SIGNAL, self._on_signal)

    def begin_run(self, functions: HostFunctions) -> None:
        self._is_stopped = self._has_raised = False
        self._deferred = 0
        self._functions, self._streams = functions, (sys.stdout, sys.stderr)

    def end_run(self) -> None:
        self._functions = None
        if self._is_stopped:
            sys.stdout, sys.stderr = self._streams
            for timer in TIMERS:
                signal.setitimer(timer, 0)
            if len(sys._current_frames()) > 1:
                # No thread can be stopped, and it would go on during the next run.
                os._exit(1)

    def _on_signal(self, _number: int, frame: FrameType | None) -> None:
        """The signal repeats until the run has ended."""
        if not self._functions or not frame:
            return
        if not self._is_stopped:
            self._is_stopped = True
            faulthandler.dump_traceback(self._stack, all_threads=False)
        # The library gets to clean up, once it has been interrupted.
        may_raise = _is_snippet(frame) or not (self._has_raised or _is_fragile(frame))
        if not may_raise or _is_importing_library(frame):
            return
        if self._deferred < MAX_DEFERRED and (loop := _loop_at_work(frame)):
            # An exception in the loop's own code could lose a task's wake-up, and so its cancel.
            self._deferred += 1
            loop.call_soon_threadsafe(self._raise_from_loop)
        else:
            self._has_raised = True
            self._functions.finish()

    def _raise_from_loop(self) -> None:
        if self._functions and self._is_stopped and not self._has_raised:
            self._has_raised = True
            self._functions.finish()


def _is_snippet(frame: FrameType) -> bool:
    is_main = frame.f_globals.get("__name__") == "__main__"
    return is_main or frame.f_code.co_filename.startswith(WORKSPACE + "/")


def _is_fragile(frame: FrameType) -> bool:
    """An exception here could cut a message short, or leave a lock held."""
    code = frame.f_code
    return code.co_filename.startswith("<snipbox ") or code.co_name in ("__enter__", "__exit__")


def _loop_at_work(frame: FrameType | None) -> Any:
    """The running event loop, if asyncio's code is nearer to `frame` than the snippet's."""
    while frame and not _is_snippet(frame):
        if str(frame.f_globals.get("__name__")).startswith("asyncio."):
            return sys.modules["asyncio.events"]._get_running_loop()
        frame = frame.f_back
    return None


def _is_importing_library(frame: FrameType | None) -> bool:
    """A package that is stopped half way may never load again."""
    while frame and not _is_snippet(frame):
        if frame.f_code.co_name == "_find_and_load":
            return True
        frame = frame.f_back
    return False


stopping = Stopping()
