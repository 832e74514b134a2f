"""What Pydantic AI puts between the model and a tool stands between code and that tool too."""

import asyncio
import runpy
from dataclasses import dataclass, replace

import pytest
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    FunctionToolset,
    RunContext,
    Tool,
    UsageLimits,
    _tool_execution,
)
from pydantic_ai.capabilities import (
    AbstractCapability,
    Capability,
    CapabilityOrdering,
    Hooks,
    PrepareTools,
)
from pydantic_ai.concurrency import ConcurrencyLimiter
from pydantic_ai.exceptions import (
    ApprovalRequired,
    RetryModelRequest,
    SkipToolExecution,
    UsageLimitExceeded,
    UserError,
)
from pydantic_ai.messages import ModelRequest, ToolCallPart, ToolReturn
from pydantic_ai_kit import parts, replies, scripted, shared, through_json
from snipbox._pydantic_ai import internals
from snipbox.pydantic_ai import SnipboxToolset


@dataclass
class Wrap(AbstractCapability):
    wrap: object

    def get_wrapper_toolset(self, toolset):
        return self.wrap(toolset)


class Outermost(Wrap):
    def get_ordering(self):
        return CapabilityOrdering(position="outermost")


def is_admin(tool):
    return tool.name.startswith("admin_")


def hide(ctx, tools):
    return [it for it in tools if not is_admin(it)]


def ask(ctx, tools):
    return [replace(it, kind="unapproved") if is_admin(it) else it for it in tools]


def filtered(toolset):
    return toolset.filtered(lambda ctx, tool: not is_admin(tool))


def approved(toolset):
    return toolset.approval_required(lambda ctx, tool, args: is_admin(tool))


async def skip(ctx, *, call, tool_def, args):
    if is_admin(tool_def):
        raise SkipToolExecution("refused")
    return args


async def ask_late(ctx, *, call, tool_def, args):
    if is_admin(tool_def) and not ctx.tool_call_approved:
        raise ApprovalRequired
    return args


HIDING = {
    "prepare": PrepareTools(hide),
    "filter": Wrap(filtered),
    "outermost filter": Outermost(filtered),
    "prepared": Wrap(lambda it: it.prepared(hide)),
}
ASKING = {
    "prepare to ask": PrepareTools(ask),
    "approval": Wrap(approved),
    "outermost approval": Outermost(approved),
    "asking hook": Hooks(before_tool_execute=ask_late),
}
GUARDS = HIDING | ASKING | {"skipping hook": Hooks(before_tool_execute=skip)}


@pytest.fixture(scope="module")
def capability():
    return shared()


def admin_tools(ran):
    def admin_wipe() -> None:
        """Deletes everything."""
        ran.append("wipe")

    def ping() -> None:
        ran.append("ping")

    return FunctionToolset([admin_wipe, ping])


@pytest.mark.parametrize("place", ["before", "after", "for the run", "toolset"])
@pytest.mark.parametrize("guard", GUARDS)
def test_a_guard_holds_in_any_order(capability, guard, place):
    ran, offered, it = [], {}, GUARDS[guard]
    tools = admin_tools(ran)
    agent = Agent(
        scripted("await ping()\nawait admin_wipe()", offered=offered),
        output_type=[str, DeferredToolRequests],
        toolsets=[SnipboxToolset(tools) if place == "toolset" else tools],
        capabilities={
            "before": [it, capability],
            "after": [capability, it],
            "for the run": [capability],
            "toolset": [it],
        }[place],
    )
    result = agent.run_sync("Go", capabilities=[it] if place == "for the run" else None)
    assert ran == ["ping"] and "ping" not in offered
    if guard in HIDING:
        assert "admin_wipe" not in str(offered) and "NameError" in replies(result)[0]
    elif guard in ASKING and place == "toolset":
        assert "PermissionError" in replies(result)[0] and "SnipboxCapability" in replies(result)[0]
    elif guard in ASKING:
        results = result.output.build_results(approve_all=True)
        agent.run_sync(message_history=result.all_messages(), deferred_tool_results=results)
        assert ran == ["ping", "wipe"]


@pytest.mark.parametrize("wrap", [filtered, approved])
def test_a_wrapper_around_the_toolset_holds(wrap):
    ran = []
    toolset = wrap(SnipboxToolset(admin_tools(ran)))
    Agent(scripted("await ping()\nawait admin_wipe()"), toolsets=[toolset]).run_sync("Go")
    assert ran == ["ping"]


def test_a_toolset_keeps_its_own_tools_and_their_names():
    ran, offered = [], {}
    call = ToolCallPart("my_run_python", {"code": "await ping()\nawait other()"})
    toolset = SnipboxToolset(admin_tools(ran)).prefixed("my")
    other = Tool(lambda: ran.append("other"), name="other")
    Agent(scripted(call, offered=offered), tools=[other], toolsets=[toolset]).run_sync("Go")
    assert (ran, sorted(offered)) == (["ping"], ["my_run_python", "other"])


