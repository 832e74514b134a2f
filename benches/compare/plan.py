"""The rows of the benchmark, and the engines that run each."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path

from job import HERE, PEERS, Engines, Job

ROOT = HERE.parent.parent
# Each row's jobs, by engine.
Plan = dict[str, dict[str, Job]]


def program(path: Path, allowlist: str) -> Job:
    code, stdout = path.read_text(), path.with_suffix(".out").read_text()
    # The run after a module's first import waits for the reset to import it again, for good.
    setup = "".join(re.findall(r"^(?:import|from) [\w., ]+\n", code, re.MULTILINE)) + "0"
    return Job(code, stdout, allowlist=allowlist, setup=setup, seconds=0, min_runs=1)


def programs_in(folder: Path, allowlist: str = "stdlib") -> dict[str, Job]:
    return {path.stem: program(path, allowlist) for path in sorted(folder.glob("*.py"))}


def loading_everything() -> str:
    """Code that imports every module of `script`. Some of its entries are members."""
    entries, name = [], "script"
    while name:
        preset = tomllib.loads((ROOT / f"allowlists/{name}.toml").read_text())
        entries += preset.get("modules", [])
        name = preset.get("extends", "")
    packages = {entry.split(".")[0] for entry in entries}
    return "".join(f"import {name}\n" for name in sorted(packages)) + "".join(
        f"try: import {entry}\nexcept ImportError: pass\n"
        for entry in entries
        if entry not in packages
    )


HOST_CALLS = 1000
HELLO = Job("print('Hello, world!')", "Hello, world!\n", allowlist="minimal")
IMPORTS = Job((HERE / "imports.py").read_text(), '{"id": 7, "pens": 2}\n')
UNIT_TESTS = Job((HERE / "unit_tests.py").read_text(), "5 True\n", allowlist="script")
CALLS = Job(
    f"n = 0\nwhile n < {HOST_CALLS}: n = add(n, 1)\nprint(n)",
    f"{HOST_CALLS}\n",
    from_python=True,
    calls_host=True,
)
WORKLOADS = programs_in(ROOT / "benches/workloads")
PROGRAMS = programs_in(ROOT / "benches/programs")
CLIFFS = programs_in(ROOT / "tests/snippets/cliffs", "script")

LEVELS = ("in-process", "reused", "process", "docker")
COMPUTING = ("in-process", "no executor", "Monty", "CPython")
# These take long, and no ratio rests on them.
ONE_ROUND = ("no executor", "docker", "smolagents")


def make(groups: Collection[str], engines: Engines) -> Plan:
    def on(job: Job, *names: str) -> dict[str, Job]:
        can_run = engines.package or not job.from_python
        return {name: job for name in names if can_run and (engines.image or name != "docker")}

    def some(programs: dict[str, Job]) -> dict[str, Job]:
        return dict(islice(programs.items(), 2)) if engines.is_trial else programs

    loaded = replace(IMPORTS, allowlist="script", setup=loading_everything())
    short = {
        "hello": on(HELLO, *LEVELS, *PEERS),
        "hello, rested": on(replace(HELLO, pause=0.003), "process", "Monty"),
        "imports": on(IMPORTS, *LEVELS, *PEERS),
        "imports, all loaded": on(loaded, "in-process", "Monty"),
        "imports, two threads": on(replace(IMPORTS, threads=2), "in-process"),
        "unit tests": on(UNIT_TESTS, "in-process", "reused", "process"),
        "host calls": on(CALLS, "in-process", "process", "Monty"),
    }
    if engines.tools:
        short["hello, from Python"] = on(replace(HELLO, from_python=True), "in-process", "Monty")
    rows = {
        "short": short,
        "compute": {
            name: on(job, *COMPUTING) for name, job in (some(WORKLOADS) | some(PROGRAMS)).items()
        },
        "cliffs": {name: on(job, "in-process", "CPython") for name, job in some(CLIFFS).items()},
    }
    return {title: jobs for group in groups for title, jobs in rows.get(group, {}).items()}
