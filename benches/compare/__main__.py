"""Measures snipbox beside Monty, smolagents and CPython. `scripts/benchmark` runs this."""

import argparse
import os
import platform
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import command
from job import HERE, Engines, Job, NoTiming, Timing
from report import chart, duration, mebibytes, per_second, table

HELLO = Job("print('Hello, world!')", "Hello, world!\n", allowlist="minimal")
IMPORTS = Job((HERE / "imports.py").read_text(), '{"id": 7, "pens": 2}\n')
WORKLOADS = {
    path.stem: Job(
        path.read_text(), path.with_suffix(".out").read_text(), seconds=0, min_runs=1
    )
    for path in sorted((HERE.parent / "workloads").glob("*.py"))
}
JOBS = {"hello": HELLO, "imports": IMPORTS} | WORKLOADS
LABELS = {
    "in-process": "snipbox, in-process",
    "process": "snipbox, process",
    "docker": "snipbox, docker",
    "Monty": "Monty",
    "smolagents": "smolagents",
    "CPython": "CPython exec, unguarded",
    "bare": "bare RustPython",
}
# The targets rest on these, so a failure ends the benchmark. Any other engine's is a note.
REQUIRED = ("in-process", "process", "Monty", "bare")
ROUNDS = 7

Row = dict[str, Timing]
Jobs = dict[str, tuple[str, Job]]  # Each with its engine.

# What the targets need beside the rows that every engine has.
SPECIAL: dict[str, Jobs] = {
    "rested": {
        "hello": ("process", replace(HELLO, pause=0.003)),
        "Monty": ("Monty", replace(HELLO, pause=0.003)),
        "imports": ("process", replace(IMPORTS, pause=0.02)),
    },
    "two threads": {
        title: ("in-process", replace(job, threads=2)) for title, job in JOBS.items()
    },
}


def has_rounds(engine: str, job: Job) -> bool:
    """The slow jobs that no target rests on have only one round."""
    if job in WORKLOADS.values() and engine == "process":
        return False
    return engine in REQUIRED or engine == "CPython"


class Bench:
    def __init__(self, engines: Engines) -> None:
        self.engines = engines
        self.notes: dict[str, list[str]] = {}

    def best(self, plan: dict[str, Jobs]) -> dict[str, Row]:
        """The best of a few rounds. Each goes through the whole plan, so that a slow minute of
        the machine's cannot spoil all the rounds of one row."""
        rows: dict[str, Row] = {title: {} for title in plan}
        for turn in range(ROUNDS):
            print(f"round {turn + 1} of {ROUNDS}", file=sys.stderr)
            for title, jobs in plan.items():
                for key, (engine, job) in jobs.items():
                    is_due = turn == 0 or has_rounds(engine, job)
                    if is_due and (new := self.time(title, engine, job)):
                        old = rows[title].get(key, new)
                        median = min(old.median, new.median)
                        rows[title][key] = Timing(median, max(old.rate, new.rate))
        return rows

    def time(self, title: str, engine: str, job: Job) -> Timing | None:
        try:
            return self.engines.time(engine, job)
        except NoTiming as reason:
            if engine in REQUIRED:
                sys.exit(f"{title}, on {engine}: {reason}")
            note = f"{LABELS[engine]}, {str(reason)[:100]}"
            self.notes.setdefault(note, []).append(title)
            return None


def scaling(engines: Engines) -> str:
    def source(lines: int) -> Job:
        body = "".join(f"total += len('line') + {n} % 7\n" for n in range(lines))
        total = sum(4 + n % 7 for n in range(lines))
        return Job(f"total = 0\n{body}print(total)", f"{total}\n")

    def inputs(count: int) -> Job:
        rows = [{"id": n, "name": f"row {n}"} for n in range(count)]
        return Job("print(len(rows))\nrows", f"{count}\n", inputs={"rows": rows})

    def output(lines: int) -> Job:
        return Job(f"for _ in range({lines}): print('x' * 99)", f"{'x' * 99}\n" * lines)

    sizes: list[tuple[str, Callable[[int], Job], int]] = [
        ("lines of source", source, 2_000),
        ("records in and out", inputs, 5_000),
        ("lines of output, 100 bytes each", output, 10_000),
    ]
    print("timing the scaling", file=sys.stderr)
    rows = []
    for what, make, usual in sizes:
        jobs = [replace(make(size), seconds=0.2) for size in (usual, 10 * usual)]
        row = [f"{usual:,} → {10 * usual:,} {what}"]
        for level in ("in-process", "process"):
            small, large = (engines.time(level, job).median for job in jobs)
            row.append(f"{duration(small)} → {duration(large)} ({large / small:.1f}×)")
        # Huge pages would round each figure up to 2 MiB.
        exact = {"MIMALLOC_ALLOW_THP": "0"}
        once = (replace(job, seconds=0, min_runs=1) for job in jobs)
        small, large = (engines.time("in-process", job, exact).memory for job in once)
        row.append(f"{mebibytes(small)} → {mebibytes(large)}")
        rows.append(row)
    return table(["size", "in-process", "process", "peak memory, in-process"], rows)


def at_most(
    what: str, figures: str, value: float, target: float, unit: str
) -> list[str]:
    met = "yes" if value <= target else "**no**"
    return [what, figures, f"{value:.3g}{unit}", f"{target:g}{unit} or less", met]


