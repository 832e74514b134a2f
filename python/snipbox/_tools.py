"""The caller's functions: what a snippet is told of them, and what comes of calling one."""

from __future__ import annotations

import builtins
import functools
import inspect
import sys
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from ._annotations import return_type, signature_of
from ._data import ErrorInfo, Opaque
from ._options import Functions, OnOutput
from ._result_types import ResultTypes, Verbatim

#: `("return", value)`, `("raise", (class name, message))`, `("finish", None)` or `("pause", note)`.
Answer: TypeAlias = tuple[str, Any]
Pending: TypeAlias = Coroutine[Any, Any, Answer]

# A snippet can make a tool fail without end, and each exception holds its frames.
_REMEMBERED_EXCEPTIONS = 64
# The frames hold the call's arguments. Of calls with more bytes than this, only the last is kept.
_LARGE_ARGUMENTS = 1 << 16
# Of a message, when a snippet's exception is matched to a tool's. The sandbox may cut a long one.
_COMPARED_LENGTH = 200
# Exception classes that need more than a message, or are too general to be worth passing on.
_UNUSABLE_CLASSES = {
    "Exception",
    "ExceptionGroup",
    "BaseExceptionGroup",
    "BaseException",
    "object",
} | {f"Unicode{verb}Error" for verb in ("Decode", "Encode", "Translate")}
_ABOUT_RESULTS = (
    "Their results have these fields. Read one as x.name or x['name'], and that of a TypedDict "
    "only as x['name']. The classes themselves are not defined."
)


@dataclass(frozen=True)
class Finish:
    """Returned by a tool, it ends the run with this value. The snippet cannot catch that."""

    value: Any = None


class Pause(Exception):
    """Raised by a tool, it pauses the run at this call. `note` is plain data to save with it."""

    __module__ = "snipbox"

    def __init__(self, note: Any = None) -> None:
        super().__init__(note)
        self.note = note


class Tool(NamedTuple):
    function: Callable[..., Any]
    is_async: bool


Tools: TypeAlias = dict[str, Tool]


def collect(functions: Functions | None) -> Tools:
    if isinstance(functions, Mapping):
        named = list(functions.items())
    elif isinstance(functions, str) or callable(functions):
        raise TypeError(f"functions must be a list or a dict of functions, not {functions!r}")
    else:
        named = [(_own_name(function), function) for function in functions or ()]
    tools: Tools = {}
    for name, function in named:
        if not isinstance(name, str) or not callable(function):
            raise TypeError(f"functions must map names to functions, not {name!r} to {function!r}")
        if name in tools:
            raise ValueError(f"two functions are called {name}; give a dict, with a name for each")
        tools[name] = Tool(function, _is_async(function))
    return tools


def declare(tools: Tools) -> list[tuple[str, bool]]:
    return [(name, tool.is_async) for name, tool in tools.items()]


def _own_name(function: object) -> str:
    if not callable(function):
        raise TypeError(f"{function!r} is no function; only `start` takes names, to pause at")
    name: str = getattr(function, "__name__", "")
    if not name.isidentifier():
        raise ValueError(f"{function!r} has no name; give functions as a dict: {{'name': ...}}")
    return name


def _without_partials(function: Callable[..., Any]) -> Callable[..., Any]:
    return _without_partials(function.func) if type(function) is functools.partial else function


def _is_async(function: Callable[..., Any]) -> bool:
    inner = _without_partials(function)
    return inspect.iscoroutinefunction(inner) or inspect.iscoroutinefunction(type(inner).__call__)


def check_on_output(on_output: OnOutput | None, *, can_await: bool = False) -> None:
    if on_output is None:
        return
    if not callable(on_output):
        raise TypeError(f"on_output must be a function of a stream and text, not {on_output!r}")
    if not can_await and _is_async(on_output):
        raise TypeError("on_output is async, and only run_async can await it")


def _signature(function: Callable[..., Any]) -> inspect.Signature | None:
    def shown(annotation: object) -> object:
        return Verbatim(annotation) if isinstance(annotation, str) else annotation

    try:
        signature = signature_of(function)
    except (TypeError, ValueError):
        return None
    return signature.replace(
        parameters=[
            it.replace(annotation=shown(it.annotation)) for it in signature.parameters.values()
        ],
        return_annotation=shown(signature.return_annotation),
    )


def stubs(tools: Tools) -> list[str]:
    """The functions, and then the fields of their results."""
    types = ResultTypes()
    parts = [_stub(name, tool, types) for name, tool in tools.items()]
    if definitions := types.definitions():
        parts += [_ABOUT_RESULTS, *definitions]
    return parts


def _stub(name: str, tool: Tool, types: ResultTypes) -> str:
    """The function as Python without its body, which is how models know to read one."""
    signature = _signature(tool.function)
    if signature and (result := return_type(tool.function)) is not signature.empty:
        signature = signature.replace(return_annotation=Verbatim(types.text(result)))
    head = f"{'async ' * tool.is_async}def {name}{signature or '(*args, **kwargs)'}:"
    doc = inspect.getdoc(_without_partials(tool.function))
    if not doc:
        return f"{head} ..."
    quoted = '"""{}{}"""'.format(doc.replace('"""', "'''"), "\n" * ("\n" in doc or doc[-1] == '"'))
    return "\n".join([head, *(f"    {line}".rstrip() for line in quoted.split("\n"))])


