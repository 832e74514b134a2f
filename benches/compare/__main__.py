"""Measures snipbox beside Monty, smolagents and CPython."""

import argparse
import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import command
import grading
import plan
import scaling
from bench import Bench
from job import Engines
from report import chart
from tables import Results

GROUPS = ("short", "compute", "cliffs", "sizes", "command", "grading")
PAGE = plan.ROOT / "docs/performance.md"
START, END = "<!-- scripts/benchmark --write -->\n", "<!-- end of the benchmark -->\n"


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"there is no {text}")
    return Path(text).absolute()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    add = parser.add_argument
    add("--command", type=existing, help="a built `snipbox`, for the groups command and grading")
    add("--wheel", type=existing, help="the Python package: a wheel, or a folder that holds it")
    add("--tools", type=existing, help="a built `snipbox-tools`, to time snipbox from Rust")
    add(
        "--humaneval",
        type=existing,
        default=os.environ.get("SNIPBOX_HUMANEVAL"),
        help="HumanEval.jsonl.gz, for the group grading (default: $SNIPBOX_HUMANEVAL)",
    )
    add("--image", help="a local Docker image, for the column on Docker")
    add("--only", nargs="+", choices=GROUPS, help="default: each that has what it needs")
    add("--seconds", type=float, default=170, help="start no round after this long")
    add("--trial", action="store_true", help="run only a little, to see that it works")
    add("--write", action="store_true", help="update docs/performance.md and its chart")
    options = parser.parse_args()

    lacks = dict.fromkeys(GROUPS[:4], "" if options.wheel or options.tools else "--wheel")
    lacks["command"] = "" if options.command else "--command"
    lacks["grading"] = lacks["command"] or ("" if options.humaneval else "--humaneval")
    options.only = options.only or [group for group in GROUPS if not lacks[group]] or GROUPS
    for group in GROUPS if options.write else options.only:
        if lacks[group]:
            parser.error(f"the group {group} needs {lacks[group]}")
    if options.write and (options.trial or set(options.only) != set(GROUPS)):
        parser.error("--write needs every figure, so leave out --trial and --only")
    return options


def setting(engines: Engines) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"Measured on {models[0] if models else platform.machine()}, {os.cpu_count()} cores, "
        f"beside Monty {version('pydantic-monty')}, smolagents {version('smolagents')} and "
        f"CPython {platform.python_version()}. "
        f"snipbox is called from {'Rust' if engines.tools else 'Python'}.\n"
    )


def measure(bench: Bench, options: argparse.Namespace) -> tuple[str, Results]:
    groups, trial = options.only, options.trial
    results = Results(bench.best(plan.make(groups, bench.engines), 0 if trial else options.seconds))
    sections = {
        "Beside Monty": ({"short", "compute"}, results.beside_monty),
        "Short runs": ({"short"}, results.short_runs),
        "The command": ({"command"}, lambda: command.measure(options.command, trial)),
        "Grading": (
            {"grading"},
            lambda: grading.measure(options.command, options.humaneval, trial),
        ),
        "Compute": ({"compute"}, results.compute),
        "Operations at large sizes": ({"cliffs"}, results.cliffs),
        "Large sources, inputs and outputs": ({"sizes"}, lambda: scaling.measure(bench.engines)),
    }
    texts = [
        bench.section(title, work)
        for title, (needs, work) in sections.items()
        if needs.intersection(groups)
    ]
    return setting(bench.engines) + "".join(texts), results


def unpack(wheel: Path, folder: str) -> Path:
    install = ["install", "--quiet", "--no-index", "--no-deps", "--target", folder, str(wheel)]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return Path(folder)


def main() -> None:
    options = parse_options()
    with TemporaryDirectory() as folder:
        wheel = options.wheel
        package = unpack(wheel, folder) if wheel and wheel.is_file() else wheel
        bench = Bench(Engines(options.tools, package, options.image, options.trial))
        text, results = measure(bench, options)
    print(text, end="")
    if options.write:
        before, rest = PAGE.read_text().split(START)
        PAGE.write_text(f"{before}{START}{text}\n{END}{rest.split(END)[1]}")
        PAGE.with_name("benchmark.svg").write_text(chart(results.bars()))
    sys.exit(bench.has_failed)


if __name__ == "__main__":
    main()
