"""Sessions and paused runs. Each leads to the other: `Session.start`, and `Paused.session`."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _blocking, _display, _snipbox
from ._options import Functions, OnOutput, RunOptions, StrPath
from ._outcome import Outcome, conclude
from ._runner import Runner
from ._tools import Answer, Calls, Tools, check_on_output, collect, declare

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._snipbox import _LastEvent


class Starter(Runner):
    """How sandboxes and sessions start a run that can pause."""

    def start(
        self,
        code: str,
        *,
        functions: Functions | Iterable[str | Callable[..., Any]] = (),
        on_output: OnOutput | None = None,
        **options: Unpack[RunOptions],
    ) -> Outcome | Paused:
        """Like `run`, but it can pause: at each call of a name in the list `functions`, and at one
        whose tool raises `Pause`. A session must be durable for that.
        """
        steps, start = self._prepare(code, functions, on_output, options)
        return steps.take(start)

    async def start_async(
        self,
        code: str,
        *,
        functions: Functions | Iterable[str | Callable[..., Any]] = (),
        on_output: OnOutput | None = None,
        **options: Unpack[RunOptions],
    ) -> Outcome | Paused:
        """Like `start`, and awaited like `run_async`."""
        from . import _awaiting

        steps, start = self._prepare(code, functions, on_output, options)
        await _awaiting.until_stopped(self._native_runner)
        return await steps.take_async(start)

    def _prepare(
        self,
        code: str,
        functions: Functions | Iterable[str | Callable[..., Any]],
        on_output: OnOutput | None,
        options: RunOptions,
    ) -> tuple[Steps, Callable[[], _snipbox.Run]]:
        own, names = _tools_and_names(functions)
        pause_at = names if names or own or self._can_pause() else None
        calls = Calls(self._tools | own)
        steps = Steps(self._native, self._as_session(), calls, on_output, self._for_model)
        return steps, lambda: self._native_runner.start(code, options, declare(own), pause_at)

    def _as_session(self) -> Session | None:
        return None

    def _can_pause(self) -> bool:
        raise NotImplementedError


def _tools_and_names(
    functions: Functions | Iterable[str | Callable[..., Any]] | None,
) -> tuple[Tools, list[str]]:
    if isinstance(functions, str) or callable(functions):
        raise TypeError(f"functions must be a list of names and tools, not {functions!r}")
    if isinstance(functions, Mapping):
        return collect(functions), []
    listed = list(functions or ())
    names = [name for name in listed if isinstance(name, str)]
    return collect([tool for tool in listed if not isinstance(tool, str)]), names


class Session(Starter):
    """Keeps variables, functions and imports from one snippet to the next, one run at a time.

    An exception, a cancel and most limits keep the state. `max_memory`, a crash or a snippet that
    has to be killed loses it, and the outcome has `state_lost`. From its first run until it is
    closed or collected, it holds a thread, a process or a container. A durable one keeps its state
    after any stop, and can give its worker up.
    """

    _native_runner: _snipbox.Session

    def __init__(self, sandbox: Runner, native: _snipbox.Session) -> None:
        """Use `Sandbox.session` or `Sandbox.load_session`."""
        self._sandbox, self._native, self._tools = sandbox, sandbox._native, sandbox._tools
        self._for_model = sandbox._for_model
        self._is_durable = native.is_durable()
        self._begin(native)

    def _begin(self, native: _snipbox.Session) -> None:
        self._native_runner = native
        self._end = weakref.finalize(self, self._native_runner.close)

    @property
    def durable(self) -> bool:
        """Whether it keeps a journal."""
        return self._is_durable

    def _as_session(self) -> Session:
        return self

    def _can_pause(self) -> bool:
        return self._is_durable

    def dump(self) -> bytes:
        """A durable session as bytes for `Sandbox.load_session`, between runs."""
        return self._native_runner.dump()

    def write(self, path: StrPath, contents: str | bytes) -> None:
        """Puts a file into `/sandbox`, in place of any of its name. Text is written as UTF-8.

        It raises `OSError` if the file does not fit in `max_memory`, and loses nothing.
        """
        if not isinstance(contents, str | bytes | bytearray | memoryview):
            raise TypeError(f"contents must be a str or bytes, not {type(contents).__name__}")
        data = contents.encode() if isinstance(contents, str) else bytes(contents)
        self._native_runner.transfer(os.fspath(path), data)

    def read(self, path: StrPath) -> bytes:
        """A file of `/sandbox`. It raises `OSError`, such as `FileNotFoundError`."""
        return self._native_runner.transfer(os.fspath(path), None)

    def reset(self) -> None:
        """Forgets everything that earlier snippets defined."""
        self._end()
        self._begin(self._native.session(self._is_durable))

    def close(self) -> None:
        """Frees its worker."""
        self._end()

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Session does not pickle; use a durable one's dump(), and load_session")

    def __repr__(self) -> str:
        return f"<Session of {self._sandbox!r}>"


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
