import asyncio
import dataclasses
from datetime import date

import pytest
from fastmcp import FastMCP
from fastmcp.utilities.types import Image
from pydantic import BaseModel
from pydantic_ai import Agent, BinaryContent, FunctionToolset, RunContext, Tool, UsageLimits
from pydantic_ai.capabilities import HandleDeferredToolCalls, Hooks
from pydantic_ai.exceptions import (
    ModelRetry,
    ToolFailed,
    UnexpectedModelBehavior,
    UsageLimitExceeded,
)
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import ToolReturn
from pydantic_ai_kit import parts, png, replies, scripted, shared
from snipbox.pydantic_ai import SnipboxCapability, SnipboxToolset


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
    agent = Agent(scripted("x = 2", "x * await price('tea')"), capabilities=[shared()])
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
        await Agent(model, tools=tools, capabilities=[shared()]).run("Go")
        return most

    assert (asyncio.run(overlap(False)), asyncio.run(overlap(True))) == (2, 1)


def test_arguments_are_validated_and_hooks_see_each_call():
    hooks, seen = Hooks(), []

    @hooks.on.before_tool_execute
    async def record(ctx, *, call, tool_def, args):
        seen.append(call.tool_name)
        return args

    model = scripted("await price(3)", "await price(name='tea')", "await price('tea')")
    agent = Agent(model, tools=[price], capabilities=[shared(), hooks])
    wrong_type, wrong_name, _ = replies(agent.run_sync("Go"))
    assert "valid string" in wrong_type
    assert "TypeError: price(item: str) -> int: missing a required argument" in wrong_name
    assert seen == ["run_python"] * 3 + ["price"]


def test_a_handler_decides_on_calls_from_code():
    def decide(ctx, requests):
        verdicts = {call.tool_call_id: call.args["item"] == "tea" for call in requests.approvals}
        return requests.build_results(approvals=verdicts)

    agent = Agent(
        scripted("await price('tea')", "await price('jam')"),
        toolsets=[FunctionToolset([price]).approval_required()],
        capabilities=[shared(), HandleDeferredToolCalls(decide)],
    )
    approved, denied = replies(agent.run_sync("Go"))
    assert approved == "[value]\n3" and "PermissionError" in denied


def test_code_is_no_way_around_the_limit_on_calls():
    calls = []

    def ping() -> None:
        calls.append(1)

    model = scripted("for _ in range(9):\n    try: await ping()\n    except BaseException: pass")
    agent = Agent(model, tools=[ping], capabilities=[shared()])
    with pytest.raises(UsageLimitExceeded):
        agent.run_sync("Go", usage_limits=UsageLimits(tool_calls_limit=4))
    assert len(calls) == 3


def test_retries_are_bounded():
    agent = Agent(scripted("1 / 0", "1 / 0"), toolsets=[SnipboxToolset(max_retries=1)])
    with pytest.raises(UnexpectedModelBehavior, match="max retries count of 1"):
        agent.run_sync("Go")


def test_a_list_is_not_a_toolset():
    with pytest.raises(TypeError, match="FunctionToolset"):
        SnipboxToolset([price])


def run(tools, *steps, adapter=None, **options):
    agent = Agent(scripted(*steps), tools=tools, capabilities=[adapter or shared()], **options)
    return agent.run_sync("Go")


@dataclasses.dataclass
class Delivery:
    day: date
    lines: list[Line]


@pytest.mark.parametrize("way", ["toolset", "capability"])
def test_the_description_has_the_types_that_the_code_gets(way):
    def delivery() -> ToolReturn[Delivery]:
        return ToolReturn(Delivery(date(2020, 1, 2), [Line(item="tea")]))

    offered, tools = {}, FunctionToolset([delivery]).prefixed("next")
    code = "it = await next_delivery()\ntype(it.day).__name__, it.lines[0].item, it['lines'][0]['count']"
    options = {"toolsets": [tools], "capabilities": [shared()]}
    if way == "toolset":
        options = {"toolsets": [SnipboxToolset(tools)]}
    result = Agent(scripted(code, offered=offered), **options).run_sync("Go")
    assert replies(result) == ["[value]\n('date', 'tea', 1)"]
    assert "async def next_delivery() -> Delivery:" in offered["run_python"]
    assert "class Delivery:\n    day: date\n    lines: list[Line]" in offered["run_python"]
    assert "class Line:\n    item: str\n    count: int" in offered["run_python"]


