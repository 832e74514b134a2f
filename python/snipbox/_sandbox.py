"""Sandboxes and sessions."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _blocking, _many, _snipbox
from ._allowlist import Allowlist, as_allowlist
from ._options import Functions, Isolation, OnOutput, RunOptions, SandboxOptions, StrPath
from ._outcome import Outcome, TaskOutcome, conclude
from ._paused import Paused, Steps
from ._tools import Calls, Tools, check_on_output, collect, declare, stubs

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class _Runner:
    """What sandboxes and sessions do alike."""

    _native: _snipbox.Sandbox
    _native_runner: _snipbox.Sandbox | _snipbox.Session
    _tools: Tools
    # Whether outcomes keep what a reply for a model is made from.
    _for_model = False

    def run(
        self,
        code: str,
        *,
        functions: Functions | None = None,
        on_output: OnOutput | None = None,
        **options: Unpack[RunOptions],
    ) -> Outcome:
        """Runs a snippet to its end, without holding the GIL. Whatever it does is in the outcome.

        `functions` are tools for this run alone. `on_output` gets "stdout" or "stderr", and each
        piece of text as it is printed. `inputs` sets variables, `stdin` and `files` are there to
        be read, and a limit such as `timeout` tightens the sandbox's.
        """
        check_on_output(on_output)
        run, calls = self._start(code, functions, options)
        last = _blocking.drive(run, calls, on_output)
        assert last[0] == "ended"
        return conclude(Outcome, last[1], calls, self._native, for_model=self._for_model)

    async def run_async(
        self,
        code: str,
        *,
        functions: Functions | None = None,
        on_output: OnOutput | None = None,
        **options: Unpack[RunOptions],
    ) -> Outcome:
        """Like `run`, on the caller's asyncio loop. Cancelling the task stops the snippet.

        Async tools are tasks of that loop, and each call of a plain one gets a thread at once.
        `on_output` may be async.
        """
        from . import _awaiting

        check_on_output(on_output, can_await=True)
        await _awaiting.until_stopped(self._native_runner)
        run, calls = self._start(code, functions, options)
        last = await _awaiting.drive(run, calls, on_output)
        assert last[0] == "ended"
        return conclude(Outcome, last[1], calls, self._native, for_model=self._for_model)

    def _start(
        self, code: str, functions: Functions | None, options: RunOptions
    ) -> tuple[_snipbox.Run, Calls]:
        if functions is None:
            return self._native_runner.start(code, options, []), Calls(self._tools)
        own = collect(functions)
        return self._native_runner.start(code, options, declare(own)), Calls(self._tools | own)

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
        session = self if isinstance(self, Session) else None
        steps = Steps(self._native, session, Calls(self._tools | own), on_output, self._for_model)
        return steps, lambda: self._native_runner.start(code, options, declare(own), pause_at)

    def _can_pause(self) -> bool:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        import asyncio

        await asyncio.to_thread(self.close)


class Sandbox(_Runner):
    """Runs snippets under one allowlist, at one isolation level. The default is the tightest.

    Build one and keep it: its interpreters stay warm. Its runs share nothing, and may come from
    many threads. It works on both sides of a fork, and pickles as its configuration.

    `functions` are the tools that every snippet may call. They run in this process.
    """

    def __init__(
        self,
        allowlist: Allowlist | StrPath = "minimal",
        *,
        functions: Functions | None = None,
        **options: Unpack[SandboxOptions],
    ) -> None:
        self._open(as_allowlist(allowlist), collect(functions), options)

    def _open(self, allowlist: Allowlist, tools: Tools, options: SandboxOptions) -> None:
        self._native = self._native_runner = _snipbox.Sandbox(
            allowlist._native, options, declare(tools)
        )
        self._allowlist, self._tools = allowlist, tools
        self._options = _with_absolute_paths(options)
        self._sessions: weakref.WeakSet[Session] = weakref.WeakSet()
        if self.isolation == "docker":
            # Python may exit without collecting a global, and the temporary folder would stay.
            weakref.finalize(self, self._native.close)

    @property
    def allowlist(self) -> Allowlist:
        """What snippets may use."""
        return self._allowlist

    @property
    def isolation(self) -> Isolation:
        """Where snippets run."""
        return self._options.get("isolation") or "in-process"

    @property
    def workspace(self) -> Path | None:
        """The folder that snippets see as `/sandbox`: the one given, or Docker's temporary one."""
        return self._native.workspace()

    def session(self, *, durable: bool = False) -> Session:
        """A session, which keeps variables from one snippet to the next.

        A durable one keeps a journal. So it can pause and be saved, and gives up its worker while
        it is idle and other runs need one.
        """
        return Session(self, self._native.session(durable))

    def run_many(
        self,
        tasks: Iterable[str | Mapping[str, Any]],
        *,
        jobs: int | None = None,
        fail_fast: bool = False,
    ) -> Iterator[TaskOutcome]:
        """Runs `tasks`, `jobs` at once, and gives one outcome for each, in their order.

        A task is code, or a dict with the keys of `snipbox batch`. Tasks are taken as they are
        needed, and a bad one costs only its own result. By default there is a job for each
        processor. With `fail_fast`, a task's tests stop at the first that fails.
        """
        if isinstance(tasks, str | Mapping):
            raise TypeError("tasks must be a list of tasks, not one; put it in a list")
        if jobs is not None and not (isinstance(jobs, int) and jobs > 0):
            raise ValueError(f"jobs must be a whole number above zero, not {jobs!r}")
        return self._run_many(iter(tasks), jobs, fail_fast)

    def _run_many(
        self, tasks: Iterator[object], jobs: int | None, fail_fast: bool
    ) -> Iterator[TaskOutcome]:
        # This frame keeps the sandbox open for as long as results are asked for.
        yield from _many.run_many(self._native, self._tools, tasks, jobs, fail_fast)

    def load(
        self, saved: bytes, *, functions: Functions | None = None, on_output: OnOutput | None = None
    ) -> Paused:
        """The run that `Paused.dump` saved, under this sandbox's allowlist. Nothing runs yet.

        `functions` are the tools that the run was started with, which cannot be saved.
        """
        check_on_output(on_output, can_await=True)
        calls = Calls(self._tools | collect(functions))
        paused = self._native.load(_dumped(saved))
        native = paused.session()
        session = None if native is None else Session(self, native)
        return Paused(paused, Steps(self._native, session, calls, on_output, self._for_model))

    def load_session(self, saved: bytes) -> Session:
        """The session that `Session.dump` saved. Its next run replays it first, with no tools."""
        return Session(self, self._native.load_session(_dumped(saved)))

    def _can_pause(self) -> bool:
        return self.isolation != "docker"

    def describe(
        self, *, functions: Functions | None = None, inputs: Mapping[str, Any] | None = None
    ) -> str:
        """What a model needs to know before it writes code for this sandbox.

        That is the MCP server's text, and then each tool's signature and docstring.
        """
        variables = [f"{name} ({type(value).__name__})" for name, value in (inputs or {}).items()]
        parts = [self._native.describe(variables)]
        if tools := self._tools | collect(functions):
            awaits = any(tool.is_async for tool in tools.values())
            advice = " Call an async one with await." if awaits else ""
            parts.append(f"These functions are defined already.{advice}")
            parts += stubs(tools)
        return "\n\n".join(parts)

    def close(self) -> None:
        """Ends its sessions and idle workers, and deletes a temporary workspace.

        It does not stop a run that is under way; `cancel` does.
        """
        for session in list(self._sessions):
            session.close()
        self._native.close()

    def __getstate__(self) -> tuple[Allowlist, Tools, SandboxOptions]:
        return self._allowlist, self._tools, self._options

    def __setstate__(self, state: tuple[Allowlist, Tools, SandboxOptions]) -> None:
        self._open(*state)

    def __repr__(self) -> str:
        shown = {**self._options, **({"functions": list(self._tools)} if self._tools else {})}
        keywords = "".join(f", {name}={value!r}" for name, value in shown.items())
        return f"Sandbox({self._allowlist.name!r}{keywords})"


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


