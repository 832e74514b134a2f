"""Grades HumanEval's programs with `snipbox batch`, and with a Python process for each."""

import gzip
import json
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from job import NoTiming
from report import per_second, table, times

# As if a model had given so many answers to each task.
SAMPLES = 5


def read_programs(path: Path) -> list[str]:
    form = "{prompt}{canonical_solution}\n{test}\ncheck({entry_point})"
    with gzip.open(path, "rt") as lines:
        return [form.format_map(json.loads(line)) for line in lines] * SAMPLES


def in_a_batch(snipbox: Path, programs: list[str], jobs: int) -> int:
    command = [str(snipbox), "batch", "-", "-a", "script", "--isolation=process"]
    tasks = "".join(json.dumps({"code": code}) + "\n" for code in programs)
    done = subprocess.run(
        [*command, f"--jobs={jobs}"], input=tasks, capture_output=True, text=True, check=False
    )
    return sum(json.loads(line)["passed"] for line in done.stdout.splitlines())


def one_by_one(python: str, programs: list[str], jobs: int) -> int:
    def passes(code: str) -> bool:
        done = subprocess.run([python, "-I", "-c", code], capture_output=True, check=False)
        return done.returncode == 0

    with ThreadPoolExecutor(jobs) as pool:
        return sum(pool.map(passes, programs))


def rate(grade: Callable[[list[str], int], int], programs: list[str], jobs: int) -> float:
    start = time.perf_counter()
    passed = grade(programs, jobs)
    if passed != len(programs):
        raise NoTiming(f"{passed} of {len(programs)} programs passed")
    return passed / (time.perf_counter() - start)


def measure(snipbox: Path, python: str, path: Path) -> str:
    programs = read_programs(path)
    ours = [rate(partial(in_a_batch, snipbox), programs, jobs) for jobs in (1, 2)]
    theirs = [rate(partial(one_by_one, python), programs, jobs) for jobs in (1, 2)]
    rows = [
        [name, per_second(one), per_second(two), times(two / one)]
        for name, (one, two) in [("`snipbox batch`", ours), ("`python -I` for each", theirs)]
    ]
    rows.append(["snipbox / Python", times(ours[0] / theirs[0]), times(ours[1] / theirs[1]), ""])
    return table([f"{len(programs)} programs", "one job", "two jobs", "two / one"], rows)