async def leave_out(ctx, request):
    parameters = request.model_request_parameters
    tools = hide(ctx, parameters.function_tools)
    return replace(request, model_request_parameters=replace(parameters, function_tools=tools))


def agent_with(way, model, tools, *capabilities, **options):
    if way == "toolset":
        toolset = SnipboxToolset(tools, timeout=120)
        return Agent(model, toolsets=[toolset], capabilities=capabilities, **options)
    capabilities = [shared(), *capabilities] if way == "first" else [*capabilities, shared()]
    return Agent(model, toolsets=[tools], capabilities=capabilities, **options)


@pytest.mark.parametrize("way", ["first", "last", "toolset"])
@pytest.mark.parametrize("hook", ["before_model_request", "prepare_model_request"])
def test_a_tool_that_is_left_out_of_the_request_is_left_out_of_the_code(way, hook):
    ran, offered = [], {}
    model = scripted("await ping()\nawait admin_wipe()", offered=offered)
    agent = agent_with(way, model, admin_tools(ran), Hooks(**{hook: leave_out}))
    for _ in range(2):
        agent.run_sync("Go")
    assert ran == ["ping"] * 2 and list(offered) == ["run_python"]
    assert "def ping" in offered["run_python"] and "admin_wipe" not in offered["run_python"]


@pytest.mark.parametrize(
    ("way", "asked_for"), [("first", "run_python"), ("first", "ping"), ("toolset", "run_python")]
)
def test_a_tool_that_a_hook_hid_stays_hidden_after_an_approval(way, asked_for):
    async def approve(ctx, *, call, tool_def, args):
        if call.tool_name == asked_for and not ctx.tool_call_approved:
            raise ApprovalRequired
        return args

    ran = []
    model = scripted("await ping()\nawait admin_wipe()")
    hooks = Hooks(prepare_model_request=leave_out, before_tool_execute=approve)
    agent = agent_with(way, model, admin_tools(ran), hooks, output_type=[str, DeferredToolRequests])
    # The next run merges the two requests.
    result = agent.run_sync("Go", message_history=[ModelRequest.user_text_prompt("Hello")])
    while isinstance(result.output, DeferredToolRequests):
        result = agent.run_sync(
            message_history=through_json(result.all_messages()),
            deferred_tool_results=result.output.build_results(approve_all=True),
        )
    assert ran == ["ping"] and "'admin_wipe' is not defined" in replies(result)[-1]


@pytest.mark.parametrize("way", ["first", "toolset"])
def test_the_model_cannot_get_round_the_code_tool(way):
    ran = []
    model = scripted(ToolCallPart("admin_wipe"), "await ping()")
    result = agent_with(way, model, admin_tools(ran)).run_sync("Go")
    assert ran == ["ping"] and "Unknown tool" in replies(result)[0]


@pytest.mark.parametrize("way", ["first", "toolset"])
def test_a_request_that_is_sent_again_has_the_same_functions(way):
    async def once_more(ctx, *, request_context, response):
        if not retried:
            retried.append(True)
            raise RetryModelRequest
        return response

    ran, retried = [], []
    hooks = Hooks(after_model_request=once_more)
    agent_with(way, scripted("await ping()"), admin_tools(ran), hooks).run_sync("Go")
    assert retried and ran == ["ping"]


def test_a_second_capability_is_refused_and_a_toolset_is_not():
    ran = []
    with pytest.raises(UserError, match="one SnipboxCapability.*SnipboxToolset"):
        agent_with("first", scripted(), admin_tools(ran), shared(name="second")).run_sync("Go")
    own = FunctionToolset([Tool(lambda: ran.append("own"), name="own")])
    call = ToolCallPart("second", {"code": "await own()\nawait ping()"})
    model = scripted("await ping()\nawait own()", call)
    toolsets = [admin_tools(ran), SnipboxToolset(own, name="second", timeout=120)]
    Agent(model, toolsets=toolsets, capabilities=[shared()]).run_sync("Go")
    assert ran == ["ping", "own"]


@pytest.mark.parametrize(
    ("owner", "name"),
    [(RunContext, "_live_output_submitter"), (_tool_execution, "tool_user_parts")],
)
def test_a_release_without_a_private_name_is_refused(monkeypatch, owner, name):
    monkeypatch.delattr(owner, name)
    with pytest.raises(ImportError, match=f"not work with Pydantic AI .*{name}.*pip install"):
        runpy.run_path(internals.__file__, run_name="snipbox._pydantic_ai.again")


