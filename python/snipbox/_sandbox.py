"""Sandboxes."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _many, _snipbox
from ._allowlist import Allowlist, as_allowlist
from ._options import Functions, Isolation, OnOutput, SandboxOptions, StrPath
from ._outcome import TaskOutcome
from ._session import Paused, Session, Starter, Steps
from ._tools import Calls, Tools, check_on_output, collect, declare, stubs

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Sandbox(Starter):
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
        return self._session_of(self._native.session(durable))

    def _session_of(self, native: _snipbox.Session) -> Session:
        session = Session(self, native)
        self._sessions.add(session)
        return session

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
        paused, native = self._native.load(_dumped(saved))
        session = None if native is None else self._session_of(native)
        return Paused(paused, Steps(self._native, session, calls, on_output, self._for_model))

    def load_session(self, saved: bytes) -> Session:
        """The session that `Session.dump` saved. Its next run replays it first, with no tools."""
        return self._session_of(self._native.load_session(_dumped(saved)))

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
