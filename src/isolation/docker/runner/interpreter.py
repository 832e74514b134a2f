"""The process that runs snippets: it takes requests, calls the host and says how each run ended."""

from __future__ import annotations

import builtins
import sys

from . import exception_info
from .allowlist import Allowlist
from .channel import Channel
from .denials import BUILTIN, Denial, denial_of, log
from .event_loops import EventLoops, awaits
from .harness import Harness
from .host_functions import HostFunctions
from .recursion import RecursionLimit
from .script import become_script, copy_script, name_script
from .sources import CHECKPOINT, Source, Sources
from .stdin import Stdin
from .stdlib import ReservedModules, suppress
from .stopping import stopping
from .tracebacks import format_traceback
from .wire import TooLarge, Writer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any, NoReturn

    from .settings import Setup

# Tags of messages from the host. SETUP precedes each request, and names its awaitable functions
# and brings the modules of its harness.
SETUP, REQUEST = b"S", b"R"


class Interpreter:
    def __init__(self, setup: Setup, inbound: int, outbound: int) -> None:
        self._setup = setup
        self._channel = Channel(setup, inbound, outbound)
        reserved = ReservedModules()
        self._main = become_script()
        self._functions = HostFunctions(setup, self._channel)
        # It replaces `open`, and so comes before the snippet's builtins are chosen.
        self._stdin = (
            Stdin(self._channel, self._functions.finish) if setup["reaches_stdin"] else None
        )
        self._allowlist = Allowlist(setup)
        self._sources = Sources(self._allowlist, reserved)
        self._recursion = RecursionLimit(setup["max_recursion"], self._allowlist.unrestricted)
        self._loops = EventLoops(reserved, self._allowlist.modules.opens("asyncio"))
        table = builtins if self._allowlist.builtins is vars(builtins) else self._allowlist.builtins
        vars(self._main)["__builtins__"] = table

    def serve(self) -> NoReturn:
        while True:
            ending = self._run()
            stopping.end_run()
            for stream in (sys.stdout, sys.stderr):
                # The snippet may have put a buffered stream, or anything else, in their place.
                with suppress(Exception):
                    stream.flush()
            self._channel.end_run(ending)
            if not self._setup["session"]:
                # Python ends as after any script: it joins threads, runs `atexit`, flushes files.
                self._channel.open()
                self._loops.close()
                sys.exit()

    def _run(self) -> Writer:
        setup = eval(self._channel.next_message(SETUP).setup())
        awaitable = setup["awaitable"]
        request = self._channel.next_message(REQUEST)
        source = Source(request.text(), request.text())
        log.begin_run(self._channel)
        try:
            try:
                inputs = {request.text(): request.value() for _ in range(request.size())}
                functions = request.texts()
                self._functions.define(vars(self._main), functions, request.texts(), awaitable)
                limits = {request.text(): request.size() for _ in range(request.size())}
                harness = Harness(request, setup["harness"]) if request.size() else None
            finally:
                del request
                self._channel.open()
            stopping.begin_run(self._functions)
            vars(self._main).update(inputs)
            del inputs
            can_be_finished = bool(functions) or self._setup["session"]
            result = [self._execute(source, limits["max_recursion"], can_be_finished, harness)]
            try:
                ending = self._finished(None if self._functions.has_finished_run else result[0])
            except (TooLarge, MemoryError):
                if harness is None or harness.kind != "alone":
                    raise
                # A last expression that does not fit is left behind.
                ending = self._finished(("passed", None))
            source.drop_result(result)
            self._loops.report_unseen(self._setup["session"])
            return ending
        except BaseException as error:
            try:
                return self._ending_of(error, source)
            except (TooLarge, MemoryError):
                return Writer.out_of_memory(self._setup)

    def _execute(
        self, source: Source, max_recursion: int, can_be_finished: bool, harness: Harness | None
    ) -> object:
        allowlist = self._allowlist
        if can_be_finished:
            allowlist.builtins[CHECKPOINT] = self._functions.checkpoint
        has_files = allowlist.unrestricted or not allowlist.withholds("open")
        name_script(self._main, source.filename, has_files)
        if allowlist.unrestricted:
            copy_script(self._main, source.text)
        if self._stdin:
            self._stdin.begin_run()
        parts = self._sources.compile(source, can_be_finished)
        run: Any = self._loops.run if any(map(awaits, parts)) else None
        if harness:
            run = _reporting(run, harness.prepare(self._main, allowlist, self._sources))
        try:
            value = self._recursion.execute(parts, vars(self._main), max_recursion, run)
        except BaseException as error:
            if self._channel.is_ours() or isinstance(error, SystemExit):
                raise
            sys.stderr.write(format_traceback(error, self._sources))
            sys.exit(1)
        finally:
            if self._channel.is_ours():
                self._loops.end_run()
        if not self._channel.is_ours():
            sys.exit()
        return value

    def _ending_of(self, error: BaseException, source: Source) -> Writer:
        if not self._channel.is_ours():
            # This is a process that the snippet forked. It exits, and does not report the result.
            raise error
        if self._functions.has_finished_run:
            return self._finished(None)
        if isinstance(error, SystemExit):
            code = exception_info.exit_code(error)
            self._channel.send(
                Writer(b"e", self._setup).tag(code.to_bytes(4, "little", signed=True))
            )
            if code == 0:
                return self._finished(None)
        if isinstance(error, TooLarge) or _ran_out_of_memory(error):
            return Writer.out_of_memory(self._setup)
        try:
            return self._raised(error, source)
        except Exception:
            # The exception's own attributes misbehave, so only its type and message are reported.
            name = exception_info.clip(type(error).__name__)
            bare = Writer(b"x", self._setup).text(name).text(exception_info.message_of(error))
            return bare.place(None).place(None).place(None).text(name + "\n").tag(b"-")

    def _finished(self, value: object) -> Writer:
        return Writer(b"v", self._setup).value(value)

    def _raised(self, error: BaseException, source: Source) -> Writer:
        ending = Writer(b"x", self._setup).text(exception_info.clip(type(error).__name__))
        ending.text(exception_info.message_of(error))
        for number in exception_info.place_of(error, source, self._sources):
            ending.place(number)
        ending.text(format_traceback(error, self._sources))
        name = exception_info.undefined_name(error)
        withheld = Denial(BUILTIN, name) if name and self._allowlist.withholds(name) else None
        denial = denial_of(error) or withheld
        return ending.tag(denial.kind).text(denial.name) if denial else ending.tag(b"-")


def _reporting(run: Any, finish: Callable[[object, BaseException | None], object]) -> object:
    def run_and_report(parts: list[CodeType], namespace: dict[str, Any]) -> object:
        try:
            value = run(parts, namespace) if run else [eval(it, namespace) for it in parts][-1]
        except BaseException as error:
            return finish(None, error)
        return finish(value, None)

    return run_and_report


def _ran_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) and exception_info.came_from_python(error)
