"""Finds the middleware of the running agent, and puts a call from code through it."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from langchain.agents import factory
from langchain.agents import middleware as built_in
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.graph.message import add_messages
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from .graph import GraphTask, closure, unknown_version
from .modes import Mode, finish
from .state import StateChanges, messages_of, pairs_of

AnyMiddleware = AgentMiddleware[Any, Any, Any]
Ignored = Sequence[AnyMiddleware | type[AnyMiddleware]]

# Their hooks around the model guard no tool, and would count or pay for a call that is not made.
_ABOUT_THE_MODEL = (
    built_in.ContextEditingMiddleware,
    built_in.ModelCallLimitMiddleware,
    built_in.ModelFallbackMiddleware,
    built_in.ModelRefusalMiddleware,
    built_in.ModelRetryMiddleware,
    built_in.ModelRouterMiddleware,
    built_in.PIIMiddleware,
    built_in.ProviderToolSearchMiddleware,
)
# They choose among the agent's own tools, and one of them asks a model to.
_CHOOSERS = (built_in.LLMToolSelectorMiddleware, built_in.ToolSearchMiddleware)
_ADVICE = "If it is not meant for calls from code, name it in SnipboxTool's ignore_middleware."


class Stop(Exception):
    """Middleware ended the agent's turn at a call. The message is for the model."""


class _Hook(NamedTuple):
    middleware: object
    function: Any

    @property
    def name(self) -> str:
        return str(getattr(self.middleware, "name", "A hook of the agent"))


class Guards:
    """The hooks that a model's own call would pass, for the calls of one snippet."""

    def __init__(
        self, task: GraphTask | None, node: ToolNode | None, mode: Mode, ignored: Ignored
    ) -> None:
        self._task, self._ignored = task, ignored
        self._agent: dict[str, Any] = {}
        self._chosen: set[str] | None = None
        try:
            self._around_tool = self._kept(_tool_hooks(node, mode))
            self._after_model = self._kept(_after_model_hooks(task), _ABOUT_THE_MODEL)
            around_model = self._kept(self._model_hooks(mode), _ABOUT_THE_MODEL)
        except (AttributeError, KeyError) as error:
            raise unknown_version("the agent's middleware") from error
        self._choosers = [it for it in around_model if isinstance(it.middleware, _CHOOSERS)]
        self._around_model = [it for it in around_model if it not in self._choosers]
        # A `ToolNode` with only a plain wrapper uses it under `ainvoke` too.
        self.tool_mode = Mode.BLOCKING if node and _has_only_plain_wrapper(node) else mode

    def __bool__(self) -> bool:
        return bool(self._around_tool or self._after_model or self._around_model or self._choosers)

    async def review(
        self,
        call: ToolCall,
        tools: Sequence[BaseTool],
        state: StateChanges,
        config: RunnableConfig,
        mode: Mode,
    ) -> ToolCall | ToolMessage:
        """Shows the hooks `call` as the model's last message. Gives the call to make, or its reply."""
        if not (self._after_model or self._around_model or self._choosers):
            return call
        messages = messages_of(state.view())
        # It stands in for the message that asked for the code.
        asking = [at for at, each in enumerate(messages) if isinstance(each, AIMessage)]
        earlier = messages[: asking[-1]] if asking else messages
        await self._require_chosen(call, state.view(earlier), mode)
        replies: list[Any] = [AIMessage("", tool_calls=[call], id=call["id"])]
        if self._around_model:
            replies = await self._pass_model_hooks(replies, tools, earlier, state, mode)
        history: Any = [*earlier, *replies]
        for hook in self._after_model:
            if not isinstance(verdict := _verdict(call, history), dict):
                return verdict
            node = hook.function
            update = await mode.call(node.invoke, node.ainvoke, state.view(history), config)
            state.add(update)
            changed = dict(pairs_of(update))
            if "messages" in changed:
                history = add_messages(history, changed["messages"])
            if changed.get("jump_to") == "tools":
                break
            if changed.get("jump_to") or isinstance(update, Command) and update.goto:
                said = "" if history[-1].id == call["id"] else history[-1].text
                raise Stop(
                    f"{hook.name} stopped the code before {call['name']} ran. {said}".strip()
                )
        return _verdict(call, history)

    async def around(
        self,
        request: ToolCallRequest,
        execute: Callable[[ToolCallRequest, Mode], Awaitable[Any]],
        mode: Mode,
    ) -> Any:
        """`execute`, inside every `wrap_tool_call`."""
        if not self._around_tool:
            return await execute(request, mode)
        handler: Callable[[ToolCallRequest], Any] = _handler(execute, self.tool_mode)
        for hook in reversed(self._around_tool):
            handler = partial(_call_hook, hook.function, handler)
        if self.tool_mode is Mode.ASYNC:
            return await handler(request)
        return await mode.block(handler, request)

    async def _require_chosen(self, call: ToolCall, state: Any, mode: Mode) -> None:
        if not self._choosers or call["name"] not in _names(self._agent["default_tools"]):
            return
        if self._chosen is None:
            tools = self._agent["default_tools"]
            offered, _ = await self._ask(self._choosers, tools, state, [AIMessage("")], mode)
            self._chosen = offered or set()
        if call["name"] not in self._chosen:
            raise _hidden(call, self._choosers)

    async def _pass_model_hooks(
        self,
        replies: list[Any],
        tools: Sequence[BaseTool],
        earlier: list[AnyMessage],
        state: StateChanges,
        mode: Mode,
    ) -> list[Any]:
        call, listed = replies[0].tool_calls[0], self._agent["default_tools"]
        names = _names(listed)
        everything = [*listed, *(tool for tool in tools if tool.name not in names)]
        offered, result = await self._ask(
            self._around_model, everything, state.view(earlier), replies, mode
        )
        if offered is None or call["name"] not in offered:
            raise _hidden(call, self._around_model)
        for command in result.commands:
            state.add(command)
        return list(result.model_response.result)

    async def _ask(
        self, hooks: list[_Hook], tools: list[Any], state: Any, replies: list[Any], mode: Mode
    ) -> tuple[set[str] | None, Any]:
        """Runs `wrap_model_call` around a model that gives `replies`. Says what it was offered."""
        assert self._task is not None
        offered = None

        async def model(request: ModelRequest[Any], _: Mode) -> ModelResponse[Any]:
            nonlocal offered
            offered = _names(request.tools)
            return ModelResponse(result=replies)

        request = ModelRequest(
            model=self._agent["model"],
            tools=tools,
            system_message=self._agent["system_message"],
            response_format=self._agent["initial_response_format"],
            messages=state["messages"],
            state=state,
            runtime=self._task.runtime,
        )
        functions = [hook.function for hook in hooks]
        plain: Any = factory._chain_model_call_handlers(functions)
        awaited: Any = factory._chain_async_model_call_handlers(functions)
        result = await mode.call(plain, awaited, request, _handler(model, mode))
        return offered, result

    def _model_hooks(self, mode: Mode) -> Iterator[_Hook]:
        if (node := _model_node(self._task)) is None:
            return
        self._agent = closure(node.func)
        if mode is Mode.BLOCKING:
            chain = self._agent["wrap_model_call_handler"]
        else:
            chain = closure(node.afunc)["awrap_model_call_handler"]
        for hook in _unchained(chain):
            # `@dynamic_prompt` can change only the prompt.
            if not getattr(hook.function, "__qualname__", "").startswith("dynamic_prompt.<locals>"):
                yield hook

    def _kept(self, hooks: Iterable[_Hook], skipped: tuple[type, ...] = ()) -> list[_Hook]:
        classes = tuple(each for each in self._ignored if isinstance(each, type))
        return [
            hook
            for hook in hooks
            # A subclass may have added a guard.
            if type(hook.middleware) not in skipped
            and not isinstance(hook.middleware, classes)
            and not any(hook.middleware is each for each in self._ignored)
        ]


