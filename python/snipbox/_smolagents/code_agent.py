"""Teaches `CodeAgent` the executor type "snipbox".

smolagents tells an executor nothing of its agent, and saves any executor as its own, which is no
sandbox. So three methods are wrapped. For an agent with another executor they do as before.
"""

from __future__ import annotations

import functools
import inspect
import weakref
from typing import Any, Protocol

from smolagents.agents import AGENT_REGISTRY, CodeAgent, MultiStepAgent
from smolagents.memory import ActionStep

from .inputs import Inputs
from .settings import from_json

_TYPE = "snipbox"
# smolagents refuses a type or a class that it does not know, so a process that has not imported
# snipbox cannot load the agent without its sandbox.
_CLASS = "snipbox.smolagents.CodeAgent"

# What the runs of each agent's present conversation were given as `additional_args`.
_arguments: weakref.WeakKeyDictionary[CodeAgent, dict[str, Any]] = weakref.WeakKeyDictionary()


class Executor(Protocol):
    """What an agent needs of `SnipboxExecutor`."""

    _inputs: Inputs

    def describe(self) -> str: ...
    def _for_run(self, agent: CodeAgent, is_new: bool) -> Any: ...
    def _settings(self) -> dict[str, Any]: ...
    def _show_pictures(self, step: ActionStep, agent: CodeAgent) -> None: ...


def install(executor_class: type[Executor]) -> None:
    agent_class: Any = CodeAgent
    plain_create, plain_to_dict = agent_class.create_python_executor, agent_class.to_dict
    run_signature = inspect.signature(MultiStepAgent.run)

    @functools.wraps(plain_create)
    def create_python_executor(agent: CodeAgent) -> Any:
        if str(agent.executor_type) != _TYPE:
            return plain_create(agent)
        executor = executor_class(**from_json(agent.executor_kwargs))
        # smolagents does not save instructions.
        agent.instructions = "\n\n".join(filter(None, [agent.instructions, executor.describe()]))
        return executor

    @functools.wraps(plain_to_dict)
    def to_dict(agent: CodeAgent) -> Any:
        saved = plain_to_dict(agent)
        if isinstance(executor := agent.python_executor, executor_class):
            saved |= {
                "class": _CLASS,
                "executor_type": _TYPE,
                "executor_kwargs": executor._settings(),
            }
            saved["requirements"] = sorted({*saved["requirements"], "snipbox"})
        return saved

    @functools.wraps(MultiStepAgent.run)
    def run(agent: CodeAgent, *args: Any, **kwargs: Any) -> Any:
        if isinstance(executor := agent.python_executor, executor_class):
            given = run_signature.bind(agent, *args, **kwargs).arguments
            is_new = bool(given.get("reset", True))
            arguments = given.get("additional_args") or {}
            agent.python_executor = executor = executor._for_run(agent, is_new)
            executor._inputs.renew(arguments)
            prepare(agent, is_new, arguments)
        return super(CodeAgent, agent).run(*args, **kwargs)

    def show_pictures(step: ActionStep, agent: CodeAgent) -> None:
        if isinstance(agent.python_executor, executor_class):
            agent.python_executor._show_pictures(step, agent)

    def prepare(agent: CodeAgent, is_new: bool, arguments: dict[str, Any]) -> None:
        if agent not in _arguments:
            agent.step_callbacks.register(ActionStep, show_pictures)
        earlier = _arguments.setdefault(agent, {})
        # smolagents would send them to every later conversation.
        while is_new and earlier:
            name, value = earlier.popitem()
            if name in agent.state and agent.state[name] is value:
                del agent.state[name]
        earlier.update(arguments)

    agent_class.create_python_executor = create_python_executor
    agent_class.to_dict, agent_class.run = to_dict, run
    AGENT_REGISTRY[_CLASS] = _Managed


class _Managed(CodeAgent):
    """Loads a managed agent, to which `from_dict` passes its manager's executor."""

    @classmethod
    def from_dict(cls, agent_dict: dict[str, Any], **kwargs: Any) -> CodeAgent:
        own = {name: value for name, value in kwargs.items() if not name.startswith("executor")}
        return CodeAgent.from_dict(agent_dict, **own)
