"""Running a snippet to its end, in a sandbox or in a session."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _blocking, _snipbox
from ._options import Functions, OnOutput, RunOptions
from ._outcome import Outcome, conclude
from ._tools import Calls, Tools, check_on_output, collect, declare

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Runner:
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