def _dumped(saved: bytes) -> bytes:
    if not isinstance(saved, bytes | bytearray | memoryview):
        raise TypeError(f"load takes the bytes of a dump, not {type(saved).__name__}")
    return bytes(saved)


def _with_absolute_paths(options: SandboxOptions) -> SandboxOptions:
    """Absolute paths mean the same wherever the sandbox is unpickled."""
    absolute = options.copy()
    if workspace := options.get("workspace"):
        absolute["workspace"] = os.path.abspath(workspace)
    if mounts := options.get("mounts"):
        absolute["mounts"] = {os.path.abspath(folder): at for folder, at in mounts.items()}
    if libraries := options.get("libraries"):
        absolute["libraries"] = [os.path.abspath(folder) for folder in libraries]
    return absolute


class Session(_Runner):
    """Keeps variables, functions and imports from one snippet to the next, one run at a time.

    An exception, a cancel and most limits keep the state. `max_memory`, a crash or a snippet that
    has to be killed loses it, and the next outcome has `state_lost`. From its first run until it is
    closed or collected, it holds a thread, a process or a container.
    """

    _native_runner: _snipbox.Session

    def __init__(self, sandbox: Sandbox, native: _snipbox.Session) -> None:
        """Use `Sandbox.session` or `Sandbox.load_session`."""
        self._sandbox, self._native, self._tools = sandbox, sandbox._native, sandbox._tools
        self._for_model = sandbox._for_model
        self._is_durable = native.is_durable()
        self._begin(native)
        sandbox._sessions.add(self)

    def _begin(self, native: _snipbox.Session) -> None:
        self._native_runner = native
        self._end = weakref.finalize(self, self._native_runner.close)

    @property
    def durable(self) -> bool:
        """Whether it keeps a journal."""
        return self._is_durable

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
