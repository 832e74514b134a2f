"""Measures snipbox beside Monty, smolagents and CPython. `scripts/benchmark` runs this."""

import argparse
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import command
import grading
import plan
import scaling
from job import FROM_RUST, Engines, NoTiming, Timing
from report import chart
from tables import Results

MAX_ROUNDS = 7
PAGE = plan.ROOT / "docs/performance.md"
START, END = "<!-- scripts/benchmark --write -->\n", "<!-- end of the benchmark -->\n"


class Bench:
    def __init__(self, engines: Engines) -> None:
        self.engines = engines
        self.has_failed = False

    def note(self, what: str, reason: NoTiming, is_fault: bool) -> None:
        print(f"{'error' if is_fault else 'note'}: {what}: {reason}", file=sys.stderr)
        self.has_failed |= is_fault

    def best(self, rows: plan.Plan, seconds: float) -> Results:
        """The best of a few rounds. Each goes through the whole plan, so that a slow minute of
        the machine's cannot spoil all the rounds of one row."""
        best: dict[str, dict[str, Timing]] = {title: {} for title in rows}
        end = time.monotonic() + seconds
        for turn in range(MAX_ROUNDS):
            print(f"round {turn + 1}", file=sys.stderr)
            for title, jobs in rows.items():
                for engine, job in jobs.items():
                    old = best[title].get(engine)
                    if turn > 0 and (old is None or engine in plan.ONE_ROUND):
                        continue
                    try:
                        new = self.engines.time(engine, job)
                    except NoTiming as reason:
                        is_ours = engine in FROM_RUST + plan.PACKAGE and engine != "docker"
                        self.note(f"{title}, on {engine}", reason, is_ours)
                        continue
                    old = old or new
                    median = min(old.median, new.median)
                    best[title][engine] = Timing(median, max(old.rate, new.rate))
            if time.monotonic() > end:
                break
        return Results(best)

    def section(self, title: str, measure: Callable[[], str]) -> str:
        """A failure costs only its own section."""
        try:
            return f"### {title}\n\n{measure()}\n"
        except NoTiming as reason:
            self.note(title, reason, True)
            return ""


def machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"Measured on {models[0] if models else platform.machine()}, {os.cpu_count()} cores, "
        f"beside Monty {version('pydantic-monty')}, smolagents {version('smolagents')} and "
        f"CPython {platform.python_version()}.\n\n"
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="holds snipbox and snipbox-tools; built if left out")
    add("--wheel", type=Path, help="the Python package, for the rows that call it")
    add(
        "--humaneval",
        type=Path,
        default=os.environ.get("SNIPBOX_HUMANEVAL"),
        help="HumanEval.jsonl.gz, for the table on grading",
    )
    add("--image", default="python:3.9-slim", help="a local Docker image")
    add("--seconds", type=float, default=180, help="start no round after this long")
    add("--write", action="store_true", help="update docs/performance.md and its chart")
    options = parser.parse_args()
    needed = [options.folder / "snipbox", options.folder / "snipbox-tools"]
    for path in filter(None, [*needed, options.wheel, options.humaneval]):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    return options


def measure(bench: Bench, options: argparse.Namespace) -> tuple[str, Results]:
    snipbox, python = options.folder / "snipbox", command.fastest_python()
    results = bench.best(plan.make(options.wheel is not None), options.seconds)
    sections = {
        "Beside Monty": results.beside_monty,
        "Short runs": lambda: f"{results.short_runs()}\n{results.throughput()}",
        "The command": lambda: command.measure(snipbox, python),
        "Compute": lambda: (
            f"{results.computing('workload', plan.WORKLOADS)}\n"
            + results.computing("program", plan.PROGRAMS)
        ),
        "Large sizes": lambda: f"{results.cliffs()}\n{scaling.measure(bench.engines)}",
    }
    if options.humaneval:
        sections["Grading"] = lambda: grading.measure(snipbox, python, options.humaneval)
    return machine() + "".join(bench.section(*it) for it in sections.items()), results


def main() -> None:
    options = parse_options()
    bench = Bench(Engines(options.folder / "snipbox-tools", options.image))
    with TemporaryDirectory() as packages:
        if options.wheel:
            install = ["install", "--quiet", "--no-deps", "--target", packages, options.wheel]
            subprocess.run([sys.executable, "-m", "pip", *install], check=True)
            os.environ["PYTHONPATH"] = packages
        text, results = measure(bench, options)
    print(text, end="")
    if options.write:
        before, rest = PAGE.read_text().split(START)
        PAGE.write_text(before + START + text + END + rest.split(END)[1])
        PAGE.with_name("benchmark.svg").write_text(chart(results.bars()))
    sys.exit(bench.has_failed)


if __name__ == "__main__":
    main()
