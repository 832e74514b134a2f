"""A run that waits for its caller's answer, here or in another process."""

from __future__ import annotations

from typing import Any

from . import _blocking, _display, _snipbox
from ._options import OnOutput
from ._outcome import Outcome, conclude
from ._tools import Answer, Calls


class Paused:
    """A run that has called `name`. Its arguments come from the snippet, so check them."""

    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    #: What the run has printed so far.
    stdout: str
    stderr: str

    def __init__(
        self,
        native: _snipbox.Paused,
        sandbox: _snipbox.Sandbox,
        calls: Calls,
        on_output: OnOutput | None,
    ) -> None:
        """Use `Sandbox.start` or `Sandbox.load`."""
        self._native, self._sandbox = native, sandbox
        self._calls, self._on_output = calls, on_output
        self.name, self.args, self.kwargs, self.stdout, self.stderr = native.fields()

    def resume(self, value: Any = None) -> Outcome | Paused:
        """Makes the call return `value`, and runs on to the end or to the next pause."""
        return self._go_on(("return", value))

    def throw(self, exception: Exception) -> Outcome | Paused:
        """Like `resume`, but makes the call raise, as a tool's exception does."""
        if not isinstance(exception, Exception):
            raise TypeError(f"throw takes an instance of Exception, not {exception!r}")
        return self._go_on(self._calls.remember(exception))

    def dump(self) -> bytes:
        """The run as bytes for `Sandbox.load`. It gives up its worker, and can still be resumed."""
        return self._native.dump()

    def _go_on(self, answer: Answer) -> Outcome | Paused:
        return advance(self._native.resume(answer), self._sandbox, self._calls, self._on_output)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Paused does not pickle; use its dump(), and Sandbox.load")

    def __repr__(self) -> str:
        args, kwargs = _display.short(self.args), _display.short(self.kwargs)
        return f"Paused(name={self.name!r}, args={args}, kwargs={kwargs})"


def advance(
    run: _snipbox.Run, sandbox: _snipbox.Sandbox, calls: Calls, on_output: OnOutput | None
) -> Outcome | Paused:
    last = _blocking.drive(run, calls, on_output)
    if last[0] == "paused":
        return Paused(last[1], sandbox, calls, on_output)
    return conclude(Outcome, last[1], calls, sandbox)
