"""The MCP server and every adapter give a model the same text for the same code."""

import asyncio
import base64
import pickle
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pytest
import snipbox
from fastmcp.exceptions import ToolError
from mcp import Client, StdioServerParameters, stdio_client
from mcp.types import CallToolResult
from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from smolagents.local_python_executor import InterpreterError
from snipbox._adapters import agent_sandbox
from snipbox._adapters.replies import reply
from snipbox.fastmcp import SnipboxProvider
from snipbox.langchain import SnipboxTool
from snipbox.pydantic_ai import SnipboxToolset
from snipbox.smolagents import SnipboxExecutor

MAX_REPLY = 2000
MAX_OUTPUT = 20_000
OPTIONS = {"max_reply": MAX_REPLY, "max_output": MAX_OUTPUT, "timeout": 120}

# A guarded attribute's hint names no flag or keyword, so it is the same at every entry point.
LOGS = r"""
import sys
print('out')
print('err', file=sys.stderr)
pixel = '89504e470d0a1a0a0000000d49484452000000010000000108000000003a7e9b55'
pixel += '0000000a49444154789c636000000002000148afa4710000000049454e44ae426082'
with open('plot.png', 'wb') as file: file.write(bytes.fromhex(pixel))
try: len.__self__
except Exception: pass
"""
# Each snippet, and what its reply must hold.
WITHOUT_VALUE = {
    LOGS: "out\n[stderr]\nerr\n[files]\nplot.png (67 bytes)\n[caught denials]\n",
    LOGS + "1 / 0": "\n[error]\nTraceback",
    "len.__self__": "Only the user can change the allowlist",
    "print('é' * 5000)": "more bytes left out]",
    "raise ValueError('x' * 5000)": "more bytes left out]",
}
WITH_VALUE = {
    LOGS + "{8, 'a', 0}, 10**30, len": "err\n[value]\n(",
    "list(range(5000))": "4998, 4999]",
    "pass": "Code executed successfully",
}
STOPPED = f"print('a')\nprint('x' * {MAX_OUTPUT})"


@pytest.fixture(scope="module")
def mcp_results() -> dict[str, CallToolResult]:
    flags = [f"--{name.replace('_', '-')}={OPTIONS[name]}" for name in ("max_reply", "max_output")]
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "snipbox", "mcp", "--timeout=2m", *flags],
        cwd=Path(snipbox.__file__).parents[1],
    )

    async def run_all() -> dict[str, CallToolResult]:
        async with Client(stdio_client(server, errlog=sys.__stderr__)) as client:
            return {
                code: await client.call_tool("run_python", {"code": code, "session": str(number)})
                for number, code in enumerate([*WITHOUT_VALUE, *WITH_VALUE, STOPPED])
            }

    return asyncio.run(run_all())


def langchain_text(code: str) -> str:
    return SnipboxTool(**OPTIONS).invoke({"code": code})


def pydantic_ai_text(code: str) -> str:
    def respond(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
        if len(messages) == 1:
            return ModelResponse([ToolCallPart("run_python", {"code": code})])
        content = messages[-1].parts[0].content
        # Pictures follow the text.
        return ModelResponse([TextPart(content[0] if isinstance(content, list) else content)])

    agent = Agent(FunctionModel(respond), toolsets=[SnipboxToolset(**OPTIONS)])
    return agent.run_sync("Go").output


def fastmcp_text(code: str) -> str:
    provider = SnipboxProvider(**OPTIONS)
    # It runs no session, so its snippets are not numbered as the others' are.
    provider.sandbox.run_async = partial(provider.sandbox.run_async, filename="<snippet-1>")
    try:
        return asyncio.run(provider.run(code))
    except ToolError as error:
        return str(error)


def smolagents_text(code: str) -> str:
    executor = SnipboxExecutor(**OPTIONS)
    try:
        return executor(code).logs.removesuffix("\n")
    except InterpreterError as error:
        return executor.state["_print_outputs"] + str(error)
    finally:
        executor.cleanup()


ADAPTERS = [langchain_text, pydantic_ai_text, fastmcp_text, smolagents_text]


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_an_adapter_gives_the_servers_text(
    mcp_results: dict[str, CallToolResult], adapter: Callable[[str], str]
) -> None:
    # FastMCP and smolagents take the value as an object.
    gives_value = adapter in (langchain_text, pydantic_ai_text)
    for code, part in (WITHOUT_VALUE | (WITH_VALUE if gives_value else {})).items():
        expected = mcp_results[code].content[0].text
        assert part in expected
        assert adapter(code) == expected


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_a_limit_is_told_with_its_line(
    mcp_results: dict[str, CallToolResult], adapter: Callable[[str], str]
) -> None:
    ending = "It was stopped on line 2."
    assert mcp_results[STOPPED].content[0].text.endswith(ending)
    assert adapter(STOPPED).endswith(ending)


@pytest.mark.parametrize("has_workspace", [False, True])
def test_a_reply_carries_the_servers_pictures(
    mcp_results: dict[str, CallToolResult], has_workspace: bool, tmp_path: Path
) -> None:
    _, picture = mcp_results[LOGS].content
    sandbox = agent_sandbox(None, {"workspace": tmp_path} if has_workspace else {})
    pictures = reply(sandbox.run(LOGS), MAX_REPLY).pictures
    assert pictures == [(picture.mime_type, base64.b64decode(picture.data))]


def test_the_value_of_a_tools_finish_is_shown() -> None:
    functions = {"done": lambda: snipbox.Finish([1])}
    outcome = agent_sandbox(None, {}).run("done()", functions=functions)
    assert reply(outcome, 10**30).text == "[value]\n[1]"


def test_only_an_adapters_outcome_keeps_a_native_copy_and_it_still_pickles() -> None:
    assert snipbox.Sandbox().run("1")._native is None
    outcome = agent_sandbox(None, {}).run("1")
    assert pickle.loads(pickle.dumps(outcome)) == outcome