def as_raised(error: BaseException) -> tuple[type[Exception], str]:
    """The nearest builtin class, and a message that names the real one if that is another."""
    own = type(error)
    usable = (it for it in own.__mro__ if it.__name__ not in _UNUSABLE_CLASSES)
    fit = (it for it in usable if issubclass(it, Exception))
    kind = next((it for it in fit if getattr(builtins, it.__name__, None) is it), RuntimeError)
    # A `KeyError` would quote its text a second time.
    is_key = kind is KeyError and len(error.args) == 1
    try:
        text = str(error.args[0] if is_key else error).encode(errors="backslashreplace").decode()
    except Exception:
        # It may hold an argument of the snippet's, such as an int that is too long to print.
        text = "<a message that cannot be printed>"
    return kind, text if own is kind else f"{own.__name__}: {text}".removesuffix(": ")


def _are_large(arguments: object) -> bool:
    room, pending = _LARGE_ARGUMENTS, [arguments]
    while pending:
        value = pending.pop()
        room -= sys.getsizeof(value)
        if room < 0:
            return True
        if isinstance(value, dict):
            pending += [*value, *value.values()]
        elif isinstance(value, list | tuple | set | frozenset):
            pending += value
        elif isinstance(value, Opaque):
            pending += [value.type_name, value.repr]
    return False


class Calls:
    """The calls of one run. No exception of a tool's gets past it."""

    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        #: What answers the next call, in place of the tool of its name.
        self.next_tool: Tool | None = None
        #: The value of each tool that returned `Finish`.
        self.finished: dict[str, object] = {}
        #: Such as `KeyboardInterrupt`. It ends the run, and is then raised to its caller.
        self.interruption: BaseException | None = None
        self._raised: dict[tuple[str, str], Exception] = {}
        self._last_large: tuple[str, str] | None = None

    def begin(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Answer | Pending:
        """Calls a plain tool now. For one that needs an event loop, gives a coroutine to run."""
        tool = self._take_tool(name)
        if tool is not None and tool.is_async:
            return self._call_async(name, tool, args, kwargs)
        step = self._call(name, tool, args, kwargs)
        return step if isinstance(step, tuple) else self._await(name, step, (args, kwargs))

    async def call_async(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Answer:
        return await self._call_async(name, self._take_tool(name), args, kwargs)

    def _take_tool(self, name: str) -> Tool | None:
        tool, self.next_tool = self.next_tool, None
        return tool or self.tools.get(name)

    async def _call_async(
        self, name: str, tool: Tool | None, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Answer:
        from ._threads import in_thread

        if tool is not None and not tool.is_async:
            step = await in_thread(self._call, name, tool, args, kwargs)
        else:
            step = self._call(name, tool, args, kwargs)
        return step if isinstance(step, tuple) else await self._await(name, step, (args, kwargs))

    def cause_of(self, error: ErrorInfo) -> Exception | None:
        return self._raised.get((error.type, error.message[:_COMPARED_LENGTH]))

    def remember(self, error: Exception, arguments: object = ()) -> Answer:
        kind, text = as_raised(error)
        key = (kind.__name__, str(kind(text))[:_COMPARED_LENGTH])
        if _are_large(arguments):
            self._raised.pop(self._last_large or key, None)
            self._last_large = key
        self._raised.pop(key, None)
        self._raised[key] = error
        for old in list(self._raised)[:-_REMEMBERED_EXCEPTIONS]:
            self._raised.pop(old, None)
        return "raise", (kind.__name__, text)

    def _call(
        self, name: str, tool: Tool | None, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Answer | Awaitable[object]:
        if tool is None:
            return "raise", ("RuntimeError", f"this sandbox has no function {name}()")
        try:
            result = tool.function(*args, **kwargs)
        except TypeError as error:
            return self.remember(_argument_error(name, tool, args, kwargs) or error, (args, kwargs))
        except BaseException as error:
            return self._failed(error, (args, kwargs))
        return result if hasattr(type(result), "__await__") else self._returned(name, result)

    async def _await(self, name: str, awaitable: Awaitable[object], arguments: object) -> Answer:
        import asyncio

        try:
            return self._returned(name, await awaitable)
        except (asyncio.CancelledError, GeneratorExit):
            raise
        except BaseException as error:
            return self._failed(error, arguments)

    def _returned(self, name: str, result: object) -> Answer:
        if isinstance(result, Finish):
            self.finished.setdefault(name, result.value)
            return "finish", None
        return "return", result

    def _failed(self, error: BaseException, arguments: object) -> Answer:
        if isinstance(error, Pause):
            return "pause", error.note
        if isinstance(error, Exception):
            return self.remember(error, arguments)
        self.interruption = error
        return "finish", None


def _argument_error(
    name: str, tool: Tool, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> TypeError | None:
    """If the arguments do not fit, an error that shows the signature, so a model can mend them."""
    signature = _signature(tool.function)
    try:
        if signature is not None:
            signature.bind(*args, **kwargs)
    except TypeError as error:
        return TypeError(f"{name}{signature}: {error}")
    return None
