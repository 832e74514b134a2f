import asyncio
import base64
import io
from dataclasses import dataclass
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import (
    BaseTool,
    InjectedToolCallId,
    StructuredTool,
    Tool,
    ToolException,
    tool,
)
from langchain_core.utils.function_calling import convert_to_openai_function
from langchain_kit import Scripted, code_tool, replies, request, thread
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from PIL import Image
from pydantic import BaseModel
from snipbox.langchain import SnipboxTool


class Line(BaseModel):
    item: str
    count: int = 1


@tool
def price(item: str) -> int:
    """The price of an item."""
    return {"tea": 3, "jam": 5}[item]


@tool("place-order")
async def place_order(lines: list[Line], note: str = "") -> Line:
    """Orders some items, and returns the last line."""
    await asyncio.sleep(0)
    return lines[-1]


def test_a_task_with_two_tools_an_error_and_a_retry(invoke):
    snipbox_tool = SnipboxTool([price, place_order], timeout=120)
    steps = request(
        "line = await place_order([{'item': 'tea', 'count': 6}])\nprint(line)",
        "line['count'] * price('Tea')",
        "line['count'] * price(item=line['item'])",
    )
    result = invoke(create_agent(Scripted(), [snipbox_tool]), steps)
    first, failed, retried = (each for each in result["messages"] if each.type == "tool")
    assert (first.status, first.text) == ("success", "{'item': 'tea', 'count': 6}")
    assert failed.status == "error" and failed.text.endswith("KeyError: 'Tea'")
    assert (retried.status, retried.text) == ("success", "[value]\n18")
    assert (snipbox_tool.sandbox.allowlist.name, snipbox_tool.sandbox.isolation) == (
        "script",
        "process",
    )


def test_what_the_model_is_told():
    snipbox_tool = SnipboxTool([price, place_order], timeout=120)
    told = convert_to_openai_function(snipbox_tool)
    assert list(told["parameters"]["properties"]) == ["code"]
    assert snipbox_tool.sandbox.describe() in told["description"]
    assert "\ndef price(item: str) -> int:" in told["description"]
    assert "async def place_order(lines: list[{'item': str, 'count': Not" in told["description"]
    assert "The price of an item." in told["description"]


def test_a_cancelled_call_lets_the_next_one_run():
    async def main():
        started = asyncio.Event()

        async def hang() -> None:
            """Never returns."""
            started.set()
            await asyncio.Future()

        snipbox_tool = SnipboxTool([hang])
        running = asyncio.create_task(snipbox_tool.ainvoke("await hang()", thread(1)))
        await started.wait()
        waiting = asyncio.create_task(snipbox_tool.ainvoke("await hang()", thread(1)))
        last = asyncio.create_task(snipbox_tool.ainvoke("40 + 2", thread(1)))
        await asyncio.sleep(0.05)
        waiting.cancel()
        running.cancel()
        return await last

    assert "[value]\n42" in asyncio.run(main())


def test_injected_arguments_come_from_the_graph_and_never_from_the_code(invoke):
    @tool
    def whoami(runtime: ToolRuntime[dict], call: Annotated[str, InjectedToolCallId]) -> str:
        """The user."""
        return runtime.context["user"]

    agent = create_agent(Scripted(), [SnipboxTool([whoami])])
    result = invoke(agent, request("whoami()", "whoami(runtime=1)"), context={"user": "ada"})
    assert replies(result)[0] == "[value]\n'ada'"
    assert "unexpected keyword argument 'runtime'" in replies(result)[1]


def test_tools_of_every_kind():
    schema = {"type": "object", "properties": {"from": {"type": "string"}}, "required": ["from"]}
    snipbox_tool = SnipboxTool(
        [
            StructuredTool(name="mail.find", args_schema=schema, func=lambda **given: given),
            Tool("shout", lambda text: text.upper(), "Shouts."),
            StructuredTool.from_function(lambda: Command(goto="x"), name="go", description="Go."),
            price,
        ]
    )
    assert (
        snipbox_tool.invoke("mail_find(from_='a'), shout('b')") == "[value]\n({'from': 'a'}, 'B')"
    )
    assert "go returns a Command" in snipbox_tool.invoke("go()")
    assert snipbox_tool.invoke("ord('\ud800')") == "[value]\n55296"
    assert "valid string" in snipbox_tool.invoke("price(3)")


