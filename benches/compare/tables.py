"""The timings as tables, and as the bars of the chart."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from statistics import geometric_mean

from job import PEERS, Timing
from plan import CLIFFS, COMPUTING, HOST_CALLS, LEVELS, PROGRAMS, WORKLOADS
from report import MISSING, duration, per_second, table, times

LABELS = {
    "in-process": "snipbox, in-process",
    "reused": "snipbox, reused worker",
    "process": "snipbox, process",
    "docker": "snipbox, docker",
    "no executor": "snipbox, no executor",
    "Monty": "Monty",
    "smolagents": "smolagents",
    "CPython": "CPython, unguarded",
}
# Seconds, by engine. One that could not run the row is absent.
Row = dict[str, float]


def cells(row: Row, engines: Iterable[str]) -> list[str]:
    return [duration(row[name]) if name in row else MISSING for name in engines]


def over(row: Row, peer: str) -> str:
    return times(row["in-process"] / row[peer]) if {"in-process", peer} <= set(row) else MISSING


def compare(what: str, ours: float | None, theirs: float | None) -> list[str]:
    if ours is None or theirs is None:
        return [what, MISSING, MISSING, MISSING]
    return [what, duration(ours), duration(theirs), times(ours / theirs)]


class Results:
    def __init__(self, timings: dict[str, dict[str, Timing]]) -> None:
        self.timings = timings
        self.rows: dict[str, Row] = defaultdict(dict)
        for title, row in timings.items():
            self.rows[title] = {engine: timing.median for engine, timing in row.items()}

    def mean(self, titles: Collection[str]) -> Row:
        """Over those that Monty can run, so that all engines are compared on the same."""
        rows = [self.rows[title] for title in titles if "Monty" in self.rows[title]]
        return {
            engine: geometric_mean(row[engine] for row in rows)
            for engine in COMPUTING
            if rows and all(engine in row for row in rows)
        }

    def worst(self, titles: Collection[str]) -> Row:
        rows = [self.rows[it] for it in titles if {"in-process", "Monty"} <= set(self.rows[it])]
        return max(rows, key=lambda row: row["in-process"] / row["Monty"], default={})

    def beside_monty(self) -> str:
        hello, imports = self.rows["hello"], self.rows["imports"]
        loaded = self.rows["imports, all loaded"]
        call = {name: total / HOST_CALLS for name, total in self.rows["host calls"].items()}
        measures = [
            ("Hello, in-process", hello, "in-process"),
            ("Hello, in a reused worker", hello, "reused"),
            ("Hello, in a fresh process", hello, "process"),
            ("The same, after a rest", self.rows["hello, rested"], "process"),
            ("Imports, in-process", imports, "in-process"),
            ("The same, with all of `script` loaded", loaded, "in-process"),
            ("Hello, in-process, from Python", self.rows["hello, from Python"], "in-process"),
            ("A call of a Python function, in-process", call, "in-process"),
            ("The same, from a process", call, "process"),
            ("Workloads, geometric mean", self.mean(WORKLOADS), "in-process"),
            ("The worst of them", self.worst(WORKLOADS), "in-process"),
            ("Programs, geometric mean", self.mean(PROGRAMS), "in-process"),
        ]
        lines = (
            compare(what, row.get(ours), row.get("Monty")) for what, row, ours in measures if row
        )
        return table(["measure", "snipbox", "Monty", "snipbox / Monty"], lines)

    def short_runs(self) -> str:
        engines = (*LEVELS, *PEERS)
        titles = ("hello", "imports", "unit tests")
        lines = ([title, *cells(self.rows[title], engines)] for title in titles)
        return table(["", *(LABELS[name] for name in engines)], lines) + self.throughput()

    def throughput(self) -> str:
        measures = [
            ("Hello, in a fresh process", "hello", "process"),
            ("Imports, in-process", "imports", "in-process"),
            ("The same, from two threads", "imports, two threads", "in-process"),
        ]
        lines = (
            [what, per_second(self.timings[title][engine].rate)]
            for what, title, engine in measures
            if engine in self.timings[title]
        )
        return "\n" + table(["back to back", "runs"], lines)

    def compute(self) -> str:
        return f"{self.computing('workload', WORKLOADS)}\n{self.computing('program', PROGRAMS)}"

    def computing(self, kind: str, titles: Collection[str]) -> str:
        rows = {title: self.rows[title] for title in titles}
        rows["**geometric mean**"] = self.mean(titles)
        lines = (
            [title, *cells(row, COMPUTING), over(row, "Monty"), over(row, "CPython")]
            for title, row in rows.items()
        )
        header = [kind, *(LABELS[name] for name in COMPUTING), "over Monty", "over CPython"]
        return table(header, lines)

    def cliffs(self) -> str:
        lines = (
            compare(title, self.rows[title].get("in-process"), self.rows[title].get("CPython"))
            for title in CLIFFS
        )
        return table(["script", "snipbox", "CPython", "snipbox / CPython"], lines)

    def bars(self) -> dict[str, Row]:
        panels = {
            "print('Hello, world!')": self.rows["hello"],
            "Importing and using json, re and collections": self.rows["imports"],
            "Eight compute workloads, geometric mean": self.mean(WORKLOADS),
        }
        return {
            title: {LABELS[name]: row[name] for name in row if name in LABELS}
            for title, row in panels.items()
        }