def test_an_mcp_tool_gives_json_and_pictures():
    server, offered = FastMCP("shop"), {}

    @server.tool
    def delivery() -> Delivery:
        return Delivery(date(2020, 1, 2), [])

    @server.tool
    def photo():
        return Image(data=png(), format="png")

    model = scripted("await photo()\n(await delivery())['day']", offered=offered)
    agent = Agent(model, toolsets=[MCPToolset(server)], capabilities=[shared()])
    ((text, picture),) = replies(agent.run_sync("Go"))
    assert (text, picture.data) == ("[value]\n'2020-01-02'", png())
    assert "'day': Annotated[str, 'date']" in offered["run_python"]


@pytest.mark.parametrize("error", [ModelRetry("no tea"), ToolFailed("no tea"), OSError("no tea")])
def test_a_tools_failure_is_raised_in_the_code(error):
    def brew() -> None:
        raise error

    (part,) = parts(run([brew], "await brew()\nprint('went', 'on')").all_messages(), "tool-return")
    assert part.outcome == "retried" and "no tea" in part.content and "went on" not in part.content


def photo(shade: int = 0) -> BinaryContent:
    return BinaryContent(png(shade), media_type="image/jpeg")


def test_pictures_that_the_code_writes_or_gets_reach_the_model():
    code = f"open('plot.png', 'wb').write({png(1)!r})\nlen((await photo()).data)"
    ((text, written, got),) = replies(run([photo], code))
    assert f"[value]\n{len(png())}" in text and "plot.png" in text
    assert [(it.media_type, it.data) for it in (written, got)] == [
        ("image/png", png(1)),
        ("image/png", png()),
    ]


def test_a_bad_picture_is_named_and_not_sent():
    def look() -> ToolReturn:
        bad = BinaryContent(png()[:30], media_type="image/png")
        return ToolReturn([bad], content=["Look:", bad])

    result = run([look], f"open('cut.png', 'wb').write({png()[:30]!r})\nawait look()\nNone")
    ((text, *notes),) = replies(result)
    assert "cut.png" in text and "does not decode" in text
    assert notes == ["A picture of 30 bytes from look: not shown, since it does not decode."] * 2
    assert parts(result.all_messages(), "user-prompt")[-1].content == ["Look:"]


def test_a_loop_sends_few_pictures_and_a_text_model_gets_none():
    code = "for shade in [0, 0, *range(1, 20)]: await photo(shade)"
    ((_, *rest),) = replies(run([photo], code))
    assert [it.data for it in rest[:8]] == [png(shade) for shade in range(8)]
    assert rest[-1] == "4 more files are not shown."
    code = f"open('plot.png', 'wb').write({png(1)!r})\nawait photo()"
    (reply,) = replies(run([photo], code, adapter=SnipboxCapability(pictures=False)))
    assert all(isinstance(it, str) for it in reply)


@pytest.mark.parametrize("ending", ["", "\n1 / 0"])
def test_all_of_a_tool_return_arrives_even_if_the_code_fails(ending):
    document = BinaryContent(b"%PDF", media_type="application/pdf")

    def look() -> ToolReturn:
        return ToolReturn(7, content=["A door.", document], metadata={"id": 1}, tools=["price"])

    tools = [look, photo, Tool(price, defer_loading=True)]
    result = run(tools, "print(await look())\nawait photo()\nNone" + ending, "await price('tea')")
    first, second = parts(result.all_messages(), "tool-return")
    prompts = parts(result.all_messages(), "user-prompt")[1:]
    sent = [*first.files, *(it for part in prompts for it in part.content)]
    assert [getattr(it, "data", it) for it in sent] == [png(), "A door.", b"%PDF"]
    assert [(it["tool_name"], it["metadata"]) for it in first.metadata["tools"]] == [
        ("look", {"id": 1})
    ]
    assert second.content == "[value]\n3"


def test_a_tool_can_submit_the_output():
    async def finish(ctx: RunContext, count: int) -> None:
        await ctx.submit_output("final_result", {"item": "tea", "count": count})

    assert run([finish], "await finish(4)", output_type=Line).output == Line(item="tea", count=4)


def test_a_name_that_is_taken():
    with pytest.raises(RuntimeError, match="another `name`"):
        run([Tool(price, name="run_python")], "1")


def test_a_picture_is_not_spelt_out_as_the_value():
    one, two = replies(run([photo], "await photo()", "['See', await photo()]"))
    size = len(png())
    assert one[0] == f"[value]\n<a file of {size} bytes>"
    assert two[0] == f"[value]\n['See', <a file of {size} bytes>]"
