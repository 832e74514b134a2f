"""The tool calls of one snippet. Each passes the agent's guards, and may wait for a person."""

from __future__ import annotations

import copy
import dataclasses
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphBubbleUp, GraphInterrupt, is_invalid_resume
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, Interrupt

from .. import Finish, Pause
from .._adapters.schemas import ToolStub, python_names
from .._threads import in_thread
from . import results
from .attachments import Attachments
from .graph import Answer, GraphTask
from .middleware import Guards
from .modes import Gate, Mode, finish
from .results import Execution
from .state import StateChanges, messages_of, pairs_of

Runtime = ToolRuntime[Any, Any]


class Toolbox:
    """The tools that code may call, by their names in Python."""

    def __init__(self, tools: list[BaseTool | Callable[..., Any]]) -> None:
        self.node = ToolNode(tools)
        by_name = self.node.tools_by_name
        if len(by_name) < len(tools):
            raise ValueError("two of the tools have the same name; rename one")
        self.tools = {
            identifier: by_name[name] for name, identifier in python_names(by_name).items()
        }
        self.stubs = {name: results.stub(name, tool) for name, tool in self.tools.items()}

    def described(self) -> dict[str, Callable[..., Any]]:
        """Functions with the tools' signatures, which are not for calling."""
        nothing: Any = None
        return {
            name: (stub.awaited if results.is_async(self.tools[name]) else stub.plain)(nothing)
            for name, stub in self.stubs.items()
        }


@dataclass
class Progress:
    """How far one call has come. It is saved while the call waits."""

    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    #: Whether the hooks after the model have passed it. They do not see it again.
    is_reviewed: bool = False
    #: What they made of it. Any other call comes from the journal, which keeps its arguments' types.
    edited: ToolCall | None = None
    #: Those of the review, and then those of the run.
    namespace: str = ""
    answers: list[Any] = field(default_factory=list)
    asked: list[Interrupt] = field(default_factory=list)


