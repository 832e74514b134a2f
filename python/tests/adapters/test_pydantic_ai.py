import asyncio

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, DeferredToolRequests, FunctionToolset, RunContext, Tool, UsageLimits
from pydantic_ai.capabilities import HandleDeferredToolCalls, Hooks
from pydantic_ai.exceptions import UnexpectedModelBehavior, UsageLimitExceeded
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturn
from pydantic_ai.models.function import FunctionModel
from snipbox.pydantic_ai import SnipboxCapability, SnipboxToolset


def scripted(*steps, offered=None):
    def respond(messages, info):
        if offered is not None:
            offered.update({each.name: each.description for each in info.function_tools})
        done = sum(each.kind == "response" for each in messages)
        if done == len(steps):
            return ModelResponse([TextPart("done")])
        step = steps[done]
        is_code = isinstance(step, str)
        return ModelResponse([ToolCallPart("run_python", {"code": step}) if is_code else step])

    return FunctionModel(respond)


def replies(result):
    requests = [each for each in result.all_messages() if each.kind == "request"]
    return [str(part.content) for each in requests[1:] for part in each.parts]


class Line(BaseModel):
    item: str
    count: int = 1


def price(item: str) -> int:
    """The price of an item.

    Args:
        item: What to look up.
    """
    return {"tea": 3, "jam": 5}[item]


async def place_order(ctx: RunContext[str], lines: list[Line], note: str = "") -> Line:
    """Orders some items, and returns the last line."""
    return Line(item=ctx.deps, count=lines[-1].count)


@pytest.mark.parametrize("way", ["toolset", "capability"])
def test_a_task_with_two_tools_an_error_and_a_retry(way):
    offered = {}
    model = scripted(
        "line = await place_order([{'item': 'x', 'count': 6}])\nprint(line)",
        "line['count'] * await price('Tea')",
        "line['count'] * await price(item=line['item'])",
        offered=offered,
    )
    tools = [price, Tool(place_order, name="place-order")]
    if way == "toolset":
        adapter = SnipboxToolset(FunctionToolset(tools))
        agent = Agent(model, toolsets=[adapter])
    else:
        adapter = SnipboxCapability()
        agent = Agent(model, tools=tools, capabilities=[adapter])
    result = agent.run_sync("What is it worth?", deps="tea")
    first, failed, retried = replies(result)
    assert (first, retried) == ("{'item': 'tea', 'count': 6}", "[value]\n18")
    assert failed.endswith("KeyError: 'Tea'")
    assert list(offered) == ["run_python"]
    assert adapter.sandbox.describe() in offered["run_python"]
    assert "async def price(item: str) -> int:" in offered["run_python"]
    assert "item: What to look up." in offered["run_python"]
    assert (adapter.sandbox.allowlist.name, adapter.sandbox.isolation) == ("script", "process")


@pytest.mark.parametrize("way", ["toolsets", "capabilities"])
def test_runs_share_nothing_and_free_their_workers(way):
    adapter = (SnipboxToolset if way == "toolsets" else SnipboxCapability)(max_workers=2)
    model = scripted("try: seen += 1\nexcept NameError: seen = 1", "seen")
    agent = Agent(model, **{way: [adapter]})

    async def main():
        async with agent:
            return await asyncio.gather(*(agent.run("Go") for _ in range(5)))

    assert [replies(result)[-1] for result in asyncio.run(main())] == ["[value]\n1"] * 5


def test_variables_outlast_a_change_of_tools():
    agent = Agent(scripted("x = 2", "x * await price('tea')"), capabilities=[SnipboxCapability()])
    agent.toolset(lambda ctx: FunctionToolset([price] if ctx.run_step > 1 else []))
    assert replies(agent.run_sync("Go"))[-1] == "[value]\n6"


def test_calls_overlap_unless_a_tool_is_sequential():
    async def overlap(sequential):
        running, most = 0, 0
        both = asyncio.Event()

        async def work() -> None:
            nonlocal running, most
            running += 1
            most = max(most, running)
            if running == 2:
                both.set()
            await (asyncio.sleep(0.2) if sequential else both.wait())
            running -= 1

        model = scripted("import asyncio\nawait asyncio.gather(work(), work())")
        tools = [Tool(work, sequential=sequential)]
        await Agent(model, tools=tools, capabilities=[SnipboxCapability()]).run("Go")
        return most

    assert (asyncio.run(overlap(False)), asyncio.run(overlap(True))) == (2, 1)


def test_arguments_are_validated_and_hooks_see_each_call():
    hooks, seen = Hooks(), []

    @hooks.on.before_tool_execute
    async def record(ctx, *, call, tool_def, args):
        seen.append(call.tool_name)
        return args

    model = scripted("await price(3)", "await price(name='tea')", "await price('tea')")
    agent = Agent(model, tools=[price], capabilities=[SnipboxCapability(), hooks])
    wrong_type, wrong_name, _ = replies(agent.run_sync("Go"))
    assert "valid string" in wrong_type
    assert "TypeError: price(item: str) -> int: missing a required argument" in wrong_name
    assert seen == ["run_python"] * 3 + ["price"]


def test_code_is_no_way_around_approval():
    paid = []

    def pay(amount: int) -> None:
        paid.append(amount)

    model = scripted("await pay(1)", "await refund(2)", ToolCallPart("pay", {"amount": 3}))
    agent = Agent(
        model,
        tools=[Tool(pay, requires_approval=True)],
        toolsets=[FunctionToolset([Tool(pay, name="refund")]).approval_required()],
        capabilities=[SnipboxCapability()],
        output_type=[str, DeferredToolRequests],
    )
    result = agent.run_sync("Go")
    assert "NameError" in replies(result)[0]
    assert "PermissionError: refund has to wait" in replies(result)[1]
    assert [call.args for call in result.output.approvals] == [{"amount": 3}]
    assert paid == []


def test_a_handler_decides_on_calls_from_code():
    def decide(ctx, requests):
        verdicts = {call.tool_call_id: call.args["item"] == "tea" for call in requests.approvals}
        return requests.build_results(approvals=verdicts)

    agent = Agent(
        scripted("await price('tea')", "await price('jam')"),
        toolsets=[FunctionToolset([price]).approval_required()],
        capabilities=[SnipboxCapability(), HandleDeferredToolCalls(decide)],
    )
    approved, denied = replies(agent.run_sync("Go"))
    assert approved == "[value]\n3" and "PermissionError" in denied


def test_code_is_no_way_around_the_limit_on_calls():
    calls = []

    def ping() -> None:
        calls.append(1)

    model = scripted("for _ in range(9):\n    try: await ping()\n    except BaseException: pass")
    agent = Agent(model, tools=[ping], capabilities=[SnipboxCapability()])
    with pytest.raises(UsageLimitExceeded):
        agent.run_sync("Go", usage_limits=UsageLimits(tool_calls_limit=4))
    assert len(calls) == 3


def test_a_tools_content_reaches_the_model():
    def look() -> ToolReturn:
        return ToolReturn(7, content="A red door.")

    agent = Agent(scripted("await look()"), tools=[look], capabilities=[SnipboxCapability()])
    value, content = replies(agent.run_sync("Go"))
    assert value == "[value]\n7" and "A red door." in content


def test_retries_are_bounded():
    agent = Agent(scripted("1 / 0", "1 / 0"), toolsets=[SnipboxToolset(max_retries=1)])
    with pytest.raises(UnexpectedModelBehavior, match="max retries count of 1"):
        agent.run_sync("Go")


def test_a_list_is_not_a_toolset():
    with pytest.raises(TypeError, match="FunctionToolset"):
        SnipboxToolset([price])
