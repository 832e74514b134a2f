"""Reads tasks from the rows of a table, which has changed them to give each column one type."""

from __future__ import annotations

import difflib
import functools
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

from .._many import KEYS

TASK_COLUMNS = tuple(key for key in KEYS if key != "id")
_CHECKS = ("expect_stdout", "tests")
# What datasets call the keys that check a program, in lower case and without punctuation.
_OTHER_NAMES = {
    "expect_stdout": r"(expect(ed)?|want(ed)?)(std)?(out(puts?)?)?|outputs?|stdout(expect(ed)?)?",
    "tests": r"(unit)?test(s|list|cases?|code)?|inputoutput",
    "stdin": r"(std|standard)?input",
}
USE_JSON_TEXT = (
    "a table turns an integer into a float, text into a date and a missing key into a null to "
    "suit its other rows; store `tests` and `inputs` as JSON text"
)


@dataclass
class Row:
    """A task, or why the row is none."""

    task: dict[str, Any] | None = None
    fault: str = ""
    # What the task may have been before the table took it in, if that differs.
    original: dict[str, Any] | None = None


def plain(value: Any) -> Any:
    """Turns the arrays of NumPy, pandas and Arrow into lists, at any depth."""
    if hasattr(value, "to_pylist"):
        return value.to_pylist(maps_as_pydicts="strict")
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if type(value) is tuple:
        return tuple(map(plain, value))
    return [plain(item) for item in value] if isinstance(value, list) else value


def is_missing(value: object) -> bool:
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def rows_of(batch: Any, names: Iterable[str]) -> list[Row]:
    """`names` are those of the columns that may hold a task's keys."""
    meant = {name: key for name in names if (key := _key_like(str(name)))}
    columns = {name: plain(batch[name]) for name in meant}
    # A plain list holds what its maker put there.
    typed = [name for name in meant if not isinstance(batch[name], list | tuple)]
    return [_row(dict(zip(columns, cells)), meant, typed) for cells in zip(*columns.values())]


@functools.lru_cache(maxsize=1024)
def _key_like(name: str) -> str | None:
    """The key that a column has, or that its name may be meant for."""
    letters = re.sub("[^a-z]", "", name.lower())
    for key, pattern in _OTHER_NAMES.items():
        if re.fullmatch(pattern, letters):
            return key
    keys = {key.replace("_", ""): key for key in TASK_COLUMNS}
    close = difflib.get_close_matches(letters, keys, n=1, cutoff=0.8)
    return keys[close[0]] if close else None


def _row(cells: dict[str, Any], meant: dict[str, str], typed: list[str]) -> Row:
    task = {name: it for name, it in cells.items() if name == meant[name] and not is_missing(it)}
    has_check = any(key in task for key in _CHECKS)
    for name, key in meant.items():
        is_moot = (
            key in task or (key in _CHECKS and has_check) or (key == "stdin" and "tests" in task)
        )
        is_gap = key in cells and is_missing(cells[name])
        if name != key and not is_moot and not is_gap:
            return Row(
                fault=f"the column {name!r} looks like a misspelt `{key}`; rename or drop it"
            )
    for key in _CHECKS:
        if key in cells and not has_check:
            return Row(
                fault=f"the row has a gap in the column `{key}`, so it would check nothing; "
                "fill it, or grade such rows in a dataset without that column"
            )
    original = dict(task)
    for name in task.keys() & typed:
        if name in ("files", "limits"):
            task[name] = original[name] = _without_nulls(task[name])
        elif name == "inputs":
            original[name] = _undo(task[name])
        elif name == "tests" and isinstance(task[name], list):
            task[name] = [_test(it) for it in task[name]]
            original[name] = [_original_test(it) for it in task[name]]
    return Row(task, original=None if _is_same(task, original) else original)


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: item for key, item in value.items() if not is_missing(item)}


def _test(test: Any) -> Any:
    """The grader passes over the null keys of a test, but not those of its `files`."""
    if isinstance(test, dict) and "files" in test:
        return {**test, "files": _without_nulls(test["files"])}
    return test


def _original_test(test: Any) -> Any:
    return {key: _undo(it) for key, it in test.items()} if isinstance(test, dict) else test


def _undo(value: Any) -> Any:
    """`value`, if all that Arrow could have done to it was done."""
    if isinstance(value, dict):
        return {key: _undo(item) for key, item in _without_nulls(value).items()}
    if isinstance(value, list):
        return [_undo(item) for item in value]
    if isinstance(value, float):
        return int(value) if value.is_integer() else None if math.isnan(value) else value
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return str(value) if isinstance(value, date) else value


def _is_same(one: Any, other: Any) -> bool:
    """Unlike `==`, it tells 1 from 1.0."""
    if one is other or type(one) is not type(other):
        return one is other
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
    if isinstance(one, list):
        return all(map(_is_same, one, other))
    return bool(one == other)
