"""Calls a tool, and finds what the code gets of its result."""

from __future__ import annotations

import asyncio
import copy
import functools
import inspect
import json
import typing
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function

from .. import _background
from .._adapters.schemas import ToolStub
from .._annotations import return_type
from .modes import Mode


@dataclass
class Execution:
    """One run of a tool, before middleware has seen its message."""

    call: ToolCall
    content: Any
    #: What the tool returned, of which `content` is the text.
    value: Any


def is_async(tool: BaseTool) -> bool:
    return getattr(tool, "coroutine", None) is not None and getattr(tool, "func", None) is None


async def execute(
    tool: BaseTool, call: ToolCall, config: RunnableConfig, mode: Mode
) -> tuple[ToolMessage, Execution]:
    """Only a whole call gives a tool's status and artifact, but it makes text of the result."""
    returned: list[Any] = []
    tapped = _tapped(tool, returned)
    if mode is Mode.ASYNC:
        message = await tapped.ainvoke(call, config)
    elif is_async(tool):
        message = _in_background(tapped, call, config)
    else:
        try:
            message = tapped.invoke(call, config)
        except NotImplementedError:
            # `_run` is abstract, so this is how a class says that it has only `_arun`.
            if type(tool)._arun is BaseTool._arun or hasattr(tool, "coroutine"):
                raise
            message = _in_background(tapped, call, config)
    if not isinstance(message, ToolMessage):
        raise TypeError(f"{tool.name} returns a Command, so it cannot be called from code")
    value = message.content
    if returned and message.status != "error":
        value = returned[-1][0] if tool.response_format == "content_and_artifact" else returned[-1]
        value = message.content if isinstance(value, ToolMessage) else value
    return message, Execution(call, copy.deepcopy(message.content), value)


def value_for_code(message: ToolMessage, executions: list[Execution], was_edited: bool) -> Any:
    """The tool's own result, unless middleware changed its text, as one that redacts does."""
    content = message.content
    for each in reversed(executions):
        # A reviewer's edit puts a notice in front.
        is_same = content == each.content or was_edited and _ends_with(content, each.content)
        if is_same:
            return each.value
    if isinstance(content, str) and executions and not isinstance(executions[-1].value, str):
        try:
            return json.loads(content)
        except ValueError:
            pass
    return content


def _ends_with(whole: Any, end: Any) -> bool:
    return type(whole) is type(end) and whole[len(whole) - len(end) :] == end


def _in_background(tool: BaseTool, call: ToolCall, config: RunnableConfig) -> Any:
    return asyncio.run_coroutine_threadsafe(
        tool.ainvoke(call, config), _background._loop()
    ).result()


def _tapped(tool: BaseTool, returned: list[Any]) -> BaseTool:
    @functools.wraps(tool._run)
    def run(*args: Any, **kwargs: Any) -> Any:
        returned.append(tool._run(*args, **kwargs))
        return returned[-1]

    @functools.wraps(tool._arun)
    async def arun(*args: Any, **kwargs: Any) -> Any:
        returned.append(await tool._arun(*args, **kwargs))
        return returned[-1]

    tapped = tool.model_copy()
    vars(tapped).update(_run=run, _arun=arun)
    return tapped


def stub(name: str, tool: BaseTool) -> ToolStub:
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    returned = return_type(function)
    if tool.response_format == "content_and_artifact":
        returned = next(iter(typing.get_args(returned)), inspect.Signature.empty)
    parameters = convert_to_openai_function(tool)["parameters"]
    return ToolStub(name, tool.description, parameters, result_type=returned)