def at_least(
    what: str, figures: str, value: float, target: float, unit: str
) -> list[str]:
    met = "yes" if value >= target else "**no**"
    shown = f"{value:,.0f}" if value > 99 else f"{value:.2f}"
    return [what, figures, f"{shown}{unit}", f"{target:,g}{unit} or more", met]


def ratio(what: str, ours: float, theirs: float, target: float) -> list[str]:
    figures = f"{duration(ours)} / {duration(theirs)}"
    return at_most(what, figures, ours / theirs, target, "×")


def speed_up(what: str, two: float, one: float) -> list[str]:
    figures = f"{per_second(two)} / {per_second(one)}"
    return at_least(f"{what}, two threads / one", figures, two / one, 1.7, "×")


def targets(
    rows: dict[str, Row], means: dict[str, float], snipbox: Path, pgo: bool
) -> str:
    hello, imports = rows["hello"], rows["imports"]
    rested, paired = rows["rested"], rows["two threads"]
    run = [str(snipbox), "run", "-c", "print(1)"]
    # Installed packages can slow a Python's start, so the fastest one at hand counts.
    pythons = filter(os.path.exists, (sys.executable, "/usr/bin/python3"))
    others = [[python, "-I", "-c", "print(1)"] for python in pythons]
    ours, forked, *theirs = command.start_times(
        [run, [*run, "--isolation=process"], *others]
    )
    paired_rate = geometric_mean(paired[title].rate for title in WORKLOADS)
    monty, waiting = hello["Monty"].median, rested["hello"].median
    guards = 100 * (means["in-process"] / means["bare"] - 1)
    lines = [
        ratio("hello, in-process / Monty", hello["in-process"].median, monty, 0.125),
        ratio("hello, process with a fork waiting / Monty", waiting, monty, 1),
        ratio(
            "the same / Monty after the same rest", waiting, rested["Monty"].median, 1
        ),
        at_least("hello, process, back to back", "", hello["process"].rate, 1500, "/s"),
        *(
            ratio(
                f"imports, {at} / Monty", imports[at].median, imports["Monty"].median, 3
            )
            for at in ("in-process", "process")
        ),
        ratio(
            "imports, process with a fork waiting / Monty",
            rested["imports"].median,
            imports["Monty"].median,
            3,
        ),
        ratio("`snipbox run -c` / `python3 -I -c`", ours, min(theirs), 1),
        ["the same with `--isolation process`", duration(forked), "", "", ""],
        ratio(
            "workloads / Monty",
            means["in-process"],
            means["Monty"],
            1.4 if pgo else 1.6,
        ),
        at_most("guards and limits, on the workloads", "", guards, 5, "%"),
        speed_up("hello", paired["hello"].rate, hello["in-process"].rate),
        speed_up("imports", paired["imports"].rate, imports["in-process"].rate),
        speed_up("workloads", paired_rate, 1 / means["in-process"]),
        at_most("idle memory", "", command.idle_memory(snipbox) / 2**20, 45, " MiB"),
    ]
    return table(["measure", "figures", "result", "target", "met"], lines)


def machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{models[0] if models else platform.machine()}, {os.cpu_count()} cores; "
        f"Monty {version('pydantic-monty')}, smolagents {version('smolagents')}, "
        f"CPython {platform.python_version()}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds snipbox and snipbox-tools")
    parser.add_argument("--pgo", action="store_true", help="the profile-guided target")
    parser.add_argument("--chart", type=Path, help="where to write the SVG")
    parser.add_argument(
        "--image", default="python:3.9-slim", help="a local Docker image"
    )
    parser.add_argument(
        "--quick", action="store_true", help="only what the targets need"
    )
    options = parser.parse_args()

    engines = Engines(options.folder / "snipbox-tools", options.image)
    names = [name for name in LABELS if name in REQUIRED or not options.quick]
    bench = Bench(engines)
    plan = {title: {name: (name, job) for name in names} for title, job in JOBS.items()}
    rows = bench.best(plan | SPECIAL)
    means = {
        name: geometric_mean(rows[title][name].median for title in WORKLOADS)
        for name in names
        if all(name in rows[title] for title in WORKLOADS)
    }
    medians = {
        title: {name: timing.median for name, timing in rows[title].items()}
        for title in JOBS
    } | {"workloads, geometric mean": means}

    goals = targets(rows, means, options.folder / "snipbox", options.pgo)
    growth = "" if options.quick else scaling(engines)
    cells = (
        [title, *(duration(row[name]) if name in row else "–" for name in names)]
        for title, row in medians.items()
    )
    side_by_side = table(["", *(LABELS[name] for name in names)], cells)
    notes = "".join(f"- {note}: {', '.join(at)}\n" for note, at in bench.notes.items())
    print(machine() + "\n", goals, side_by_side, notes, growth, sep="\n")

    panels = {
        "print('Hello, world!')": medians["hello"],
        "Importing and using json, re and collections": medians["imports"],
        "Eight compute workloads, geometric mean": means,
    }
    bars = {
        title: {
            LABELS[name]: seconds for name, seconds in row.items() if name != "bare"
        }
        for title, row in panels.items()
    }
    path = options.chart or options.folder / "benchmark.svg"
    path.write_text(chart(bars), encoding="utf-8")
    print(f"chart: {path}", file=sys.stderr)


if __name__ == "__main__":
    main()
