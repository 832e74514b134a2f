"""Calls from code. They enter the agent's toolsets where the model's do, past every guard."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from pydantic_ai import RunContext, ToolDefinition
from pydantic_ai.exceptions import AgentRunError, ApprovalRequired, CallDeferred, UserError
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tool_manager import ToolManager
from pydantic_ai.tools import ToolDenied
from pydantic_ai.toolsets import ToolsetTool
from pydantic_core import to_jsonable_python

from .. import Finish, Pause
from .._adapters.schemas import ToolStub, python_names
from . import internals
from .extras import Extras
from .history import WaitingCall, new_call_id

#: These are for the agent's caller, and no `except` in the snippet may hide them.
FATAL = (AgentRunError, UserError)


class Function(NamedTuple):
    """A tool that code may call."""

    #: Before it is made an identifier.
    name: str
    definition: ToolDefinition
    tool: ToolsetTool[Any]


def as_functions(
    tools: list[Function], call: Callable[[Function, dict[str, Any]], Awaitable[Any]]
) -> dict[str, Callable[..., Any]]:
    """In the order of `tools`."""
    identifiers = python_names(it.name for it in tools)
    functions = {}
    for it in tools:
        definition = it.definition
        stub = ToolStub(
            identifiers[it.name],
            definition.description,
            definition.parameters_json_schema,
            definition.return_schema,
            result_type=internals.result_type(it.tool, definition),
        )
        functions[stub.name] = stub.awaited(partial(call, it))
    return functions


class Calls:
    """The tool calls of one snippet. `why_no_wait` is None if the snippet can be paused."""

    def __init__(
        self, ctx: RunContext[Any], tools: list[Function], extras: Extras, why_no_wait: str | None
    ) -> None:
        own = ctx.tool_manager
        assert own is not None and own.ctx is not None
        every = (own.tools or {}) | {it.definition.name: it.tool for it in tools}
        self.manager: ToolManager[Any] = replace(own, tools=every)
        self.manager.ctx = replace(own.ctx, tool_manager=self.manager)
        self.functions = as_functions(tools, self._call)
        self._ctx, self._extras, self._why_no_wait = ctx, extras, why_no_wait
        self._is_serial = own.get_parallel_execution_mode() == "sequential" or any(
            it.definition.sequential for it in tools
        )
        self._one_at_a_time = asyncio.Lock()
        # The code tool holds one slot of `max_tool_concurrency`, which it lends to its calls.
        self._own_slot = asyncio.Lock()

    async def _call(self, function: Function, arguments: dict[str, Any]) -> Any:
        call = ToolCallPart(function.definition.name, arguments, new_call_id())
        try:
            async with self._one_at_a_time if self._is_serial else nullcontext():
                shared_slot = self.manager.acquire_tool_call_capacity(call.tool_name)
                result = await _in_either(self._own_slot, shared_slot, partial(self._run, call))
        except (ApprovalRequired, CallDeferred) as deferral:
            raise self._wait_for(call, deferral) from None
        except FATAL as error:
            return Finish(error)
        if isinstance(result, ToolDenied):
            raise PermissionError(result.message)
        internals.adopt_output(self._ctx, call)
        return await self._extras.take(call, function.definition.capability_id, result)

    async def _run(self, call: ToolCallPart) -> Any:
        with internals.counted(self._ctx, call):
            return await self.manager.handle_call(call, wrap_validation_errors=False)

    def _wait_for(self, call: ToolCallPart, deferral: ApprovalRequired | CallDeferred) -> Exception:
        if self._why_no_wait is not None:
            return PermissionError(
                f"{call.tool_name} has to wait for the user, {self._why_no_wait}"
            )
        try:
            # The history holds JSON. What is approved and run is this form of the arguments.
            arguments = to_jsonable_python(call.args)
            # It would hold an infinity as null.
            json.dumps(arguments, allow_nan=False)
        except ValueError as error:
            return TypeError(f"{call.tool_name} has to wait, so it takes only JSON data: {error}")
        waiting = WaitingCall(
            id=call.tool_call_id,
            tool=call.tool_name,
            args=arguments,
            kind=deferral.kind if isinstance(deferral, CallDeferred) else "approval",
            metadata=to_jsonable_python(
                deferral.metadata, bytes_mode="base64", serialize_unknown=True
            ),
        )
        return Pause(waiting.model_dump())


async def _in_either(
    one: AbstractAsyncContextManager[Any],
    other: AbstractAsyncContextManager[Any],
    work: Callable[[], Awaitable[Any]],
) -> Any:
    """Does `work` in whichever slot is free first. Waiting for `other` alone could never end."""
    winner: asyncio.Task[Any] | None = None

    async def contend(slot: AbstractAsyncContextManager[Any]) -> Any:
        nonlocal winner
        async with slot:
            if winner is not None:
                return None
            winner = asyncio.current_task()
            for task in tasks:
                if task is not winner:
                    task.cancel()
            return await work()

    tasks = [asyncio.create_task(contend(slot)) for slot in (one, other)]
    await asyncio.gather(*tasks, return_exceptions=True)
    return (winner or tasks[0]).result()
