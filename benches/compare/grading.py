"""Grades programs with `snipbox batch`, and with CPython in the two usual ways."""

import gzip
import json
import resource
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import stdin_tasks
from command import fastest_python
from job import HERE, NoTiming, output_of
from report import duration, per_second, table, times

# As if a model had given so many answers to each task.
SAMPLES = 5
ROUNDS = 2
STDIN_TASKS = 500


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


def processor_time(command: list[str], tasks: list[dict[str, object]]) -> float:
    """Of the command and all its processes, from its start, for each test."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    results = output_of(command, "".join(json.dumps(task) + "\n" for task in tasks))
    passed = sum(json.loads(line)["passed"] for line in results.splitlines())
    if passed != len(tasks):
        raise NoTiming(f"{passed} of {len(tasks)} programs passed")
    return (used() - before) / (len(tasks) * stdin_tasks.TESTS_PER_TASK)


def cost_of_a_test(snipbox: Path, python: str, is_trial: bool) -> str:
    tasks = stdin_tasks.make(4 if is_trial else STDIN_TASKS)
    commands = {
        "`snipbox batch`, one job": [str(snipbox), "batch", "-", "--jobs=1"],
        "`snipbox batch`, two jobs": [str(snipbox), "batch", "-", "--jobs=2"],
        "A warm CPython that forks for each test": [python, "-I", "-S", str(HERE / "forking.py")],
    }
    rounds = [
        [processor_time(command, tasks) for command in commands.values()]
        for _ in range(1 if is_trial else ROUNDS)
    ]
    best = [min(costs) for costs in zip(*rounds, strict=True)]
    rows = (
        [name, duration(cost), times(cost / best[-1])]
        for name, cost in zip(commands, best, strict=True)
    )
    subject = f"{len(tasks)} programs, each with {stdin_tasks.TESTS_PER_TASK} stdin tests"
    return table([subject, "processor time for a test", "over CPython"], rows)


def measure(snipbox: Path, path: Path, is_trial: bool) -> str:
    python = fastest_python()
    return rates(snipbox, python, path, is_trial) + "\n" + cost_of_a_test(snipbox, python, is_trial)


def rates(snipbox: Path, python: str, path: Path, is_trial: bool) -> str:
    programs = read_programs(path)[:10] if is_trial else read_programs(path) * SAMPLES
    graders = [partial(in_a_batch, snipbox), partial(one_by_one, python)]
    rounds = [
        [rate(grade, programs, jobs) for grade in graders for jobs in (1, 2)]
        for _ in range(1 if is_trial else ROUNDS)
    ]
    best = [max(column) for column in zip(*rounds, strict=True)]
    ours, theirs = best[:2], best[2:]
    rows = [
        [name, per_second(one), per_second(two), times(two / one)]
        for name, (one, two) in [("`snipbox batch`", ours), ("`python -I` for each", theirs)]
    ]
    rows.append(["snipbox / Python", times(ours[0] / theirs[0]), times(ours[1] / theirs[1]), ""])
    return table([f"{len(programs)} programs", "one job", "two jobs", "two / one"], rows)
