import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import InjectedToolCallId, StructuredTool, Tool, tool
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from pydantic import BaseModel
from snipbox.langchain import SnipboxTool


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
            {"name": "run_python", "args": {"code": code}, "id": f"call_{done}_{number}"}
            for step in steps[done : done + 1]
            for number, code in enumerate(step.split("\n+++\n"))
        ]
        message = AIMessage("" if calls else messages[-1].text, tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])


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


def request(*steps):
    return {"messages": [HumanMessage("\n---\n".join(steps))]}


def replies(result):
    return [each.text for each in result["messages"] if each.type == "tool"]


def thread(name):
    return {"configurable": {"thread_id": name}}


@pytest.fixture(params=["invoke", "ainvoke"])
def invoke(request):
    if request.param == "invoke":
        return lambda runnable, *args, **kwargs: runnable.invoke(*args, **kwargs)
    return lambda runnable, *args, **kwargs: asyncio.run(runnable.ainvoke(*args, **kwargs))


def test_a_task_with_two_tools_an_error_and_a_retry(invoke):
    code_tool = SnipboxTool([price, place_order])
    steps = request(
        "line = await place_order([{'item': 'tea', 'count': 6}])\nprint(line)",
        "line['count'] * price('Tea')",
        "line['count'] * price(item=line['item'])",
    )
    result = invoke(create_agent(Scripted(), [code_tool]), steps)
    first, failed, retried = (each for each in result["messages"] if each.type == "tool")
    assert (first.status, first.text) == ("success", "{'item': 'tea', 'count': 6}")
    assert failed.status == "error" and failed.text.endswith("KeyError: 'Tea'")
    assert (retried.status, retried.text) == ("success", "[value]\n18")
    assert (code_tool.sandbox.allowlist.name, code_tool.sandbox.isolation) == ("script", "process")


def test_what_the_model_is_told():
    code_tool = SnipboxTool([price, place_order])
    told = convert_to_openai_function(code_tool)
    assert list(told["parameters"]["properties"]) == ["code"]
    assert code_tool.sandbox.describe() in told["description"]
    assert "\ndef price(item: str):" in told["description"]
    assert "async def place_order(lines: list[{'item': str, 'count': Not" in told["description"]
    assert "The price of an item." in told["description"]


def test_conversations_without_a_thread_share_nothing():
    agent = create_agent(Scripted(), [SnipboxTool()])
    # Even one message object, and so one id, at the start of them all.
    same = request("try: seen += 1\nexcept NameError: seen = 1", "seen")
    assert [replies(each)[-1] for each in agent.batch([same] * 3)] == ["[value]\n1"] * 3
    result = agent.invoke(same)
    result["messages"].append(HumanMessage("seen + 1"))
    assert replies(agent.invoke(result))[-1] == "[value]\n2"


def test_a_thread_keeps_its_variables_from_turn_to_turn(invoke):
    agent = create_agent(Scripted(), [SnipboxTool()], checkpointer=InMemorySaver())
    invoke(agent, request("name = 'ada'"), thread(1))
    assert "NameError" in replies(invoke(agent, request("name"), thread(2)))[-1]
    assert replies(invoke(agent, request("name"), thread(1)))[-1] == "[value]\n'ada'"


def test_a_subagent_has_variables_of_its_own(invoke):
    def delegate(code: str) -> str:
        """Asks the subagent."""
        return replies(create_agent(Scripted(), [code_tool]).invoke(request(code)))[-1]

    code_tool = SnipboxTool([delegate])
    agent = create_agent(Scripted(), [code_tool], checkpointer=InMemorySaver())
    result = invoke(agent, request("mine = 1", "delegate('mine = 2; mine'), mine"), thread(1))
    assert replies(result)[-1] == "[value]\n('[value]\\n2', 1)"


def test_parallel_calls_take_turns(invoke):
    steps = request("n = 0", "\n+++\n".join(["n += 1"] * 4), "n")
    assert replies(invoke(create_agent(Scripted(), [SnipboxTool()]), steps))[-1] == "[value]\n4"


def test_the_oldest_conversation_makes_room_and_is_told():
    code_tool = SnipboxTool(max_workers=2)
    for name in "abc":
        code_tool.invoke(f"name = {name!r}", thread(name))
    assert code_tool.invoke("name", thread("b")) == "[value]\n'b'"
    assert code_tool.invoke("1", thread("a")).startswith("The session's state was lost")
    with ThreadPoolExecutor(5) as threads:
        texts = threads.map(lambda name: code_tool.invoke(f"{name}", thread(name)), range(5))
        assert list(texts) == [f"[value]\n{name}" for name in range(5)]
    code_tool.invoke("name = 1")
    code_tool.close()
    assert "NameError" in code_tool.invoke("name")


def test_a_cancelled_call_lets_the_next_one_run():
    async def main():
        started = asyncio.Event()

        async def hang() -> None:
            """Never returns."""
            started.set()
            await asyncio.Future()

        code_tool = SnipboxTool([hang])
        running = asyncio.create_task(code_tool.ainvoke("await hang()"))
        await started.wait()
        waiting = asyncio.create_task(code_tool.ainvoke("await hang()"))
        last = asyncio.create_task(code_tool.ainvoke("40 + 2"))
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


def test_an_interrupt_passes_through_the_code(invoke):
    def approve(amount: int) -> bool:
        """Asks the user."""
        return interrupt(amount)

    agent = create_agent(Scripted(), [SnipboxTool([approve])], checkpointer=InMemorySaver())
    code = "try: ok = approve(120)\nexcept BaseException: ok = 'caught'\nok"
    assert invoke(agent, request(code), thread(1))["__interrupt__"][0].value == 120
    assert replies(invoke(agent, Command(resume=True), thread(1))) == ["[value]\nTrue"]


def test_tools_of_every_kind():
    schema = {"type": "object", "properties": {"from": {"type": "string"}}, "required": ["from"]}
    code_tool = SnipboxTool(
        [
            StructuredTool(name="mail.find", args_schema=schema, func=lambda **given: given),
            Tool("shout", lambda text: text.upper(), "Shouts."),
            StructuredTool.from_function(lambda: Command(goto="x"), name="go", description="Go."),
            price,
        ]
    )
    assert code_tool.invoke("mail_find(from_='a'), shout('b')") == "[value]\n({'from': 'a'}, 'B')"
    assert "go returns a Command" in code_tool.invoke("go()")
    assert code_tool.invoke("ord('\ud800')") == "[value]\n55296"
    assert "valid string" in code_tool.invoke("price(3)")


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
