"""A sandbox provider for FastMCP's code mode."""

from __future__ import annotations

import asyncio
import base64
import functools
import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Literal

from . import Outcome, SandboxOptions
from ._adapters import (
    MAX_REPLY,
    AnyAllowlist,
    agent_sandbox,
    as_source,
    close_session,
    needs_extra,
    new_session,
    reply_size,
)
from ._adapters.replies import Reply, printable, reply
from ._adapters.returns import as_function, as_written
from ._adapters.tool_files import ToolFiles
from ._options import Size

with needs_extra("fastmcp"):
    from fastmcp import FastMCP
    from fastmcp.exceptions import ToolError
    from fastmcp.server.dependencies import get_context
    from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
    from fastmcp.tools import ToolResult
    from mcp_types import (
        BlobResourceContents,
        ContentBlock,
        EmbeddedResource,
        ImageContent,
        TextContent,
    )
    from pydantic_core import to_json, to_jsonable_python

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["SnipboxProvider"]

_PURPOSE = (
    "Run Python in a sandbox, and call tools in it with `await call_tool(tool_name, params)`. "
    "Use `return` to give the result. You also get what the code prints. "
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
        max_reply: Size = MAX_REPLY,
        pictures: bool = True,
        **options: Unpack[SandboxOptions],
    ) -> None:
        self._max_reply, self._pictures = reply_size(max_reply), pictures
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
        """The code's result as JSON data, or else the reply's text. Failure is a `ToolError`.

        In a server, a reply of several parts is a `ToolResult`, whose first part is that.
        """
        code, server, blocks = as_source(code), _server(), _ToolBlocks(self._pictures)
        if server is not None and _COLLECTOR not in server.middleware:
            # First in the list, it gets each result as the server's own middleware has left it.
            server.middleware.insert(0, _COLLECTOR)
        # Reading a long source takes a while, and the server has other clients.
        function = await asyncio.to_thread(as_function, code, inputs or ())
        functions = {
            name: _awaited(each, blocks if server and name == "call_tool" else None)
            for name, each in (external_functions or {}).items()
        }
        outcome, (text, pictures) = await self._run(function or code, inputs, functions)
        shown = pictures if self._pictures and server else []
        media = [*(_image(*each) for each in shown), *blocks.for_model()]
        if outcome.status != "ok":
            text = as_written(text) if function else text
            if media:
                return ToolResult([_text(text), *media], is_error=True)
            raise ToolError(text) from (outcome.error.cause if outcome.error else None)
        value = _as_result(printable(outcome.value))
        texts = [] if value is None else [value]
        texts += [text] if text else []
        if not media and (len(texts) < 2 or server is None):
            return texts[0] if texts else None
        structured = value if isinstance(value, dict) else None
        return ToolResult([*map(_text, texts), *media], structured)

    async def _run(
        self, code: str, inputs: Mapping[str, Any] | None, functions: dict[str, Callable[..., Any]]
    ) -> tuple[Outcome, Reply]:
        # In Docker, a sandbox's own runs share one folder.
        session = None
        if self.sandbox.isolation == "docker":
            session = await asyncio.to_thread(new_session, self.sandbox)
        try:
            runner = session or self.sandbox
            outcome = await runner.run_async(code, inputs=inputs, functions=functions)
            parts: Literal["logs", "all"] = "logs" if outcome.status == "ok" else "all"
            return outcome, await asyncio.to_thread(reply, outcome, self._max_reply, parts)
        finally:
            if session is not None:
                await asyncio.to_thread(close_session, session)


def _server() -> FastMCP[Any] | None:
    try:
        return get_context().fastmcp
    except RuntimeError:
        return None


def _as_result(value: object) -> Any:
    """The code's calls have happened, so a value that JSON cannot hold must not fail the reply."""
    try:
        data = to_jsonable_python(value, bytes_mode="base64", fallback=repr)
        json.dumps(data, allow_nan=False)
    except (TypeError, ValueError):
        return repr(value)
    return data


def _text(value: object) -> TextContent:
    return TextContent(
        type="text", text=value if isinstance(value, str) else to_json(value).decode()
    )


def _image(mime_type: str, data: bytes) -> ImageContent:
    return ImageContent(type="image", data=base64.b64encode(data).decode(), mime_type=mime_type)


class _ToolBlocks:
    """The images, sounds and resources in the results of one run's tools."""

    def __init__(self, pictures: bool) -> None:
        self._files = ToolFiles(pictures)
        self._blocks: list[ContentBlock] = []

    def take(self, tool: str, block: ContentBlock) -> ContentBlock:
        """Keeps `block` for the model, and gives what the code gets in its place."""
        if isinstance(block, TextContent):
            return block
        if isinstance(block, ImageContent):
            mime_type, size = self._admit_picture(tool, block.data)
            if mime_type:
                self._blocks.append(block.model_copy(update={"mime_type": mime_type}))
            return _text(f"[a picture of {size} bytes]")
        file = block.resource if isinstance(block, EmbeddedResource) else None
        if isinstance(file, BlobResourceContents) and (file.mime_type or "").startswith("image/"):
            # Clients give the model such a resource as a picture.
            if mime_type := self._admit_picture(tool, file.blob)[0]:
                file = file.model_copy(update={"mime_type": mime_type})
                self._blocks.append(block.model_copy(update={"resource": file}))
        elif self._files.admit(tool, block.model_dump_json().encode()):
            self._blocks.append(block)
        return block

    def _admit_picture(self, tool: str, encoded: str) -> tuple[str | None, int]:
        """Its MIME type if it is to be sent, and its size."""
        data = b""
        with suppress(ValueError):
            data = base64.b64decode(encoded)
        return self._files.admit_picture(tool, data), len(data)

    def for_model(self) -> list[ContentBlock]:
        return [*self._blocks, *map(_text, self._files.notes())]


_blocks: ContextVar[_ToolBlocks | None] = ContextVar("snipbox_blocks", default=None)


class _Collector(Middleware):
    """Code mode drops a tool's images, or makes text of their Base64. This takes them before."""

    async def on_call_tool(
        self, context: MiddlewareContext[Any], call_next: CallNext[Any, ToolResult]
    ) -> ToolResult:
        if (blocks := _blocks.get()) is None:
            return await call_next(context)
        # What a tool gets from the tools that it calls is not the code's to see.
        token = _blocks.set(None)
        try:
            result = await call_next(context)
        finally:
            _blocks.reset(token)
        if all(isinstance(block, TextContent) for block in result.content):
            return result
        take = functools.partial(blocks.take, context.message.name)
        content = await asyncio.to_thread(list, map(take, result.content))
        return result.model_copy(update={"content": content})


_COLLECTOR = _Collector()


def _awaited(function: Callable[..., Any], blocks: _ToolBlocks | None) -> Callable[..., Any]:
    """Code mode awaits every external function. With `blocks`, it is the server's `call_tool`."""

    async def call(*args: Any, **kwargs: Any) -> Any:
        if blocks is not None:
            args, kwargs = _as_sent(args), _as_sent(kwargs)
        # Each call is a task, with a context of its own.
        _blocks.set(blocks)
        result = function(*args, **kwargs)
        return await result if inspect.isawaitable(result) else result

    return call


def _as_sent(value: Any) -> Any:
    """`value` as a client would have to send it.

    Middleware that refuses the text "secret" would let b"secret" by, which validation then decodes.
    """
    if isinstance(value, dict):
        return {_as_sent(key): _as_sent(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_as_sent(item) for item in value]
    try:
        return to_jsonable_python(value)
    except ValueError:
        # Such as bytes that are no UTF-8, which no validation takes for text.
        return value