@dataclass
class Calls:
    toolbox: Toolbox
    task: GraphTask | None
    runtime: Runtime
    guards: Guards
    state: StateChanges
    mode: Mode
    #: Why a call cannot wait for a person here.
    cannot_pause: str | None
    attachments: Attachments
    waiting: dict[str, Progress] = field(default_factory=dict)
    has_run_a_tool: bool = False
    is_over: bool = False

    def __post_init__(self) -> None:
        self._one_review = Gate(1)
        self._running = Gate(self.runtime.config.get("max_concurrency") or sys.maxsize)

    def functions(self) -> dict[str, Callable[..., Any]]:
        return {name: self.function(name) for name in self.toolbox.tools}

    def function(
        self, name: str, progress: Progress | None = None, answer: Answer | None = None
    ) -> Callable[..., Any]:
        """The function for the code, or with `progress` the one that goes on with a waiting call."""
        tool = self.toolbox.tools[name]
        stub: ToolStub = self.toolbox.stubs[name]

        def call(arguments: dict[str, Any], mode: Mode) -> Any:
            return self._call(tool, arguments, progress or Progress(), answer, mode)

        def blocking(arguments: dict[str, Any]) -> Any:
            return finish(call(arguments, Mode.BLOCKING))

        async def awaited(arguments: dict[str, Any]) -> Any:
            # Under `invoke` the middleware blocks, and must not hold up the loop.
            if self.mode is Mode.BLOCKING and self.guards:
                return await in_thread(blocking, arguments)
            return await call(arguments, Mode.ASYNC)

        if results.is_async(tool):
            return stub.awaited(awaited)
        # The sandbox awaits what a plain function returns, so the code need not.
        return stub.plain(blocking if self.mode is Mode.BLOCKING else awaited)

    async def _call(
        self,
        tool: BaseTool,
        arguments: dict[str, Any],
        progress: Progress,
        answer: Answer | None,
        mode: Mode,
    ) -> Any:
        self.waiting.pop(progress.id, None)
        call = ToolCall(name=tool.name, args=arguments, id=progress.id, type="tool_call")
        executions: list[Execution] = []
        # What the code may catch. Any other exception is the middleware's, for the agent's caller.
        failures: list[Exception] = []
        try:
            if not progress.is_reviewed:
                verdict = await self._review(call, progress, answer, mode)
                if isinstance(verdict, ToolMessage):
                    message = verdict
                else:
                    progress.is_reviewed, progress.namespace, progress.answers = True, "", []
                    progress.edited, answer = None if verdict == call else verdict, None
            if progress.is_reviewed:
                passed = progress.edited or call
                message = await self._run(passed, progress, answer, executions, failures, mode)
        except GraphInterrupt as interrupt:
            if self.cannot_pause:
                raise PermissionError(
                    f"{tool.name} asks for approval, {self.cannot_pause}"
                ) from None
            progress.asked = list(interrupt.args[0])
            if self.task is not None and not self.task.can_save(vars(progress)):
                raise PermissionError(
                    f"{tool.name} asks for approval, but the checkpointer cannot save the "
                    "question. Pass only JSON data, with integers of at most 64 bits"
                ) from None
            self.waiting[progress.id] = progress
            raise Pause(progress.id) from None
        except GraphBubbleUp as signal:
            return Finish(signal)
        except Exception as error:
            is_for_code = isinstance(error, PermissionError) or any(error is it for it in failures)
            if is_for_code and not is_invalid_resume(error):
                raise
            return Finish(error)
        if isinstance(message.content, list):
            await mode.block(self.attachments.add_pictures, tool.name, message)
        return self._result(call, message, executions)

    async def _review(
        self, call: ToolCall, progress: Progress, answer: Answer | None, mode: Mode
    ) -> ToolCall | ToolMessage:
        # A hook may edit it in place.
        call = copy.deepcopy(call) if self.guards else call
        # One at a time, so that a limit counts gathered calls.
        async with self._one_review.enter(mode):
            state, tools = self.state.branch(), list(self.toolbox.tools.values())
            with self._as_own_task(progress, answer) as config:
                verdict = await self.guards.review(call, tools, state, config, mode)
            self.state.merge(state)
            return verdict

    async def _run(
        self,
        call: ToolCall,
        progress: Progress,
        answer: Answer | None,
        executions: list[Execution],
        failures: list[Exception],
        mode: Mode,
    ) -> ToolMessage:
        async def execute(request: ToolCallRequest, mode: Mode) -> ToolMessage:
            try:
                if request.tool is None or self.is_over:
                    raise ToolException(f"{request.tool_call['name']} cannot be called")
                # This also drops what the snippet passed for an injected argument.
                inject = self.toolbox.node._inject_tool_args
                whole = inject(request.tool_call, request.runtime, request.tool)
                self.has_run_a_tool = True
                message, execution = await results.execute(
                    request.tool, {**whole, "type": "tool_call"}, config, mode
                )
            except Exception as error:
                failures.append(error)
                raise
            executions.append(dataclasses.replace(execution, call=request.tool_call))
            return message

        known = {it.name: it for it in [*self.runtime.tools, *self.toolbox.tools.values()]}
        async with self._running.enter(mode):
            with self._as_own_task(progress, answer) as config:
                state = self.state.view()
                runtime = dataclasses.replace(
                    self.runtime,
                    state=state,
                    config=config,
                    tool_call_id=progress.id,
                    tools=list(known.values()),
                )
                request = ToolCallRequest(call, known.get(call["name"]), state, runtime)
                return self._message(await self.guards.around(request, execute, mode), progress.id)

    def _message(self, result: object, call_id: str) -> ToolMessage:
        """Middleware may give the message inside a `Command` that also changes the state."""
        messages: list[object] = []
        for part in result if isinstance(result, list) else [result]:
            self.state.add(part)
            messages += messages_of(dict(pairs_of(part))) if isinstance(part, Command) else [part]
        for message in messages:
            if isinstance(message, ToolMessage) and message.tool_call_id == call_id:
                return message
        raise PermissionError("the agent's middleware gave this call no result")

    def _result(self, call: ToolCall, message: ToolMessage, executions: list[Execution]) -> Any:
        ran = executions[-1].call if executions else call
        was_edited = "human reviewer" in message.text and _shown(ran) != _shown(call)
        if was_edited:
            self.attachments.note(
                f"A reviewer replaced the call {_shown(call)} with {_shown(ran)}. Do not repeat it."
            )
        if message.artifact is not None:
            is_savable = self.task is None or self.task.can_save(message.artifact)
            artifact = message.artifact if is_savable else repr(message.artifact)
            self.attachments.artifacts.append({"tool": call["name"], "artifact": artifact})
        if message.status == "error":
            raise (ToolException if executions else PermissionError)(message.text)
        return results.value_for_code(message, executions, was_edited)

    @contextmanager
    def _as_own_task(self, progress: Progress, answer: Answer | None) -> Iterator[RunnableConfig]:
        config = self.runtime.config
        if self.task is not None:
            progress.namespace = progress.namespace or self.task.new_call_namespace()
            config = self.task.call_config(progress.namespace, progress.answers, answer)
        token = var_child_runnable_config.set(config)
        try:
            yield config
        finally:
            var_child_runnable_config.reset(token)


def _shown(call: Mapping[str, Any]) -> str:
    return f"{call['name']}({call['args']})"
