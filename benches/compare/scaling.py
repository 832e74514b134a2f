"""How the cost of a run grows with its source, inputs and output."""

from collections.abc import Callable
from dataclasses import replace

from job import Engines, Job
from report import duration, mebibytes, table


def source(lines: int) -> Job:
    body = "".join(f"total += len('line') + {n} % 7\n" for n in range(lines))
    total = sum(4 + n % 7 for n in range(lines))
    return Job(f"total = 0\n{body}print(total)", f"{total}\n")


def inputs(count: int) -> Job:
    rows = [{"id": n, "name": f"row {n}"} for n in range(count)]
    return Job("print(len(rows))\nrows", f"{count}\n", inputs={"rows": rows})


def output(lines: int) -> Job:
    return Job(f"for _ in range({lines}): print('x' * 99)", f"{'x' * 99}\n" * lines)


SIZES: list[tuple[str, Callable[[int], Job], int]] = [
    ("lines of source", source, 2_000),
    ("records in and out", inputs, 5_000),
    ("lines of output, 100 bytes each", output, 10_000),
]


def measure(engines: Engines) -> str:
    rows = []
    for what, make, size in SIZES:
        usual = size // 100 if engines.is_trial else size
        jobs = [replace(make(count), seconds=0.2) for count in (usual, 10 * usual)]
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