def _model_node(task: GraphTask | None) -> Any:
    """That of `create_agent`. It is not found by its name, so a new name cannot drop its hooks."""
    for node in task.nodes.values() if task else ():
        if getattr(getattr(node.bound, "func", None), "__module__", "") == factory.__name__:
            return node.bound
    return None


def _has_only_plain_wrapper(node: ToolNode) -> bool:
    return node._awrap_tool_call is None and node._wrap_tool_call is not None


def _tool_hooks(node: ToolNode | None, mode: Mode) -> Iterator[_Hook]:
    if node is not None:
        is_plain = mode is Mode.BLOCKING or _has_only_plain_wrapper(node)
        yield from _unchained(node._wrap_tool_call if is_plain else node._awrap_tool_call)


def _after_model_hooks(task: GraphTask | None) -> Iterator[_Hook]:
    """In the order in which they run. `post_model_hook` is that of `create_react_agent`."""
    for name, node in reversed(list(task.nodes.items())) if task else ():
        if name.endswith(".after_model") or name == "post_model_hook":
            method = getattr(node.bound, "func", None) or getattr(node.bound, "afunc", None)
            yield _Hook(getattr(method, "__self__", None), node.bound)


def _unchained(chain: Any) -> Iterator[_Hook]:
    """The hooks that `create_agent` made one function of, outermost first."""
    if chain is None:
        return
    method = inspect.unwrap(chain, stop=inspect.ismethod)
    if inspect.ismethod(method) or getattr(chain, "__module__", "") != factory.__name__:
        yield _Hook(getattr(method, "__self__", None), chain)
        return
    parts = closure(chain)
    for name in ["single_handler"] if "single_handler" in parts else ["outer", "inner"]:
        yield from _unchained(parts[name])


def _handler(function: Callable[[Any, Mode], Any], mode: Mode) -> Callable[[Any], Any]:
    async def awaited(request: Any) -> Any:
        return await function(request, mode)

    return awaited if mode is Mode.ASYNC else lambda request: finish(awaited(request))


def _call_hook(hook: Callable[..., Any], handler: object, request: ToolCallRequest) -> Any:
    return hook(request, handler)


def _names(tools: Iterable[object]) -> set[str]:
    return {tool.name for tool in tools if isinstance(tool, BaseTool)}


def _hidden(call: ToolCall, hooks: list[_Hook]) -> PermissionError:
    names = ", ".join(hook.name for hook in hooks)
    text = f"the agent's middleware ({names}) does not offer {call['name']} now. {_ADVICE}"
    return PermissionError(text)


def _verdict(call: ToolCall, messages: Sequence[AnyMessage]) -> ToolCall | ToolMessage:
    for message in reversed(messages):
        if isinstance(message, ToolMessage) and message.tool_call_id == call["id"]:
            return message
        if isinstance(message, AIMessage):
            for made in message.tool_calls:
                if made["id"] == call["id"]:
                    return made
            break
    text = f"the agent's middleware removed the call of {call['name']}. {messages[-1].text}"
    return ToolMessage(text.strip(), tool_call_id=call["id"], status="error")
