"""Grades HumanEval's programs with `snipbox batch`, and with a Python process for each."""

import gzip
import json
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from command import fastest_python
from job import NoTiming, output_of
from report import per_second, table, times

# As if a model had given so many answers to each task.
SAMPLES = 5
ROUNDS = 2


def read_programs(path: Path) -> list[str]:
    form = "{prompt}{canonical_solution}\n{test}\ncheck({entry_point})"
    with gzip.open(path, "rt") as lines:
        return [form.format_map(json.loads(line)) for line in lines]


def in_a_batch(snipbox: Path, programs: list[str], jobs: int) -> int:
    command = [str(snipbox), "batch", "-"]
    tasks = "".join(json.dumps({"code": code}) + "\n" for code in programs)
    results = output_of([*command, f"--jobs={jobs}"], tasks)
    return sum(json.loads(line)["passed"] for line in results.splitlines())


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


def measure(snipbox: Path, path: Path, is_trial: bool) -> str:
    programs = read_programs(path)[:10] if is_trial else read_programs(path) * SAMPLES
    graders = [partial(in_a_batch, snipbox), partial(one_by_one, fastest_python())]
    rounds = [
        [rate(grade, programs, jobs) for grade in graders for jobs in (1, 2)]
        for _ in range(1 if is_trial else ROUNDS)
    ]
    best = [max(rates) for rates in zip(*rounds, strict=True)]
    ours, theirs = best[:2], best[2:]
    rows = [
        [name, per_second(one), per_second(two), times(two / one)]
        for name, (one, two) in [("`snipbox batch`", ours), ("`python -I` for each", theirs)]
    ]
    rows.append(["snipbox / Python", times(ours[0] / theirs[0]), times(ours[1] / theirs[1]), ""])
    return table([f"{len(programs)} programs", "one job", "two jobs", "two / one"], rows)
