"""Runs the code of a smolagents `CodeAgent` in snipbox."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import Finish, Outcome, SandboxOptions
from ._adapters import AnyAllowlist, agent_sandbox, at_least, needs_extra
from ._adapters.assignments import final_value_snippets
from ._adapters.handles import Handles
from ._adapters.replies import printable, reply
from ._adapters.schemas import is_variable_name

with needs_extra("smolagents"):
    from smolagents.local_python_executor import CodeOutput, InterpreterError, PythonExecutor

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["SnipboxExecutor"]

_FINAL_ANSWER = "final_answer"


class SnipboxExecutor(PythonExecutor):
    """The `executor` of one `CodeAgent`. It keeps variables until `cleanup`.

    `allowlist` and `options` are those of `Sandbox`. The defaults are `script`, `process` and a
    timeout of 30 seconds. A step's logs and its error are each cut to `max_reply` bytes.
    """

    def __init__(
        self,
        allowlist: AnyAllowlist | None = None,
        *,
        max_reply: int = 50_000,
        **options: Unpack[SandboxOptions],
    ) -> None:
        self._max_reply = at_least(1, "max_reply", max_reply)
        self.sandbox = agent_sandbox(allowlist, options)
        # After an error, the agent looks here for what the step printed.
        self.state = {"_print_outputs": ""}
        self._session = self.sandbox.session()
        self._handles = Handles()
        self._functions: dict[str, Callable[..., Any]] = {}
        self._variables: dict[str, Any] = {}
        self._unsent: dict[str, Any] = {}

    def describe(self) -> str:
        """What the code may use, for the agent's `instructions`."""
        preface = "Your code runs in a sandbox. Its modules replace the list in the rules above."
        return f"{preface}\n{self.sandbox.describe()}"

    def send_tools(self, tools: Mapping[str, Callable[..., Any]]) -> None:
        self._functions = {name: self._function(name, tool) for name, tool in tools.items()}

    def send_variables(self, variables: Mapping[str, Any]) -> None:
        # No code could refer to any other name.
        named = {name: value for name, value in variables.items() if is_variable_name(name)}
        self._variables |= named
        self._unsent |= named

    def __call__(self, code_action: str) -> CodeOutput:
        self.state["_print_outputs"] = ""
        inputs = {name: self._handles.hide(value) for name, value in self._unsent.items()}
        try:
            outcome = self._session.run(code_action, inputs=inputs, functions=self._functions)
        except BaseException:
            self._unsent = dict(self._variables)
            raise
        if outcome.state_lost:
            self._unsent = dict(self._variables)
        elif outcome.status != "limit":
            self._unsent = {}
        logs = reply(outcome, self._max_reply, "logs").text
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
        """Forgets the variables and frees the worker. The executor can be used again."""
        self._session.reset()
        self._handles = Handles()
        self._variables, self._unsent = {}, {}

    def _function(self, name: str, tool: Callable[..., Any]) -> Callable[..., Any]:
        def function(*args: Any, **kwargs: Any) -> Any:
            result = tool(*self._handles.reveal(args), **self._handles.reveal(kwargs))
            return Finish(result) if name == _FINAL_ANSWER else self._handles.hide(result)

        return function

    def _failure(self, outcome: Outcome) -> str:
        # A value that took too long to rebuild is a failure that only Python knows of.
        return reply(outcome, self._max_reply, "failure").text or outcome.summary

    def _last_assigned(self, code: str) -> Any:
        for snippet in final_value_snippets(code):
            outcome = self._session.run(snippet)
            if outcome.state_lost:
                self._unsent = dict(self._variables)
                raise InterpreterError(self._failure(outcome))
            if outcome.status == "ok":
                return outcome.value
        return None
