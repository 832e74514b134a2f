"""Runs the code of a smolagents `CodeAgent` in snipbox."""

from __future__ import annotations

import copy
import os
import weakref
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import Finish, Outcome, SandboxOptions
from ._adapters import (
    STATE_LOST,
    AnyAllowlist,
    agent_sandbox,
    close_session,
    needs_extra,
    new_session,
    reply_size,
)
from ._adapters.assignments import final_value_snippets
from ._adapters.handles import Handles
from ._adapters.replies import printable, reply
from ._options import Size, StrPath

with needs_extra("smolagents"):
    from smolagents import CodeAgent
    from smolagents.local_python_executor import CodeOutput, InterpreterError, PythonExecutor
    from smolagents.memory import ActionStep

    from ._smolagents import code_agent
    from ._smolagents.inputs import Inputs
    from ._smolagents.pictures import Pictures
    from ._smolagents.settings import as_json

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["SnipboxExecutor"]

_FINAL_ANSWER = "final_answer"


class SnipboxExecutor(PythonExecutor):
    """The `executor` of a `CodeAgent`. It keeps variables for as long as the agent its memory.

    `allowlist` and `options` are those of `Sandbox`. The defaults are `script`, `process` and a
    timeout of 30 seconds. A step's logs and its error are each cut to `max_reply`. With
    `pictures=False` the model gets only text.
    """

    def __init__(
        self,
        allowlist: AnyAllowlist | None = None,
        *,
        max_reply: Size = 50_000,
        pictures: bool = True,
        **options: Unpack[SandboxOptions],
    ) -> None:
        self._max_reply, self._shows_pictures = reply_size(max_reply), pictures
        self._given_allowlist = allowlist
        self.sandbox = agent_sandbox(allowlist, options)
        self._begin()

    def _begin(self) -> None:
        # After an error, the agent looks here for what the step printed.
        self.state = {"_print_outputs": ""}
        self._session = new_session(self.sandbox, durable=False)
        self._agent: weakref.ref[CodeAgent] | None = None
        self._is_shared = False
        self._handles = Handles()
        self._pictures = Pictures()
        self._functions: dict[str, Callable[..., Any]] = {}
        self._inputs = Inputs()
        # What `write` gave since the last step is for the next conversation, if one begins.
        self._new_files: dict[str, bytes | str] = {}
        self._preface: str | None = None

    def describe(self) -> str:
        """What the code may use, for the agent's `instructions`."""
        preface = "Your code runs in a sandbox. Its modules replace the list in the rules above."
        return f"{preface}\n{self.sandbox.describe()}"

    def write(self, path: StrPath, contents: bytes | str) -> None:
        """Gives the code a file in `/sandbox`, from the agent's next step on."""
        self._require_one_agent()
        self._session.write(path, contents)
        self._new_files[os.fspath(path)] = contents

    def read(self, path: StrPath) -> bytes:
        """A file of the present conversation."""
        self._require_one_agent()
        return self._session.read(path)

    def send_tools(self, tools: Mapping[str, Callable[..., Any]]) -> None:
        self._functions = {name: self._function(name, tool) for name, tool in tools.items()}

    def send_variables(self, variables: Mapping[str, Any]) -> None:
        self._inputs.add(variables)

    def __call__(self, code_action: str) -> CodeOutput:
        self.state["_print_outputs"] = ""
        self._new_files, self._pictures = {}, Pictures()
        inputs = {name: self._handles.hide(value) for name, value in self._inputs.unsent.items()}
        outcome = self._session.run(code_action, inputs=inputs, functions=self._functions)
        self._inputs.after(outcome)
        notes = "\n".join(filter(None, [self._preface, *self._pictures.from_tools.notes()]))
        logs, written = reply(outcome, self._max_reply, "logs", notes or None)
        self._preface = None
        for _, data in written:
            self._pictures.add(data)
        # The agent appends the value with no separator.
        logs = logs and f"{logs}\n"
        self.state["_print_outputs"] = logs
        if outcome.status != "ok":
            cause = outcome.error.cause if outcome.error else None
            raise InterpreterError(self._failure(outcome)) from cause
        is_final = outcome.finished_by == _FINAL_ANSWER
        value = outcome.value
        if value is None and not is_final:
            value = self._last_assigned(code_action)
        # The agent prints the value outside its `try`, so printing must not raise.
        return CodeOutput(output=printable(value), logs=logs, is_final_answer=is_final)

    def cleanup(self) -> None:
        """Forgets the variables and files, and frees the worker. It can be used again."""
        close_session(self._session)
        functions = self._functions
        self._begin()
        self._functions = functions

    def _for_run(self, agent: CodeAgent, is_new: bool) -> SnipboxExecutor:
        """The executor for a run of `agent`. `is_new` says that the agent forgets its earlier runs."""
        owner = self._agent and self._agent()
        if owner is not None and owner is not agent:
            if self._new_files:
                # They may be for this agent, and are in the other's session.
                self.cleanup()
                self._is_shared = True
                self._require_one_agent()
            self._is_shared = True
            other = copy.copy(self)
            other._begin()
            return other._for_run(agent, is_new)
        if self._agent is not None and (is_new or owner is None):
            files, is_shared = self._new_files, self._is_shared
            self.cleanup()
            for path, contents in files.items():
                self.write(path, contents)
            self._is_shared = is_shared
        has_run_code = any(getattr(step, "code_action", None) for step in agent.memory.steps)
        if self._agent is None and has_run_code and not is_new:
            self._preface = STATE_LOST
        self._agent = weakref.ref(agent)
        return self

    def _show_pictures(self, step: ActionStep, agent: CodeAgent) -> None:
        images, self._pictures = self._pictures.images, Pictures()
        # Such a model refuses a message that has a picture.
        if (
            images
            and self._shows_pictures
            and not getattr(agent.model, "flatten_messages_as_text", False)
        ):
            step.observations_images = [*(step.observations_images or ()), *images]

    def _settings(self) -> dict[str, Any]:
        """The keywords that build another like it, as JSON data."""
        own = {"max_reply": self._max_reply, "pictures": self._shows_pictures}
        return as_json(self._given_allowlist, self.sandbox) | own

    def _require_one_agent(self) -> None:
        if self._is_shared:
            raise ValueError(
                "this executor has served several agents, so it cannot tell whose a file is: "
                "give each agent a SnipboxExecutor of its own"
            )

    def _function(self, name: str, tool: Callable[..., Any]) -> Callable[..., Any]:
        def function(*args: Any, **kwargs: Any) -> Any:
            result = tool(*self._handles.reveal(args), **self._handles.reveal(kwargs))
            if name == _FINAL_ANSWER:
                return Finish(result)
            return self._handles.hide(result, lambda kept: self._pictures.add_result(name, kept))

        return function

    def _failure(self, outcome: Outcome) -> str:
        # A value that took too long to rebuild is a failure that only Python knows of.
        return reply(outcome, self._max_reply, "failure").text or outcome.summary

    def _last_assigned(self, code: str) -> Any:
        for snippet in final_value_snippets(code):
            outcome = self._session.run(snippet)
            if outcome.state_lost:
                self._inputs.after(outcome)
                raise InterpreterError(self._failure(outcome))
            if outcome.status == "ok":
                return outcome.value
        return None


code_agent.install(SnipboxExecutor)
