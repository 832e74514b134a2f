"""Times one job from Python, as `snipbox-tools measure` does from Rust."""

import contextlib
import importlib
import io
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator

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
    isolation = job.engine.removeprefix("package, ")
    with library.Sandbox(job.allowlist, isolation=isolation, functions=functions(job)) as sandbox:
        yield lambda code: sandbox.run(code).stdout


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


def main() -> None:
    job = Job(**json.load(sys.stdin))
    engines = {"Monty": monty, "smolagents": smolagents, "CPython": cpython}
    with engines.get(job.engine, package)(job) as run:
        timed(run, job)
        times: list[float] = []
        end = time.perf_counter() + job.seconds
        while len(times) < job.min_runs or time.perf_counter() < end:
            times.append(timed(run, job))
    rate = len(times) / sum(times)
    print(json.dumps({"median": statistics.median(times), "rate": rate}))


if __name__ == "__main__":
    main()
