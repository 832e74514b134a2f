"""The snippet's side of host functions: their names among its variables, and their calls."""

from __future__ import annotations

import builtins
import os

from .depth import headroom
from .wire import TooLarge, Writer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .line import Line
    from .settings import Setup

UNBOUND = object()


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


class HostFunctions:
    def __init__(self, setup: Setup, line: Line, variables: dict[str, object]) -> None:
        self._setup = setup
        self._line = line
        self._variables = variables
        self._pid = os.getpid()
        # The last run's own functions, each with the variable that it hid.
        self._hiding: list[tuple[HostFunction, object]] = []
        self.has_finished_run = False

    def offer(self, names: list[str], own: list[str]) -> None:
        """Takes the last run's own functions away, and defines this run's."""
        self.has_finished_run = False
        variables = self._variables
        while self._hiding:
            function, hidden = self._hiding.pop()
            if variables.get(function.__name__, function) is function:
                variables[function.__name__] = hidden
                if hidden is UNBOUND:
                    del variables[function.__name__]
        for name in names:
            function = HostFunction(name, self._call)
            if name in own:
                self._hiding.append((function, variables.get(name, UNBOUND)))
            if name in own or name not in variables:
                variables[name] = function

    def checkpoint(self) -> None:
        if self.has_finished_run:
            raise Finish

    def _call(self, name: str, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
        if os.getpid() != self._pid:
            raise RuntimeError(f"only the snippet's own process can call {name}()")
        with headroom:
            return self._ask(name, args, kwargs)

    def _ask(self, name: str, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
        self.checkpoint()
        number, call = self._line.new_question()
        try:
            call.tag(b"c").text(name).size(len(args))
            for argument in args:
                call.value(argument)
            call.size(len(kwargs))
            for keyword, argument in kwargs.items():
                call.text(keyword).value(argument)
        except TooLarge:
            call = Writer.out_of_memory(self._setup)
        tag, reply = self._line.ask(number, call)
        if tag == b"V":
            return reply.value()
        if tag == b"X":
            raise _builtin_exception(reply.text(), reply.text())
        self.has_finished_run = True
        raise Finish


def _builtin_exception(name: str, message: str) -> BaseException:
    kind = vars(builtins).get(name)
    if isinstance(kind, type) and issubclass(kind, Exception):
        try:
            return kind(message)
        except TypeError:
            # Such as UnicodeDecodeError, which takes more than a message.
            pass
    return RuntimeError(message)
