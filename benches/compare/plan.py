"""The rows of the benchmark, and the engines that run each."""

import tomllib
from dataclasses import replace
from pathlib import Path

from job import HERE, Job

ROOT = HERE.parent.parent
# Each row's jobs, by engine.
Plan = dict[str, dict[str, Job]]


def programs_in(folder: Path) -> dict[str, Job]:
    return {
        path.stem: Job(
            path.read_text(), path.with_suffix(".out").read_text(), seconds=0, min_runs=1
        )
        for path in sorted(folder.glob("*.py"))
    }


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
    calls_host=True,
)
WORKLOADS = programs_in(ROOT / "benches/workloads")
PROGRAMS = programs_in(ROOT / "benches/programs")
CLIFFS = programs_in(ROOT / "tests/snippets/cliffs")

LEVELS = ("in-process", "reused", "process", "docker")
PACKAGE = ("package, in-process", "package, process")
COMPUTING = ("in-process", "no executor", "Monty", "CPython")
# These take long, and no ratio rests on them.
ONE_ROUND = ("no executor", "docker", "smolagents")


def make(has_package: bool) -> Plan:
    def on(job: Job, *engines: str) -> dict[str, Job]:
        return {it: job for it in engines if has_package or it not in PACKAGE}

    everywhere = (*LEVELS, "Monty", "smolagents", "CPython")
    loaded = replace(IMPORTS, allowlist="script", setup=loading_everything())
    return {
        "hello": on(HELLO, *everywhere, *PACKAGE),
        "hello, rested": on(replace(HELLO, pause=0.003), "process", "Monty"),
        "imports": on(IMPORTS, *everywhere),
        "imports, all loaded": on(loaded, "in-process", "Monty"),
        "imports, two threads": on(replace(IMPORTS, threads=2), "in-process"),
        "unit tests": on(UNIT_TESTS, "in-process", "reused", "process"),
        "host calls": on(CALLS, *PACKAGE, "Monty"),
        **{name: on(job, *COMPUTING) for name, job in (WORKLOADS | PROGRAMS).items()},
        **{name: on(job, "in-process", "CPython") for name, job in CLIFFS.items()},
    }
