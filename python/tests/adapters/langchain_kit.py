"""A scripted model, and what else the tests of the LangChain adapter share."""

import asyncio
import functools
from unittest import mock

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from snipbox._adapters import agent_sandbox
from snipbox.langchain import SnipboxTool

LOST = "state was lost"


class Scripted(BaseChatModel):
    """Runs the parts of the last request, which `---` divides, one at each step."""

    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        asked = max(at for at, each in enumerate(messages) if each.type == "human")
        steps = messages[asked].text.split("\n---\n")
        done = sum(each.type == "ai" for each in messages[asked:])
        calls = [
            {"name": "run_python", "args": {"code": code}, "id": f"call_{asked}_{done}_{number}"}
            for step in steps[done : done + 1]
            for number, code in enumerate(step.split("\n+++\n"))
        ]
        message = AIMessage("" if calls else messages[-1].text, tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])


def request(*steps):
    return {"messages": [HumanMessage("\n---\n".join(steps))]}


def replies(result):
    return [each.text for each in result["messages"] if each.type == "tool"]


def thread(name):
    return {"configurable": {"thread_id": name}}


@functools.cache
def _sandbox():
    """With a timeout that a busy machine does not reach."""
    return agent_sandbox(None, {"timeout": 120})


def code_tool(*tools, **options):
    """Starting a sandbox takes longer than a test, so tools share one. They share no session."""
    if options.keys() - {"pictures", "ignore_middleware", "max_sessions"}:
        return SnipboxTool(tools, timeout=120, **options)
    with mock.patch("snipbox.langchain.agent_sandbox", return_value=_sandbox()):
        return SnipboxTool(tools, **options)


def agent_for(*tools, **options):
    return create_agent(Scripted(), [code_tool(*tools)], **options)


def blocking(runnable, *args, **kwargs):
    return runnable.invoke(*args, **kwargs)


def awaiting(runnable, *args, **kwargs):
    return asyncio.run(runnable.ainvoke(*args, **kwargs))
