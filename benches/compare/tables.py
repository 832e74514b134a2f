"""The timings as tables, and as the bars of the chart."""

from collections.abc import Collection, Iterable
from statistics import geometric_mean

from job import Timing
from plan import CLIFFS, COMPUTING, HOST_CALLS, LEVELS, PACKAGE, PROGRAMS, WORKLOADS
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
        self.rows: dict[str, Row] = {
            title: {engine: timing.median for engine, timing in row.items()}
            for title, row in timings.items()
        }

    def mean(self, titles: Collection[str]) -> Row:
        """Over those that Monty can run, so that all engines are compared on the same."""
        rows = [self.rows[title] for title in titles if "Monty" in self.rows[title]]
        return {
            engine: geometric_mean(row[engine] for row in rows)
            for engine in COMPUTING
            if rows and all(engine in row for row in rows)
        }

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
            ("From Python: hello, in-process", hello, PACKAGE[0]),
            ("From Python: hello, in a fresh process", hello, PACKAGE[1]),
            ("From Python: a host call, in-process", call, PACKAGE[0]),
            ("From Python: a host call, from a process", call, PACKAGE[1]),
            ("Workloads, geometric mean", self.mean(WORKLOADS), "in-process"),
            ("Programs, geometric mean", self.mean(PROGRAMS), "in-process"),
        ]
        lines = (compare(what, row.get(ours), row.get("Monty")) for what, row, ours in measures)
        return table(["measure", "snipbox", "Monty", "snipbox / Monty"], lines)

    def short_runs(self) -> str:
        engines = (*LEVELS, "Monty", "smolagents", "CPython")
        titles = ("hello", "imports", "unit tests")
        lines = ([title, *cells(self.rows[title], engines)] for title in titles)
        return table(["", *(LABELS[name] for name in engines)], lines)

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
        return table(["back to back", "runs"], lines)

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
