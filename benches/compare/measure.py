"""Times one job from Python, as `snipbox-tools measure` does from Rust."""

import contextlib
import importlib
import io
import json
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from job import Job

Run = Callable[[str], str]


def add(one: int, other: int) -> int:
    return one + other


def functions(job: Job) -> dict[str, object]:
    return {"add": add} if job.calls_host else {}


@contextlib.contextmanager
def package(job: Job) -> Iterator[Run]:
    """snipbox's own Python package."""
    library = importlib.import_module("snipbox")
    options: dict[str, dict[str, object]] = {
        "in-process": {},
        "no executor": {"executor": False},
        "reused": {"isolation": "process", "runs_per_worker": 10_000},
        "process": {"isolation": "process"},
        "docker": {"isolation": "docker", "image": job.image},
    }
    limits = {"timeout": 60, "max_source": 16 << 20, "max_output": 16 << 20}

    def run(code: str) -> str:
        outcome = sandbox.run(code, inputs=job.inputs)
        if outcome.status != "ok":
            sys.exit(f"{outcome.status}: {outcome.error or outcome.limit}")
        return str(outcome.stdout)

    with library.Sandbox(
        job.allowlist, functions=functions(job), **limits, **options[job.engine]
    ) as sandbox:
        if sandbox.run(job.setup).status != "ok":
            sys.exit("the setup failed")
        yield run


@contextlib.contextmanager
def monty(job: Job) -> Iterator[Run]:
    """A fresh session for each run, from a warm pool of workers."""
    library = importlib.import_module("pydantic_monty")
    lookup = functions(job) or None

    def run(code: str) -> str:
        printed = library.CollectString()
        with pool.checkout() as session:
            session.feed_run(code, print_callback=printed, external_lookup=lookup)
        return str(printed.output)

    with library.Monty() as pool:
        yield run


@contextlib.contextmanager
def smolagents(_: Job) -> Iterator[Run]:
    """A fresh local executor for each run."""
    library = importlib.import_module("smolagents.local_python_executor")

    def run(code: str) -> str:
        executor = library.LocalPythonExecutor(["json"])
        executor.send_tools({})
        return str(executor(code).logs)

    yield run


@contextlib.contextmanager
def cpython(_: Job) -> Iterator[Run]:
    """`exec` in fresh globals, with no protection at all."""

    def run(code: str) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, {"__name__": "__main__"})
        return printed.getvalue()

    yield run


def timed(run: Run, job: Job) -> float:
    if job.pause:
        time.sleep(job.pause)
    start = time.perf_counter()
    try:
        printed = run(job.code)
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {str(error).split(': ')[-1]}")
    seconds = time.perf_counter() - start
    if printed != job.stdout:
        sys.exit(f"wrong output: {printed[:60]!r}")
    return seconds


def repeat(run: Run, job: Job) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + job.seconds
    while len(times) < job.min_runs or time.perf_counter() < end:
        times.append(timed(run, job))
    return times


def peak() -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024


def main() -> None:
    job = Job(**json.load(sys.stdin))
    engines = {"Monty": monty, "smolagents": smolagents, "CPython": cpython}
    with engines.get(job.engine, package)(job) as run, ThreadPoolExecutor() as pool:
        # This resets the peak to the present size.
        Path("/proc/self/clear_refs").write_text("5")
        before = peak()
        timed(run, job)
        memory = max(0, peak() - before)
        others = [pool.submit(repeat, run, job) for _ in range(1, job.threads)]
        timings = [repeat(run, job), *(other.result() for other in others)]
    rate = sum(len(times) / sum(times) for times in timings)
    median = statistics.median(chain(*timings))
    print(json.dumps({"median": median, "rate": rate, "memory": memory}))


if __name__ == "__main__":
    main()
