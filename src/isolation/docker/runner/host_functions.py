"""The snippet's side of host functions: their names among its variables, and their calls."""

from __future__ import annotations

import builtins
import sys

from .recursion import headroom
from .stdlib import suppress
from .unseen import Call, forget, note_failed_call
from .wire import TooLarge, Writer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from .channel import Channel, Reply
    from .settings import Setup

    Arguments = tuple[object, ...]
    Keywords = dict[str, object]

UNBOUND = object()

# As in the embedded interpreter, further calls wait until one of these ends.
MAX_AWAITED_CALLS = 64


class Finish(SystemExit):
    """Unwinds a snippet whose run a host function has ended. asyncio lets `SystemExit` through."""


class HostFunction:
    def __init__(self, name: str, call: Callable[..., object]) -> None:
        self.__name__ = name
        self._call = call

    def __call__(self, /, *args: object, **kwargs: object) -> object:
        return self._call(self.__name__, args, kwargs)

    def __repr__(self) -> str:
        return f"<host function {self.__name__}>"


class PendingCalls:
    """An event loop's pending calls. The loop reads the channel for as long as it has any."""

    def __init__(self, semaphore: Any) -> None:
        self.semaphore = semaphore
        self.count = 0


class HostFunctions:
    def __init__(self, setup: Setup, channel: Channel) -> None:
        self._setup = setup
        self._channel = channel
        self._pending: dict[object, PendingCalls] = {}
        # The last run's own functions, each with the variable that it hid.
        self._shadowed: list[tuple[HostFunction, object]] = []
        self.has_finished_run = False

    def define(
        self, variables: dict[str, object], names: list[str], own: list[str], awaitable: list[str]
    ) -> None:
        """Takes the last run's own functions away, and defines this run's.

        The variables are not kept, so that Python can free them when it ends."""
        self.has_finished_run = False
        forget()
        while self._shadowed:
            function, hidden = self._shadowed.pop()
            if variables.get(function.__name__, function) is function:
                variables[function.__name__] = hidden
                if hidden is UNBOUND:
                    del variables[function.__name__]
        for name in names:
            function = HostFunction(name, self._coroutine if name in awaitable else self._call)
            if name in own:
                self._shadowed.append((function, variables.get(name, UNBOUND)))
            if name in own or name not in variables:
                variables[name] = function

    def checkpoint(self) -> None:
        if self.has_finished_run:
            raise Finish

    def finish(self) -> NoReturn:
        self.has_finished_run = True
        raise Finish

    def _call(self, name: str, args: Arguments, kwargs: Keywords) -> object:
        with headroom:
            return self._result(self._channel.ask(*self._question(name, args, kwargs)))

    def _coroutine(self, name: str, args: Arguments, kwargs: Keywords) -> object:
        coroutine: Any = self._await_call(Call(name), args, kwargs)
        coroutine.__name__ = coroutine.__qualname__ = name
        return coroutine

    async def _await_call(self, call: Call, args: Arguments, kwargs: Keywords) -> object:
        name, call.is_started = call.name, True
        asyncio: Any = sys.modules.get("asyncio")
        loop = asyncio and asyncio._get_running_loop()
        if not loop:
            call.end()
            return self._call(name, args, kwargs)
        if loop not in self._pending:
            self._pending[loop] = PendingCalls(asyncio.Semaphore(MAX_AWAITED_CALLS))
            loop.add_reader(self._channel.inbound, self._channel.read_if_ready)
        pending = self._pending[loop]
        pending.count += 1
        try:
            async with pending.semaphore:
                return await self._await_reply(loop, name, args, kwargs)
        finally:
            call.end()
            pending.count -= 1
            if not pending.count:
                del self._pending[loop]
                loop.remove_reader(self._channel.inbound)

    async def _await_reply(self, loop: Any, name: str, args: Arguments, kwargs: Keywords) -> object:
        arrival = loop.create_future()

        def wake() -> None:
            # The loop may have been closed.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(lambda: arrival.done() or arrival.set_result(None))

        with headroom:
            number, call = self._question(name, args, kwargs)
        try:
            self._channel.post(number, call, wake)
            await arrival
            with headroom:
                return self._result(self._channel.reply_to(number))
        finally:
            self._channel.close(number)

    def _question(self, name: str, args: Arguments, kwargs: Keywords) -> tuple[int, Writer]:
        if not self._channel.is_ours():
            raise RuntimeError(f"only the snippet's own process can call {name}()")
        self.checkpoint()
        number, call = self._channel.new_question()
        call.simplifies = True
        try:
            call.tag(b"c").text(name).size(len(args))
            for argument in args:
                call.value(argument)
            call.size(len(kwargs))
            for keyword, argument in kwargs.items():
                call.text(keyword).value(argument)
        except TooLarge:
            call = Writer.out_of_memory(self._setup)
        return number, call

    def _result(self, reply: Reply) -> object:
        tag, fields = reply
        if tag == b"V":
            return fields.value()
        if tag == b"X":
            note_failed_call()
            raise _builtin_exception(fields.text(), fields.text())
        self.finish()


def _builtin_exception(name: str, message: str) -> BaseException:
    kind = vars(builtins).get(name)
    if isinstance(kind, type) and issubclass(kind, Exception):
        try:
            return kind(message)
        except TypeError:
            # Such as UnicodeDecodeError, which takes more than a message.
            pass
    return RuntimeError(message)
