"""A run that waits for its caller's answer, here or in another process."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _blocking, _display, _snipbox
from ._options import OnOutput
from ._outcome import Outcome, conclude
from ._tools import Answer, Calls, check_on_output, collect

if TYPE_CHECKING:
    from ._sandbox import Session
    from ._snipbox import _LastEvent


class WaitingCall(NamedTuple):
    """A call that has paused its run, or is to."""

    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    note: Any


@dataclass
class Steps:
    """Takes one run from each pause to the next, or to its end."""

    sandbox: _snipbox.Sandbox
    session: Session | None
    calls: Calls
    on_output: OnOutput | None
    for_model: bool

    def take(self, start: Callable[[], _snipbox.Run]) -> Outcome | Paused:
        check_on_output(self.on_output)
        return self._step(_blocking.drive(start(), self.calls, self.on_output))

    async def take_async(self, start: Callable[[], _snipbox.Run]) -> Outcome | Paused:
        from . import _awaiting

        check_on_output(self.on_output, can_await=True)
        return self._step(await _awaiting.drive(start(), self.calls, self.on_output))

    def _step(self, last: _LastEvent) -> Outcome | Paused:
        if last[0] == "paused":
            return Paused(last[1], self)
        return conclude(Outcome, last[1], self.calls, self.sandbox, for_model=self.for_model)


class Paused:
    """A run that has called `name`. Its arguments come from the snippet, so check them."""

    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    #: What the tool gave to `Pause`.
    note: Any
    #: This call, and then the gathered ones that are to pause the run after it.
    waiting: list[WaitingCall]
    #: What the run has printed so far.
    stdout: str
    stderr: str
    #: The run's session, if it has one. It is busy until the run ends or is abandoned.
    session: Session | None

    def __init__(self, native: _snipbox.Paused, steps: Steps) -> None:
        """Use `start` or `Sandbox.load`."""
        self._native, self._steps, self.session = native, steps, steps.session
        waiting, self.stdout, self.stderr = native.fields()
        self.waiting = [WaitingCall(*call) for call in waiting]
        self.name, self.args, self.kwargs, self.note = self.waiting[0]

    def resume(self, value: Any = None) -> Outcome | Paused:
        """Makes the call return `value`, and runs on to the end or to the next pause."""
        return self._steps.take(lambda: self._answer(("return", value)))

    async def resume_async(self, value: Any = None) -> Outcome | Paused:
        """Like `resume`, on the caller's asyncio loop."""
        return await self._steps.take_async(lambda: self._answer(("return", value)))

    def throw(self, exception: Exception) -> Outcome | Paused:
        """Like `resume`, but makes the call raise, as a tool's exception does."""
        return self._steps.take(lambda: self._raise(exception))

    async def throw_async(self, exception: Exception) -> Outcome | Paused:
        """Like `throw`, on the caller's asyncio loop."""
        return await self._steps.take_async(lambda: self._raise(exception))

    def retry(self, function: Callable[..., Any] | None = None) -> Outcome | Paused:
        """Like `resume`, but calls the tool again with the saved arguments, after any replay.

        `function` takes the tool's place for this one call.
        """
        return self._steps.take(lambda: self._call_again(function))

    async def retry_async(self, function: Callable[..., Any] | None = None) -> Outcome | Paused:
        """Like `retry`, on the caller's asyncio loop."""
        return await self._steps.take_async(lambda: self._call_again(function))

    def abandon(self) -> None:
        """Stops the snippet at its call. A session goes on from there."""
        self._native.close()

    def dump(self) -> bytes:
        """The run and its session, as bytes for `Sandbox.load`.

        It gives up its worker, and can still be resumed.
        """
        return self._native.dump()

    def _answer(self, answer: Answer) -> _snipbox.Run:
        run = self._native.resume(answer)
        self._steps.calls.next_tool = None
        return run

    def _raise(self, exception: Exception) -> _snipbox.Run:
        if not isinstance(exception, Exception):
            raise TypeError(f"throw takes an instance of Exception, not {exception!r}")
        return self._answer(self._steps.calls.remember(exception))

    def _call_again(self, function: Callable[..., Any] | None) -> _snipbox.Run:
        calls = self._steps.calls
        tools = calls.tools if function is None else collect({self.name: function})
        if self.name not in tools:
            raise ValueError(f"there is no tool {self.name} to call; give one to `retry` or `load`")
        run = self._native.resume(None)
        calls.next_tool = tools[self.name]
        return run

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Paused does not pickle; use its dump(), and Sandbox.load")

    def __repr__(self) -> str:
        args, kwargs = _display.short(self.args), _display.short(self.kwargs)
        return f"Paused(name={self.name!r}, args={args}, kwargs={kwargs})"
