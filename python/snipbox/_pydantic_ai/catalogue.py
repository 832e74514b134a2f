"""Which of a step's tools the code may call, and which of them the model sees only there."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pydantic_ai import RunContext, ToolDefinition
from pydantic_ai.toolsets import ToolsetTool

from .. import Sandbox
from . import internals
from .calls import Function, as_functions

#: In the metadata of a code tool.
IS_CODE = "snipbox_code"


def callable_tools(
    ctx: RunContext[Any],
    definitions: Iterable[ToolDefinition],
    tools: dict[str, ToolsetTool[Any]],
    mark: str | None,
) -> list[Function]:
    """With a `mark`, only the tools whose metadata has their name in the code under that key."""
    functions = []
    for it in definitions:
        metadata = it.metadata or {}
        is_special = it.kind == "output" or it.tool_kind or it.unless_native or IS_CODE in metadata
        is_allowed = it.description_authority == "operator" and ctx.is_tool_available(it)
        name = it.name if mark is None else metadata.get(mark)
        if name and it.name in tools and is_allowed and not is_special:
            functions.append(Function(name, it, tools[it.name]))
    return functions


def is_only_for_code(function: Function, code: ToolDefinition) -> bool:
    """Otherwise the model is offered the tool itself too."""
    it = function.definition
    # Describing a tool that was loaded on its own would change the prompt that deferring keeps.
    came_later = it.with_native or it.defer_loading and not code.defer_loading
    return it.kind == "function" and not came_later and not internals.is_gate(function.tool)


def described(
    sandbox: Sandbox, code: ToolDefinition, tools: list[Function], can_wait: bool
) -> ToolDefinition:
    """The code tool's definition, with its functions. In Docker, this runs a snippet."""

    async def never(function: Function, arguments: dict[str, Any]) -> None:
        raise AssertionError("only described")

    functions = {
        name: function
        for it, (name, function) in zip(tools, as_functions(tools, never).items(), strict=True)
        if is_only_for_code(it, code)
        or (can_wait and it.definition.defer and not it.definition.defer_loading)
    }
    # What a tool keeps from the user's screen can be printed by the code.
    hidden = {code.ui_visibility, *(it.definition.ui_visibility for it in tools)}
    return replace(
        code,
        description=f"{code.description}\n{sandbox.describe(functions=functions)}",
        ui_visibility=next(
            (it for it in ("private", "redacted") if it in hidden), code.ui_visibility
        ),
    )