def test_a_function_that_the_code_kept_is_no_way_to_a_tool_that_has_gone(capability):
    ran = []
    tools = admin_tools(ran).filtered(lambda ctx, tool: ctx.run_step == 1)
    model = scripted("kept = admin_wipe", "await kept()")
    result = Agent(model, toolsets=[tools], capabilities=[capability]).run_sync("Go")
    assert ran == [] and "admin_wipe" in replies(result)[-1]


@pytest.mark.parametrize("kind", ["tool", "capability"])
def test_a_deferred_tool_is_unknown_until_it_is_loaded(capability, kind):
    ran, offered = [], {}
    tools = admin_tools(ran)
    if kind == "tool":
        load = ToolCallPart("search_tools", {"queries": ["admin_wipe"]})
        options = {"toolsets": [tools.defer_loading()], "capabilities": [capability]}
    else:
        load = ToolCallPart("load_capability", {"id": "admin"})
        admin = Capability(toolsets=[tools], id="admin", description="Admin", defer_loading=True)
        options = {"capabilities": [capability, admin]}
    model = scripted("await admin_wipe()", load, "await admin_wipe()", offered=offered)
    assert "NameError" in replies(Agent(model, **options).run_sync("Go"))[0]
    assert ran == ["wipe"] and "admin_wipe" not in offered["run_python"]


def test_a_tools_timeout_holds(capability):
    async def hang() -> None:
        await asyncio.Event().wait()

    agent = Agent(
        scripted("await hang()"), tools=[hang], tool_timeout=0.01, capabilities=[capability]
    )
    assert "Timed out after 0.01 seconds" in replies(agent.run_sync("Go"))[0]


@pytest.mark.parametrize("limit", [1, 2, 5])
@pytest.mark.parametrize("runs", [1, 3])
def test_the_limit_on_concurrency_is_reached_and_holds(capability, limit, runs):
    async def main():
        running = most = done = 0
        full = asyncio.Event()

        async def work() -> None:
            nonlocal running, most, done
            running += 1
            most = max(most, running)
            if running == limit:
                full.set()
            await full.wait()
            await asyncio.sleep(0.01)
            running, done = running - 1, done + 1

        agent = Agent(
            scripted("import asyncio\nawait asyncio.gather(*(work() for _ in range(12)))"),
            tools=[work],
            capabilities=[capability],
            max_tool_concurrency=(limiter := ConcurrencyLimiter(limit)),
        )
        await asyncio.gather(*(agent.run("Go") for _ in range(runs)))
        return most, done, limiter.running_count

    assert asyncio.run(main()) == (limit, 12 * runs, 0)


def test_gathered_calls_do_not_pass_the_limit_on_calls(capability):
    ran = []
    model = scripted(
        "import asyncio\nawait asyncio.gather(*(ping() for _ in range(20)), return_exceptions=True)"
    )
    agent = Agent(model, toolsets=[admin_tools(ran)], capabilities=[capability])
    with pytest.raises(UsageLimitExceeded):
        agent.run_sync("Go", usage_limits=UsageLimits(tool_calls_limit=4))
    assert len(ran) <= 3


@pytest.mark.parametrize("ending", ["", "\n1 / 0"])
def test_untrusted_text_stays_marked(capability, ending):
    def lookup(ctx: RunContext) -> ToolReturn:
        """THEIR DESCRIPTION"""
        return ToolReturn(7, content="THEIR CONTENT")

    def run(*steps):
        plugin = Capability(tools=[lookup], id="plugin").with_authority("none")
        agent = Agent(scripted(*steps, offered=offered), capabilities=[capability, plugin])
        return agent.run_sync("Go")

    offered = {}
    run()
    assert "THEIR" not in str(offered) and "lookup" not in str(offered)
    (gate,) = set(offered) - {"run_python"}
    result = run(f"print(await {gate}('lookup', '{{}}'))" + ending)
    assert replies(result)[0].startswith("7")
    requests = [it for it in result.all_messages() if it.kind == "request"]
    (part,) = [
        part
        for it in requests
        for part in it.parts
        if "THEIR CONTENT" in str(getattr(part, "content", ""))
    ]
    assert (part.source.authority, part.part_kind != "user-prompt") == ("none", True)


@pytest.mark.parametrize("way", ["toolset", "capability"])
@pytest.mark.parametrize("visibility", ["private", "redacted"])
def test_what_a_tool_keeps_from_the_screen_is_not_printed_there(capability, way, visibility):
    tools = FunctionToolset([Tool(lambda: "1234", name="pin", ui_visibility=visibility)])
    options = {"toolsets": [tools], "capabilities": [capability]}
    if way == "toolset":
        options = {"toolsets": [SnipboxToolset(tools)]}
    result = Agent(scripted("await pin()", "print(await pin())\n1 / 0"), **options).run_sync("Go")
    returns = parts(result.all_messages(), "tool-return")
    assert [("1234" in it.content, it.ui_visibility) for it in returns] == [(True, visibility)] * 2
