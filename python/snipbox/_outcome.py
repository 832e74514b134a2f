"""What a run gives back."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from . import _display, _snipbox
from ._data import Denial, ErrorInfo, Failure, File, TestResult
from ._errors import Error

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._snipbox import _Fields
    from ._tools import Calls

Status = Literal["ok", "error", "denied", "limit", "cancelled", "crashed", "failure"]
AnyOutcome = TypeVar("AnyOutcome", bound="Outcome")


class _Contents:
    """What an outcome has beside the JSON's fields."""

    # `None` for a file that lies in the workspace.
    _contents: Mapping[str, bytes | None] = {}
    _read_workspace: Callable[[str], bytes] | None = None
    # What a reply for a model is made from. It is a second copy of the data, so only adapters ask.
    _native: tuple[_snipbox.NativeOutcome, _snipbox.Sandbox] | None = None

    def __getstate__(self) -> dict[str, Any]:
        unpicklable = ("_read_workspace", "_native")
        return {name: value for name, value in vars(self).items() if name not in unpicklable}


@dataclasses.dataclass(repr=False)
class Outcome(_Contents):
    """What a snippet did. It has the fields of `snipbox run --json`, with real values in `value`.

    Its text is the snippet's own: take care where you print it.
    """

    status: Status
    summary: str
    stdout: str = ""
    stderr: str = ""
    value: Any = None
    limit: str | None = None
    duration_ms: float = 0.0
    finished_by: str | None = None
    state_lost: bool = False
    line: int | None = None
    cpu_ms: float = 0.0
    peak_memory: int = 0
    exit_code: int | None = None
    error: ErrorInfo | None = None
    files: list[File] = dataclasses.field(default_factory=list)
    denials: list[Denial] = dataclasses.field(default_factory=list)

    def read(self, path: str) -> bytes:
        """One of `files`. From a workspace, it is read as it is now, and no link is followed."""
        path = path.removeprefix("/sandbox/")
        if path not in self._contents:
            listed = _display.short([file.path for file in self.files])
            raise FileNotFoundError(f"the run did not write {path!r}; it wrote {listed}")
        contents = self._contents[path]
        if contents is not None:
            return contents
        if self._read_workspace is None:
            raise Error(f"{path!r} stayed in the workspace when this outcome was copied")
        return self._read_workspace(path)

    def raise_for_status(self) -> Self:
        """Raises `SnippetError` unless the status is `ok`. Its cause is `error.cause`."""
        if self.status != "ok":
            raise SnippetError(self) from (self.error.cause if self.error else None)
        return self

    def to_json(self) -> str:
        """The outcome as the command prints it."""
        return _snipbox.to_json(self._json_fields())

    def _json_fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(Outcome)}

    def _failure_text(self) -> str:
        if self.error is None:
            return self.summary + (f" (line {self.line})" if self.line else "")
        hint = f"\nHint: {self.error.hint}" if self.error.hint else ""
        return self.error.traceback.rstrip("\n") + hint

    def _shown_fields(self) -> dict[str, object]:
        error = self.error and f"{self.error.type}: {self.error.message}".removesuffix(": ")
        shown = {
            "error": error,
            "limit": self.limit,
            "stdout": self.stdout,
            "stderr": self.stderr,
            "files": [file.path for file in self.files],
            "denials": [denial.name for denial in self.denials],
            "finished_by": self.finished_by,
            "state_lost": self.state_lost,
        }
        value = {} if self.value is None else {"value": self.value}
        return {"status": self.status, **value, **{name: it for name, it in shown.items() if it}}

    def __repr__(self) -> str:
        fields = (f"{name}={_display.short(it)}" for name, it in self._shown_fields().items())
        return f"{type(self).__name__}({', '.join(fields)})"

    def _repr_html_(self) -> str:
        return _display.as_html(self)


class SnippetError(Error):
    """A run did not end well, and its caller asked for an exception."""

    __module__ = "snipbox"

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome

    def __str__(self) -> str:
        return _snipbox.escape_controls(self.outcome._failure_text())


@dataclasses.dataclass(repr=False)
class TaskOutcome(Outcome):
    """The outcome of one of `run_many`'s tasks. If it could not run, the status is `failure`."""

    id: Any = None
    passed: bool = False
    failure: Failure | None = None
    score: float = 0.0
    reason: str | None = None
    tests: list[TestResult] = dataclasses.field(default_factory=list)
    lacked: list[Denial] = dataclasses.field(default_factory=list)

    def _json_fields(self) -> dict[str, Any]:
        verdict = {name: getattr(self, name) for name in ("score", "reason", "tests", "lacked")}
        rest = {"failure": self.failure} if self.failure else super()._json_fields() | verdict
        return {"id": self.id, "passed": self.passed, **rest}

    def _shown_fields(self) -> dict[str, object]:
        failure = {"failure": self.failure.message} if self.failure else {}
        why = {"score": self.score, "reason": self.reason} if self.reason else failure
        return {"id": self.id, "passed": self.passed, **super()._shown_fields(), **why}


def conclude(
    kind: type[AnyOutcome],
    fields: _Fields,
    calls: Calls,
    sandbox: _snipbox.Sandbox,
    *,
    for_model: bool = False,
) -> AnyOutcome:
    """Builds an outcome from the native fields, and from what the tools returned or raised."""
    if calls.interruption is not None:
        raise calls.interruption
    plain, usage, error, files, denials, native = fields
    outcome = kind(*plain, *usage)
    if for_model:
        outcome._native = native, sandbox
    if outcome.finished_by is not None:
        outcome.value = calls.finished.get(outcome.finished_by)
    if error is not None:
        outcome.error = ErrorInfo(error)
        outcome.error.cause = calls.cause_of(outcome.error)
    if files:
        outcome.files = [File(path=path, size=size) for path, size, _ in files]
        outcome._contents = {path: contents for path, _, contents in files}
        if None in outcome._contents.values():
            outcome._read_workspace = sandbox.read
    if denials:
        outcome.denials = [Denial(name=name, hint=hint) for name, hint in denials]
    return outcome
