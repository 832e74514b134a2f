"""The cost of the `snipbox` command as a whole process."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from job import NoTiming
from report import duration, mebibytes, table, times


def start_times(commands: Sequence[Sequence[str]], runs: int) -> list[float]:
    """The median seconds for each command to print 1. They take turns."""
    timings: list[list[float]] = [[] for _ in commands]
    for _ in range(runs):
        for command, own in zip(commands, timings, strict=True):
            start = time.perf_counter()
            done = subprocess.run(command, input="", capture_output=True, text=True, check=False)
            own.append(time.perf_counter() - start)
            if done.stdout != "1\n":
                raise NoTiming(f"{command[0]} printed {done.stdout!r}")
    return [statistics.median(own) for own in timings]


@cache
def fastest_python() -> str:
    """Installed packages can slow a Python's start, so the fastest one at hand counts."""
    pythons = [*filter(os.path.exists, (sys.executable, "/usr/bin/python3"))]
    seconds = start_times([[it, "-I", "-c", "print(1)"] for it in pythons], runs=30)
    return min(zip(seconds, pythons, strict=True))[1]


def measure(snipbox: Path, is_trial: bool) -> str:
    python = fastest_python()
    options = ["", " -a script", " --isolation process"]
    commands = {
        f"`snipbox run{it} -c`": [str(snipbox), "run", *it.split(), "-c", "print(1)"]
        for it in options
    }
    version = subprocess.check_output([python, "-V"], text=True).strip()
    commands[f"`python3 -I -c`, {version}"] = [python, "-I", "-c", "print(1)"]
    seconds = start_times([*commands.values()], runs=3 if is_trial else 200)
    rows = (
        [name, duration(own), times(own / seconds[-1])]
        for name, own in zip(commands, seconds, strict=True)
    )
    return (
        table(["command", "whole process", "over Python"], rows)
        + f"\nAn idle `snipbox repl` holds {mebibytes(idle_memory(snipbox))}.\n"
    )


def idle_memory(snipbox: Path) -> int:
    """Resident bytes of `snipbox repl` while it waits for its second line."""
    pipe = subprocess.PIPE
    with subprocess.Popen([snipbox, "repl"], stdin=pipe, stdout=pipe, text=True) as repl:
        assert repl.stdin and repl.stdout
        print("print(6 * 7)", file=repl.stdin, flush=True)
        if not any(line.endswith("42\n") for line in repl.stdout):
            raise NoTiming("the REPL did not answer")
        status = Path(f"/proc/{repl.pid}/status").read_text()
        repl.communicate()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024
