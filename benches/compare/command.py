"""The cost of the `snipbox` command as a whole process."""

import re
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from job import NoTiming


def start_times(commands: Sequence[Sequence[str]], runs: int = 200) -> list[float]:
    """The median seconds for each command to print 1. They take turns."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(runs):
        for command, own in zip(commands, times, strict=True):
            start = time.perf_counter()
            done = subprocess.run(command, capture_output=True, text=True, check=True)
            own.append(time.perf_counter() - start)
            if done.stdout != "1\n":
                raise NoTiming(f"{command[0]} printed {done.stdout!r}")
    return [statistics.median(own) for own in times]


def idle_memory(snipbox: Path) -> int:
    """Resident bytes of `snipbox repl` while it waits for its second line."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [snipbox, "repl"], stdin=pipe, stdout=pipe, text=True
    ) as repl:
        assert repl.stdin and repl.stdout
        print("print(6 * 7)", file=repl.stdin, flush=True)
        if not any(line.endswith("42\n") for line in repl.stdout):
            raise NoTiming("the REPL did not answer")
        status = Path(f"/proc/{repl.pid}/status").read_text()
        repl.communicate()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024
