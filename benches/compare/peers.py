"""Times one job on Monty, smolagents or CPython, as `snipbox-tools measure` does on ours."""

import contextlib
import importlib
import io
import json
import os
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator

from job import Job

Run = Callable[[str], str]

# smolagents walks the syntax tree in Python, and some workloads would take it minutes.
FIRST_RUN_SECONDS = 3


@contextlib.contextmanager
def monty() -> Iterator[Run]:
    """A fresh session for each run, from a warm pool of workers."""
    library = importlib.import_module("pydantic_monty")

    def run(code: str) -> str:
        printed = library.CollectString()
        with pool.checkout() as session:
            session.feed_run(code, print_callback=printed)
        return str(printed.output)

    with library.Monty() as pool:
        yield run


@contextlib.contextmanager
def smolagents() -> Iterator[Run]:
    """A fresh local executor for each run."""
    library = importlib.import_module("smolagents.local_python_executor")

    def run(code: str) -> str:
        executor = library.LocalPythonExecutor(["json"])
        executor.send_tools({})
        return str(executor(code).logs)

    yield run


@contextlib.contextmanager
def cpython() -> Iterator[Run]:
    """`exec` in fresh globals, with no protection at all."""

    def run(code: str) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, {"__name__": "__main__"})
        return printed.getvalue()

    yield run


def give_up() -> None:
    print(f"over {FIRST_RUN_SECONDS} s", file=sys.stderr, flush=True)
    os._exit(1)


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


def main() -> None:
    job = Job(**json.load(sys.stdin))
    engines = {"Monty": monty, "smolagents": smolagents, "CPython": cpython}
    with engines[job.engine]() as run:
        alarm = threading.Timer(FIRST_RUN_SECONDS, give_up)
        alarm.daemon = True
        if job.engine == "smolagents":
            alarm.start()
        timed(run, job)
        alarm.cancel()
        times: list[float] = []
        end = time.perf_counter() + job.seconds
        while len(times) < job.min_runs or time.perf_counter() < end:
            times.append(timed(run, job))
    rate = len(times) / sum(times)
    print(json.dumps({"median": statistics.median(times), "rate": rate}))


if __name__ == "__main__":
    main()