def test_callbacks_see_the_inner_calls():
    names = []

    class Recorder(BaseCallbackHandler):
        def on_tool_start(self, serialized, *_, parent_run_id, **__):
            names.append((serialized["name"], parent_run_id is not None))

    SnipboxTool([price]).invoke("price('tea')", {"callbacks": [Recorder()]})
    assert names == [("run_python", False), ("price", True)]


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="second argument"):
        SnipboxTool("script")
    with pytest.raises(ValueError, match="same name"):
        SnipboxTool([price, price])
    with pytest.raises(ValueError, match="max_sessions"):
        SnipboxTool(max_sessions=0)
    with pytest.raises(TypeError, match="ignore_middleware"):
        SnipboxTool(ignore_middleware=["HumanInTheLoopMiddleware"])
    with pytest.raises(ValueError, match="thread_id"):
        SnipboxTool().write("a.txt", "a", {"configurable": {}})


def call(code):
    return {"name": "run_python", "args": {"code": code}, "id": "1", "type": "tool_call"}


def test_a_tool_that_has_only_arun(invoke):
    class Fetch(BaseTool):
        name: str = "fetch"
        description: str = "Fetches."

        def _run(self, url: str):
            raise NotImplementedError

        async def _arun(self, url: str):
            return {"url": url}

    assert invoke(code_tool(Fetch()), "fetch('a')") == "[value]\n{'url': 'a'}"


def test_a_result_keeps_its_type_and_its_fields(invoke):
    @dataclass
    class Point:
        x: int

    def find() -> list[Point]:
        """Finds."""
        return [Point(3)]

    assert invoke(code_tool(find), "find()[0].x + find()[0]['x']") == "[value]\n6"


@pytest.mark.parametrize("handled", [True, "sorry", False])
def test_a_failure_that_a_tool_handles_is_still_raised(invoke, handled):
    def charge(cents: int) -> str:
        """Charges."""
        raise ToolException("declined")

    charging = StructuredTool.from_function(
        charge, handle_tool_error=handled, handle_validation_error=handled
    )
    for argument in ("1", "'many'"):
        message = invoke(code_tool(charging), call(f"charge({argument})\nprint('ship' + 'ped')"))
        assert message.status == "error" and "shipped" not in message.text


def test_an_artifact_reaches_the_application_and_not_the_model(invoke):
    @tool(response_format="content_and_artifact")
    def query(odd: bool) -> tuple:
        """Queries."""
        return {"rows": 2}, (each for each in ()) if odd else [{"n": 1}]

    agent = create_agent(Scripted(), [code_tool(query)], checkpointer=InMemorySaver())
    message = invoke(agent, request("query(True), query(False)['rows']"), thread(1))["messages"][-2]
    assert message.text == "[value]\n({'rows': 2}, 2)"
    unsaved, rows = message.artifact
    assert rows == {"tool": "query", "artifact": [{"n": 1}]}
    assert "generator" in unsaved["artifact"]


def png(width=2):
    data = io.BytesIO()
    Image.new("L", (width, 1)).save(data, "PNG")
    return data.getvalue()


def test_pictures_reach_the_model_unless_they_are_broken(invoke):
    def photo(width: int, size: int = 1000) -> list:
        """Takes one."""
        url = f"data:image/png;base64,{base64.b64encode(png(width)[:size]).decode()}"
        return [{"type": "image_url", "image_url": {"url": url}}]

    code = f"""
photo(3), photo(4, 20)
for name, size in [('good.png', None), ('bad.png', 20)]:
    with open(name, 'wb') as file: file.write({png()!r}[:size])
"""
    message = invoke(code_tool(photo), call(code))
    sent = [block for block in message.content_blocks if block["type"] == "image"]
    assert [base64.b64decode(block["base64"]) for block in sent] == [png(3), png(2)]
    assert {block["mime_type"] for block in sent} == {"image/png"}
    assert "bad.png" in message.text and "from photo" in message.text
    assert isinstance(invoke(code_tool(photo, pictures=False), call(code)).content, str)


def test_max_concurrency_bounds_gathered_calls(invoke):
    running, most = set(), []

    async def work(n: int) -> int:
        """Works."""
        running.add(n)
        await asyncio.sleep(0.01)
        most.append(len(running))
        running.remove(n)
        return n

    agent = create_agent(Scripted(), [code_tool(work)])
    code = "import asyncio\nsum(await asyncio.gather(*map(work, range(10))))"
    assert replies(invoke(agent, request(code), {"max_concurrency": 2})) == ["[value]\n45"]
    assert max(most) <= 2
