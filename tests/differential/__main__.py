"""Compares snipbox with the CPython 3.14 that runs this, on generated cases."""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

# Ours is the pure-Python version, made faster, so that is the one to compare with.
sys.modules["_decimal"] = None  # type: ignore[assignment]

import observer
from calls import Calls, Case
from formats import FORMATS
from languages import LANGUAGES

HERE = Path(__file__).parent
BATCH = 2000
RUST = re.compile(r"\b(Rust|[iuf](8|16|32|64|128|size)|Py[A-Z]\w+|payload|Some\(|BigInt)\b")
Seen = list[list[str | None]]


def generate(seed: int, count: int, only: str | None) -> list[Case]:
    random = Random(seed)
    calls = Calls(random)
    makers = [calls.function, calls.method] * 7 + [calls.operator, calls.form] * 3
    named = [(maker.__name__, maker) for maker in makers]
    named += [(maker.__name__, lambda maker=maker: maker(random)) for maker in LANGUAGES + FORMATS]
    chosen = [maker for name, maker in named if only in (None, name)]
    return [random.choice(chosen)() for _ in range(count)]


def on_snipbox(program: str, cases: list[Case]) -> Iterator[Seen]:
    """A case that ends the run is seen as that ending, and the next run starts after it."""
    code = (HERE / "observer.py").read_text() + "report(cases)"
    with TemporaryDirectory() as folder:
        path = Path(folder, "cases.json")
        while cases:
            path.write_text(json.dumps(cases[:BATCH]))
            flags = "run --json -a script --allow globals --timeout 2min --max-output 64MiB"
            command = [program, *flags.split(), "--input-text", f"cases={path}", "-c", code]
            ran = subprocess.run(
                command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, check=False
            )
            outcome = json.loads(ran.stdout)
            seen = [json.loads(line) for line in outcome["stdout"].splitlines()]
            if outcome["status"] != "ok":
                seen.append([[outcome["status"], outcome["summary"]]])
            yield from seen
            cases = cases[len(seen) :]


def difference(case: Case, expected: Seen, found: Seen, with_messages: bool) -> str | None:
    """The first step that differs, as one line. No message may name a type of Rust's."""
    for index, (wanted, got) in enumerate(zip(expected, found, strict=False)):
        is_wording = wanted[0] is not None and wanted[0] == got[0] and not RUST.search(str(got[1]))
        if wanted != got and (with_messages or not is_wording):
            steps = " ;; ".join(case if len(found) < len(expected) else case[: index + 1])
            cpython, snipbox = (
                f"{raised}: {text}" if raised else text for raised, text in (wanted, got)
            )
            return f"{steps} => CPython {cpython!a} => snipbox {snipbox!a}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snipbox", help="the program to test")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=200_000)
    parser.add_argument("--only", help="one maker of cases, such as method or regex")
    parser.add_argument("--messages", action="store_true", help="compare exceptions' wording too")
    options = parser.parse_args()
    sys.modules["__main__"] = observer  # As on snipbox, where `pickle` finds its classes there.
    os.environ["TZ"] = "UTC"
    time.tzset()

    # A case that asks CPython for gigabytes must fail, not swap.
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, limits[1]))
    cases = generate(options.seed, options.cases, options.only)
    expected = [json.loads(json.dumps(observer.observe(case))) for case in cases]
    resource.setrlimit(resource.RLIMIT_DATA, limits)

    lines = (HERE / "known.txt").read_text().splitlines()
    known = [re.compile(line) for line in lines if line and not line.startswith("#")]
    listed = unlisted = 0
    for case, wanted, got in zip(cases, expected, on_snipbox(options.snipbox, cases), strict=True):
        if line := difference(case, wanted, got, options.messages):
            names_rust = RUST.search(line.rpartition(" => snipbox ")[2])
            if not names_rust and any(pattern.search(line) for pattern in known):
                listed += 1
            else:
                unlisted += 1
                print(line)
    print(f"{len(cases)} cases, seed {options.seed}: {unlisted} differ, and {listed} as listed")
    return 1 if unlisted else 0


sys.exit(main())
