"""Process 1 of the container. It runs no code of the snippet's, and when it exits the kernel kills
everything else: at the deadline, or as soon as the host program is gone.

It never blocks. `../container.rs` describes the packets on its stdin and stdout.
"""

from __future__ import annotations

import fcntl
import math
import os
import select
import struct
import sys
import time

from . import linux
from .interpreter import Interpreter
from .stdlib import suppress
from .stopping import STOP_SIGNAL, stopping
from .usage import UsageMeter

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Container
    from typing import NoReturn

    from .settings import Setup
else:
    import _signal as signal

HEADER = struct.Struct("<cH")
# A run's timeout and its processor time, in seconds.
TIMES = struct.Struct("<dd")
MAX_PACKET = 0xFFFF

# The tags of packets from the host, and then of those to it.
BEGIN, RELAY, END_RUN, INTERRUPT = b"b", b"m", b"s", b"i"
READY, STDOUT, STDERR, FROZEN, STACK, USED = b"r", b"1", b"2", b"s", b"l", b"u"
TIMED_OUT, OUT_OF_CPU_TIME, OUT_OF_MEMORY = b"t", b"c", b"o"
EXITED, STOPPED, WOKE_BETWEEN_RUNS = b"x", b"q", b"w"
INTERRUPTED_FOR = b"f"

# Bytes that may wait in each direction. Past this the sender waits.
BACKLOG = 1 << 17

# The most that a pipe holds, and so enough for one read to empty it.
PIPE_CAPACITY = 1 << 20

# Seconds between checks of processes and memory: normally, and when a run is about to end.
TICK, SHORT_TICK = 0.05, 0.001

# Seconds to leave stdout unread after a read, so that many prints make one packet.
STDOUT_DELAY = 0.002

# Seconds for a stopped interpreter to write its stack, or a killed one to die: two quota periods.
STACK_TIMEOUT = 0.2

# Seconds for a session's snippet to unwind once it is interrupted: in all, and of processor time.
UNWIND_TIMEOUT, UNWIND_CPU_TIME = 2.0, 0.5

# Seconds past the deadline for the last output to leave.
FLUSH_TIMEOUT = 0.5


