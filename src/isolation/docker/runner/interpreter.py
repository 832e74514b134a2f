"""The process that runs snippets: it takes requests, calls the host and says how each run ended."""

from __future__ import annotations

import builtins
import os
import sys
from _thread import RLock
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from . import failures
from .allowlist import Allowlist
from .denials import BUILTIN, Denial, denial_of
from .depth import Depth, headroom
from .script import become_script, name_script
from .sources import CHECKPOINT, RESULT, Source, Sources
from .tracebacks import format_traceback
from .wire import Reader, Setup, TooLarge, Writer


class Finish(BaseException):
    """Unwinds a snippet whose run a host function has ended."""


class HostFunction:
    def __init__(self, name: str, call: Callable[..., object]) -> None:
        self.__name__ = name
        self._call = call

    def __call__(self, /, *args: object, **kwargs: object) -> object:
        return self._call(self.__name__, args, kwargs)

    def __repr__(self) -> str:
        return f"<host function {self.__name__}>"


class Interpreter:
    def __init__(self, setup: Setup, inbound: int, outbound: int) -> None:
        self._setup = setup
        self._inbound = os.fdopen(inbound, "rb", closefd=False)
        self._outbound = outbound
        # Held from a message to its answer, since any thread may call the host.
        self._turn = RLock()
        self._pid = os.getpid()
        self._main = become_script()
        self._allowlist = Allowlist(setup)
        self._sources = Sources(self._allowlist)
        self._depth = Depth(setup["max_recursion"])
        self._functions: dict[str, HostFunction] = {}
        self._finished = False
        table = builtins if self._allowlist.builtins is vars(builtins) else self._allowlist.builtins
        vars(self._main)["__builtins__"] = table

    def serve(self) -> NoReturn:
        self._turn.acquire()
        while True:
            ending = self._run()
            for stream in (sys.stdout, sys.stderr):
                # The snippet may have put a buffered stream, or anything else, in their place.
                with suppress(Exception):
                    stream.flush()
            self._turn.acquire()
            self._send(ending)
            if not self._setup["session"]:
                # Python ends as after any script: it joins threads, runs `atexit`, flushes files.
                self._turn.release()
                sys.exit()

    def _run(self) -> Writer:
        request = Reader(self._inbound)
        request.tag()
        source = Source(request.text(), request.text())
        namespace = vars(self._main)
        self._finished = False
        try:
            try:
                inputs = {request.text(): request.value() for _ in range(request.size())}
                self._offer([request.text() for _ in range(request.size())])
            finally:
                del request
                self._turn.release()
            namespace.update(inputs)
            del inputs
            self._execute(source)
            value = namespace.pop(RESULT, None)
            return Writer(b"v", self._setup).value(None if self._finished else value)
        except BaseException as error:
            try:
                return self._ending_of(error, source)
            except (TooLarge, MemoryError):
                return self._out_of_memory()

    def _execute(self, source: Source) -> None:
        can_be_finished = bool(self._functions) or self._setup["session"]
        if can_be_finished:
            self._allowlist.builtins[CHECKPOINT] = self._checkpoint
        if self._allowlist.unrestricted:
            name_script(self._main, source)
        code = self._sources.compile(source, can_be_finished)
        try:
            self._depth.execute(code, vars(self._main))
        except BaseException as error:
            if os.getpid() == self._pid or isinstance(error, SystemExit):
                raise
            sys.stderr.write(format_traceback(error, self._sources))
            sys.exit(1)
        if os.getpid() != self._pid:
            sys.exit()

    def _ending_of(self, error: BaseException, source: Source) -> Writer:
        if os.getpid() != self._pid:
            # A fork of the snippet's has come to its end. The run's result is not its to give.
            raise error
        exits_well = isinstance(error, SystemExit) and (
            error.code is None or (isinstance(error.code, int) and error.code == 0)
        )
        if self._finished or exits_well:
            return Writer(b"v", self._setup).value(None)
        if isinstance(error, TooLarge) or _ran_out_of_memory(error):
            return self._out_of_memory()
        try:
            return self._raised(error, source)
        except Exception:
            # The exception's own attributes misbehave, so only its type can be told.
            name = failures.clip(type(error).__name__)
            bare = Writer(b"x", self._setup).text(name).text(failures.message_of(error))
            return bare.place(None).place(None).place(None).text(name + "\n").tag(b"-")

    def _raised(self, error: BaseException, source: Source) -> Writer:
        ending = Writer(b"x", self._setup).text(failures.clip(type(error).__name__))
        ending.text(failures.message_of(error))
        for number in failures.place_of(error, source, self._sources):
            ending.place(number)
        ending.text(format_traceback(error, self._sources))
        name = failures.undefined_name(error)
        withheld = Denial(BUILTIN, name) if name and self._allowlist.withholds(name) else None
        denial = denial_of(error) or withheld
        return ending.tag(denial.kind).text(denial.name) if denial else ending.tag(b"-")

    def _out_of_memory(self) -> Writer:
        return Writer(b"l", self._setup).tag(b"m")

    def _offer(self, names: list[str]) -> None:
        """Replaces the last run's host functions with this run's."""
        namespace = vars(self._main)
        for name, function in self._functions.items():
            if namespace.get(name) is function:
                del namespace[name]
        self._functions = {name: HostFunction(name, self._call) for name in names}
        namespace.update(self._functions)

    def _call(self, name: str, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
        if os.getpid() != self._pid:
            raise RuntimeError(f"only the snippet's own process can call {name}()")
        with self._turn, headroom():
            return self._ask_host(name, args, kwargs)

    def _ask_host(self, name: str, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
        self._checkpoint()
        try:
            call = Writer(b"c", self._setup).text(name).size(len(args))
            for argument in args:
                call.value(argument)
            call.size(len(kwargs))
            for keyword, argument in kwargs.items():
                call.text(keyword).value(argument)
        except TooLarge:
            call = self._out_of_memory()
        self._send(call)
        reply = Reader(self._inbound)
        tag = reply.tag()
        if tag == b"V":
            return reply.value()
        if tag == b"X":
            raise _builtin_exception(reply.text(), reply.text())
        self._finished = True
        raise Finish

    def _checkpoint(self) -> None:
        if self._finished:
            raise Finish

    def _send(self, message: Writer) -> None:
        rest = memoryview(message.finish())
        while rest:
            rest = rest[os.write(self._outbound, rest) :]


def _ran_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) and failures.came_from_python(error)


def _builtin_exception(name: str, message: str) -> BaseException:
    kind = vars(builtins).get(name)
    if isinstance(kind, type) and issubclass(kind, Exception):
        try:
            return kind(message)
        except TypeError:
            # Such as UnicodeDecodeError, which takes more than a message.
            pass
    return RuntimeError(message)
