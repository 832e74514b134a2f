"""A sandbox provider for FastMCP's code mode."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import SandboxOptions
from ._adapters import (
    MAX_REPLY,
    AnyAllowlist,
    agent_sandbox,
    as_source,
    at_least,
    needs_extra,
)
from ._adapters.replies import printable, reply
from ._adapters.returns import as_function, as_written

with needs_extra("fastmcp"):
    from fastmcp.exceptions import ToolError
    from pydantic_core import to_jsonable_python

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["SnipboxProvider"]

_PURPOSE = (
    "Run Python in a sandbox, and call tools in it with `await call_tool(tool_name, params)`. "
    "Use `return` to give the result; without a result, you get what the code prints. "
    "Nothing lasts from call to call."
)


class SnipboxProvider:
    """The `sandbox_provider` of a `CodeMode`. Its runs share nothing.

    `allowlist` and `options` are those of `Sandbox`. The defaults are `script`, `process` and a
    timeout of 30 seconds. Printed text and errors are cut to `max_reply` bytes.
    """

    def __init__(
        self,
        allowlist: AnyAllowlist | None = None,
        *,
        max_reply: int = MAX_REPLY,
        **options: Unpack[SandboxOptions],
    ) -> None:
        self._max_reply = at_least(1, "max_reply", max_reply)
        self.sandbox = agent_sandbox(allowlist, options)

    def describe(self) -> str:
        """What the code may use, for `CodeMode`'s `execute_description`."""
        return f"{_PURPOSE}\n{self.sandbox.describe()}"

    async def run(
        self,
        code: str,
        *,
        inputs: Mapping[str, Any] | None = None,
        external_functions: Mapping[str, Callable[..., Any]] | None = None,
    ) -> Any:
        """The code's result as JSON data, or else the reply's text. Failure is a `ToolError`."""
        code = as_source(code)
        # Reading a long source takes a while, and the server has other clients.
        function = await asyncio.to_thread(as_function, code, inputs or ())
        functions = {name: _awaited(each) for name, each in (external_functions or {}).items()}
        outcome = await self.sandbox.run_async(function or code, inputs=inputs, functions=functions)
        if outcome.status != "ok":
            text = reply(outcome, self._max_reply).text
            cause = outcome.error.cause if outcome.error else None
            raise ToolError(as_written(text) if function else text) from cause
        if outcome.value is None:
            return reply(outcome, self._max_reply, "logs").text or None
        return to_jsonable_python(printable(outcome.value), bytes_mode="base64", fallback=repr)


def _awaited(function: Callable[..., Any]) -> Callable[..., Any]:
    """Code mode awaits every external function."""

    async def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return await result if inspect.isawaitable(result) else result

    return call
