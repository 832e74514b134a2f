"""Plain data that the package gives back."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from ._snipbox import escape_controls


class Opaque:
    """A value that left the sandbox as text only, such as a function or an instance.

    Two are never equal, since objects that print alike need not be.
    """

    __slots__ = ("repr", "type_name")

    def __init__(self, type_name: str, repr: str) -> None:
        self.type_name = type_name
        self.repr = repr

    def __repr__(self) -> str:
        return escape_controls(self.repr)


class Record(dict[str, Any]):
    """An object of the command's JSON. Its keys also read as attributes."""

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            try:
                return self[name]
            except KeyError:
                raise AttributeError(f"there is no field {name!r} among {list(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


def parse(text: str) -> Any:
    """JSON, with a `Record` for each object."""
    return json.loads(text, object_hook=Record)


class ErrorInfo(Record):
    """The exception that ended a run."""

    type: str
    message: str
    line: int | None
    column: int | None
    end_column: int | None
    traceback: str
    hint: str | None
    #: What a tool raised in this process, if the run ended on it. It is not pickled.
    cause: Exception | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return ErrorInfo, (dict(self),)


class File(Record):
    """A file that a run made or changed. Its path is relative to `/sandbox`."""

    path: str
    size: int


class Denial(Record):
    """Something that the allowlist refused, whether or not the snippet caught that."""

    name: str
    hint: str


class Failure(Record):
    """Why a task could not be run."""

    kind: str
    message: str


class TestResult(Record):
    """What came of one of a task's tests. Its `status` is `None` if it was not run."""

    __test__ = False  # For pytest, which collects by name.

    passed: bool
    reason: str | None
    status: str | None
    cpu_ms: float
    peak_memory: int


class Place(Record):
    file: str
    line: int
    column: int


class Finding(Place):
    """A place where a snippet would be denied, or could not run."""

    kind: str
    name: str
    message: str
    end_column: int
    grant: str | None
    hint: str | None


class Check(Record):
    """What `check` found."""

    allowlist: str
    files: int
    findings: list[Finding]
    omitted: int


class Suggested(Record):
    name: str
    needed_at: list[Place]


class Suggestion(Record):
    """What `suggest` found."""

    extends: str | None
    builtins: list[Suggested]
    modules: list[Suggested]
    max_source: int | None
    unmet: list[Finding]
    #: The allowlist as the text of a file. It is no key of the JSON.
    toml: str


class Exposure(Record):
    path: str
    reaches: str


class Implication(Record):
    what: str
    granted_by: list[str]


class Audit(Record):
    """What `audit` found."""

    objects_visited: int
    findings: list[Exposure]
    implied_types: list[str]
    implications: list[Implication]