class Supervisor:
    def __init__(
        self, setup: Setup, interpreter: int, interpreter_pipe: int, pipes: dict[bytes, int]
    ) -> None:
        self._stack = pipes.pop(STACK)
        self._setup = setup
        self._interpreter = interpreter
        self._interpreter_pipe = interpreter_pipe
        self._pipes = pipes
        self._from_host = bytearray()
        self._to_interpreter = bytearray()
        self._to_host = bytearray()
        self._deadline = math.inf
        self._max_cpu_time = math.inf
        self._usage = UsageMeter(interpreter)
        self._next_tick = 0.0
        self._read_stdout_at = 0.0
        self._is_ending_run = False
        self._is_interrupting = False
        self._stopped = False
        self._frozen = False
        for descriptor in (0, 1, interpreter_pipe, self._stack, *pipes.values()):
            os.set_blocking(descriptor, False)

    def serve(self) -> NoReturn:
        self._report(READY, linux.describe_container(self._setup["mounts"]).encode())
        while True:
            self._move_bytes()
            now = time.monotonic()
            if now >= self._deadline:
                self._meet_limit(TIMED_OUT)
            if now >= self._next_tick:
                self._tick()
                ending = self._is_ending_run or RELAY not in self._pipes
                self._next_tick = now + (SHORT_TICK if ending else TICK)

    def _move_bytes(self) -> None:
        now = time.monotonic()
        wake = min(self._deadline, self._next_tick)
        poll = select.poll()
        # A closed stdin is reported even when no input is asked for.
        poll.register(0, select.POLLIN if len(self._to_interpreter) < BACKLOG else 0)
        for descriptor, waiting in (
            (1, self._to_host),
            (self._interpreter_pipe, self._to_interpreter),
        ):
            if waiting:
                poll.register(descriptor, select.POLLOUT)
        if len(self._to_host) < BACKLOG:
            for tag, descriptor in self._pipes.items():
                if tag == STDOUT and now < self._read_stdout_at:
                    wake = min(wake, self._read_stdout_at)
                else:
                    poll.register(descriptor, select.POLLIN)
        ready = dict(poll.poll(max(wake - now, 0) * 1000))
        if 0 in ready:
            self._read_host(ready[0])
        if any(descriptor in ready for descriptor in self._pipes.values()):
            self._forward_pipes(ready)
        _flush(self._interpreter_pipe, self._to_interpreter)
        _flush(1, self._to_host)

    def _read_host(self, events: int) -> None:
        received = os.read(0, BACKLOG) if events == select.POLLIN else b""
        if not received:
            self._report_and_exit(STOPPED)
        self._from_host += received
        while len(self._from_host) >= HEADER.size:
            tag, length = HEADER.unpack_from(self._from_host)
            if len(self._from_host) < HEADER.size + length:
                break
            if tag == RELAY:
                self._to_interpreter += self._from_host[HEADER.size : HEADER.size + length]
            elif tag == BEGIN:
                self._begin(*TIMES.unpack_from(self._from_host, HEADER.size))
            elif tag == END_RUN:
                self._is_ending_run, self._next_tick = True, 0.0
            elif tag == INTERRUPT:
                self._interrupt()
            del self._from_host[: HEADER.size + length]

    def _begin(self, timeout: float, cpu_time: float) -> None:
        self._reap()
        self._deadline = time.monotonic() + timeout
        self._max_cpu_time = cpu_time
        self._usage.begin_run()
        self._frozen = self._stopped = False
        os.kill(self._interpreter, signal.SIGCONT)

    def _meet_limit(self, tag: bytes) -> None:
        if self._is_interrupting or not self._setup["session"]:
            self._report_and_exit(tag)
        self._report(INTERRUPTED_FOR, tag)
        self._interrupt()

    def _interrupt(self) -> None:
        """Gives the snippet a last, short time in which to end its run."""
        if not self._is_interrupting and not self._frozen:
            self._is_interrupting, self._next_tick = True, 0.0
            self._deadline = time.monotonic() + UNWIND_TIMEOUT
            self._max_cpu_time = self._usage.cpu_time() + UNWIND_CPU_TIME

    def _forward_pipes(self, ready: Container[int] | None = None) -> None:
        """Forwards what the pipes hold. Stdout goes first, ready or not, so that a print arrives
        before the warning or the call that followed it."""
        for tag, descriptor in list(self._pipes.items()):
            if tag != STDOUT and ready is not None and descriptor not in ready:
                continue
            try:
                data = os.read(descriptor, PIPE_CAPACITY)
            except BlockingIOError:
                continue
            if not data:
                os.close(self._pipes.pop(tag))
                self._next_tick = 0.0
            elif tag == STDOUT and len(data) < MAX_PACKET // 2:
                self._read_stdout_at = time.monotonic() + STDOUT_DELAY
            for start in range(0, len(data), MAX_PACKET):
                self._report(tag, data[start : start + MAX_PACKET])

    def _tick(self) -> None:
        self._reap()
        if linux.ran_out_of_memory():
            self._report_and_exit(OUT_OF_MEMORY)
        if self._is_out_of_cpu_time():
            self._meet_limit(OUT_OF_CPU_TIME)
        if self._is_interrupting and not self._is_ending_run:
            linux.kill_all_but(self._interpreter)
            os.kill(self._interpreter, STOP_SIGNAL)
        # A single run is over when its interpreter exits. A session's is frozen instead, threads
        # and all, and every other process is killed.
        if self._is_ending_run and self._setup["session"]:
            linux.signal_all(signal.SIGSTOP)
            was_stopped = self._stopped
            if not linux.kill_all_but(self._interpreter) and was_stopped:
                self._reap()
                self._is_ending_run, self._is_interrupting, self._frozen = False, False, True
                self._forward_stack()
                self._deadline = self._max_cpu_time = math.inf
                self._forward_pipes()
                self._report(USED, self._usage.packet())
                self._report(FROZEN)

    def _is_out_of_cpu_time(self) -> bool:
        return self._max_cpu_time < math.inf and self._usage.cpu_time() > self._max_cpu_time

    def _reap(self) -> None:
        # Bounded, since a snippet can make processes as fast as they are reaped.
        for _ in range(256):
            pid, status = self._usage.wait(-1, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
            if pid == 0:
                return
            if pid != self._interpreter:
                continue
            if self._frozen:
                self._report_and_exit(WOKE_BETWEEN_RUNS)
            if os.WIFEXITED(status) or os.WIFSIGNALED(status):
                self._report_and_exit(EXITED, struct.pack("<h", os.waitstatus_to_exitcode(status)))
            self._stopped = os.WIFSTOPPED(status)

    def _report(self, tag: bytes, data: bytes = b"") -> None:
        self._to_host += HEADER.pack(tag, len(data)) + data

    def _report_stack(self) -> None:
        """Has the interpreter write its stack and die, while every other process is suspended."""
        linux.signal_all(signal.SIGSTOP)
        os.kill(self._interpreter, linux.DUMP_SIGNAL)
        os.kill(self._interpreter, signal.SIGCONT)
        until = time.monotonic() + STACK_TIMEOUT
        while not self._usage.wait(self._interpreter, os.WNOHANG)[0] and time.monotonic() < until:
            time.sleep(SHORT_TICK)
        self._forward_stack()

    def _forward_stack(self) -> None:
        with suppress(BlockingIOError):
            self._report(STACK, os.read(self._stack, MAX_PACKET))

    def _report_and_exit(self, tag: bytes, data: bytes = b"") -> NoReturn:
        if tag in (STOPPED, TIMED_OUT, OUT_OF_CPU_TIME) and self._deadline < math.inf:
            self._report_stack()
        elif self._is_interrupting:
            self._forward_stack()
        linux.signal_all(signal.SIGKILL)
        self._forward_pipes()
        if tag == EXITED and self._is_out_of_cpu_time():
            tag, data = OUT_OF_CPU_TIME, b""
        if tag != STOPPED and linux.ran_out_of_memory():
            tag, data = OUT_OF_MEMORY, b""
        if self._deadline < math.inf:
            self._usage.reap_killed(STACK_TIMEOUT)
            self._report(USED, self._usage.packet())
        self._report(tag, data)
        # A host that is slow to read a good run's output has until the deadline.
        until = time.monotonic() + FLUSH_TIMEOUT
        if tag != STOPPED and self._deadline < math.inf:
            until = max(until, self._deadline)
        while self._to_host and time.monotonic() < until:
            if select.select([0], [1], [], TICK)[0] and not os.read(0, BACKLOG):
                until = min(until, time.monotonic() + FLUSH_TIMEOUT)
            _flush(1, self._to_host)
        os._exit(0)


def _flush(descriptor: int, waiting: bytearray) -> None:
    if waiting:
        try:
            del waiting[: os.write(descriptor, waiting)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            waiting.clear()


def _move_high(descriptor: int) -> int:
    """Moves a descriptor to where a snippet will not write to it or close it by accident."""
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 900)
    os.close(descriptor)
    return moved


def main(setup: Setup) -> NoReturn:
    linux.shield_supervisor()
    inbound, interpreter_pipe = os.pipe()
    pipes = {tag: os.pipe() for tag in (STDOUT, STDERR, RELAY, STACK)}
    if interpreter := os.fork():
        try:
            for descriptor in (inbound, *(writing for _, writing in pipes.values())):
                os.close(descriptor)
            readers = {tag: reading for tag, (reading, _) in pipes.items()}
            Supervisor(setup, interpreter, interpreter_pipe, readers).serve()
        except BaseException as error:
            print("the supervisor failed:", repr(error), file=sys.stderr)
        finally:
            os._exit(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(pipes[STDOUT][1], 1)
    os.dup2(pipes[STDERR][1], 2)
    inbound, outbound = _move_high(inbound), _move_high(pipes[RELAY][1])
    stack = _move_high(pipes[STACK][1])
    linux.unshield_interpreter(stack)
    if setup["session"]:
        stopping.install(stack)
    os.closerange(3, min(inbound, outbound))
    Interpreter(setup, inbound, outbound).serve()
