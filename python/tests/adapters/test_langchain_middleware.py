import operator
from typing import Annotated

import pytest
import snipbox
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    LLMToolSelectorMiddleware,
    ModelCallLimitMiddleware,
    PIIDetectionError,
    PIIMiddleware,
    ToolCallLimitMiddleware,
    ToolRetryMiddleware,
    ToolSearchMiddleware,
    after_model,
    dynamic_prompt,
    wrap_tool_call,
)
from langchain.agents.middleware.tool_call_limit import ToolCallLimitExceededError
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_kit import Scripted, agent_for, code_tool, replies, request, thread
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

paid = []
TRY_FIVE = "for n in range(5):\n    try: pay(n)\n    except Exception as error: print(error)"


@pytest.fixture(autouse=True)
def nothing_paid():
    paid.clear()


def pay(amount: int) -> int:
    """Pays."""
    paid.append(amount)
    return amount


async def wire(amount: int) -> int:
    """Pays, and is awaited."""
    return pay(amount)


def customer() -> dict:
    """The customer."""
    return {"email": "ada@example.com", "age": 36}


class Around(AgentMiddleware):
    """Changes the model's request and its reply, under `invoke` and `ainvoke`."""

    def __init__(self, before=lambda it: it, after=lambda it: it):
        self.before, self.after = before, after

    def wrap_model_call(self, request, handler):
        return self.after(handler(self.before(request)))

    async def awrap_model_call(self, request, handler):
        return self.after(await handler(self.before(request)))


def only_for_admins(request):
    is_admin = request.runtime.context == "admin"
    return request.override(tools=[it for it in request.tools if is_admin or it.name != "pay"])


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_hidden_tool_cannot_be_called(invoke, is_listed):
    tools = [code_tool(pay, wire), *[pay] * is_listed]
    prompt = dynamic_prompt(lambda request: "Be brief.")
    agent = create_agent(Scripted(), tools, middleware=[prompt, Around(only_for_admins)])
    (reply,) = replies(invoke(agent, request("await wire(1)\npay(2)"), context="guest"))
    assert "PermissionError" in reply and "(Around)" in reply and "ignore_middleware" in reply
    invoke(agent, request("pay(3)"), context="admin")
    assert paid == [1, 3]


def test_middleware_can_be_ignored():
    hiding = Around(only_for_admins)
    for ignored in (hiding, Around):
        tool = code_tool(pay, ignore_middleware=[ignored])
        create_agent(Scripted(), [tool], middleware=[hiding]).invoke(request("pay(1)"))
    assert paid == [1, 1]


def test_a_filter_of_the_models_calls_holds(invoke):
    def drop_large(response):
        for message in response.result:
            message.tool_calls = [
                it for it in message.tool_calls if it["args"].get("amount", 0) < 2
            ]
        return response

    invoke(agent_for(pay, middleware=[Around(after=drop_large)]), request(TRY_FIVE))
    assert paid == [0, 1]


def test_a_tool_that_was_not_selected_or_found_cannot_be_called(invoke):
    class Selector(Scripted):
        def with_structured_output(self, schema):
            return RunnableLambda(lambda _: {"tools": ["run_python"]})

    for chooser in (
        LLMToolSelectorMiddleware(model=Selector()),
        ToolSearchMiddleware(searchable_tools=["pay"]),
    ):
        agent = create_agent(Scripted(), [pay, code_tool(pay, customer)], middleware=[chooser])
        (reply,) = replies(invoke(agent, request("print(customer()['age'])\npay(1)")))
        assert reply.startswith("36") and "does not offer pay" in reply and not paid


def test_a_limit_counts_calls_from_parallel_code_and_from_turn_to_turn(invoke):
    limits = [
        ToolCallLimitMiddleware(tool_name="pay", thread_limit=4),
        ModelCallLimitMiddleware(run_limit=2),
    ]
    agent = agent_for(pay, middleware=limits, checkpointer=InMemorySaver())
    invoke(agent, request("pay(7)\n+++\npay(7), pay(7)"), thread(1))
    assert agent.get_state(thread(1)).values["thread_model_call_count"] == 2
    assert "limit exceeded" in replies(invoke(agent, request(TRY_FIVE), thread(1)))[-1]
    assert paid == [7, 7, 7, 0]


def test_a_limit_counts_gathered_calls(invoke):
    agent = agent_for(wire, middleware=[ToolCallLimitMiddleware(tool_name="wire", run_limit=3)])
    code = "import asyncio\nawait asyncio.gather(*map(wire, range(9)), return_exceptions=True)"
    invoke(agent, request(code, "await wire(9)"))
    assert len(paid) == 3


def test_a_limit_counts_an_approved_call_once(invoke):
    middleware = [
        HumanInTheLoopMiddleware({"pay": True}),
        ToolCallLimitMiddleware(tool_name="pay", thread_limit=2),
    ]
    agent = agent_for(pay, middleware=middleware, checkpointer=InMemorySaver())
    result = invoke(agent, request(TRY_FIVE), thread(1))
    while "__interrupt__" in result:
        result = invoke(agent, Command(resume={"decisions": [{"type": "approve"}]}), thread(1))
    assert paid == [0, 1]


def test_code_cannot_catch_a_limit_that_ends_the_run(invoke):
    def limited(how):
        return agent_for(
            pay,
            middleware=[ToolCallLimitMiddleware(tool_name="pay", run_limit=1, exit_behavior=how)],
        )

    with pytest.raises(ToolCallLimitExceededError):
        invoke(limited("error"), request(TRY_FIVE))
    message = invoke(limited("end"), request(f"{TRY_FIVE}\nprint('went' + ' on')"))["messages"][2]
    assert message.status == "error" and "limit reached" in message.text
    assert "went on" not in message.text and paid == [0, 0]


def test_a_hooks_own_state_is_kept(invoke):
    class Spending(AgentState):
        spent: Annotated[int, operator.add]

    @after_model(state_schema=Spending)
    def budget(state, runtime):
        for call in state["messages"][-1].tool_calls:
            if call["name"] == "pay" and state["spent"] + call["args"]["amount"] > 5:
                return {
                    "messages": [ToolMessage("too much", tool_call_id=call["id"], status="error")]
                }
            return {"spent": call["args"].get("amount", 0)}
        return None

    result = invoke(agent_for(pay, middleware=[budget]), request("pay(1)\n+++\npay(1)", TRY_FIVE))
    assert paid == [1, 1, 0, 1, 2] and result["spent"] == 5


def test_the_code_gets_a_result_only_after_redaction(invoke):
    def guarded(strategy):
        return agent_for(
            customer,
            middleware=[PIIMiddleware("email", strategy=strategy, apply_to_tool_results=True)],
        )

    code = "found = customer()\nfound['email'][::-1], found['age']"
    assert replies(invoke(guarded("redact"), request(code))) == [
        "[value]\n(']LIAME_DETCADER[', 36)"
    ]
    with pytest.raises(PIIDetectionError):
        invoke(guarded("block"), request("try: customer()\nexcept Exception: pass"))


def test_a_tool_is_retried(invoke):
    def flaky() -> list:
        """Fails at first."""
        paid.append(0)
        return [1 // (len(paid) - 1)]

    agent = agent_for(flaky, middleware=[ToolRetryMiddleware(initial_delay=0, tools=["flaky"])])
    assert replies(invoke(agent, request("flaky()"))) == ["[value]\n[1]"]


def screen(request, handler):
    call = request.tool_call
    if call["args"].get("amount", 0) > 1:
        return ToolMessage("too much", tool_call_id=call["id"], status="error")
    message = handler(request)
    if call["name"] == "customer":
        message.content = f"<untrusted>{message.content}</untrusted>"
    return message


def test_a_wrapper_can_refuse_a_call_and_mark_a_result():
    agent = agent_for(pay, wire, customer, middleware=[wrap_tool_call(screen)])
    result = agent.invoke(request(TRY_FIVE, "await wire(1), await wire(2)", "customer()[:11]"))
    assert paid == [0, 1, 1] and replies(result)[-1] == "[value]\n'<untrusted>'"


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_the_wrapper_of_a_plain_tool_node_holds(invoke, is_wrapped):
    node = ToolNode([code_tool(pay)], wrap_tool_call=screen)
    graph = StateGraph(MessagesState).add_node("tools", node.with_retry() if is_wrapped else node)
    asking = Scripted().invoke(request(TRY_FIVE)["messages"])
    invoke(graph.add_edge(START, "tools").compile(), {"messages": [asking]})
    assert paid == [0, 1]


def test_a_limit_that_raises_still_counts_the_calls_that_happened(invoke):
    limit = ToolCallLimitMiddleware(tool_name="pay", thread_limit=2, exit_behavior="error")
    agent = agent_for(pay, middleware=[limit], checkpointer=InMemorySaver())
    for _ in range(3):
        with pytest.raises(ToolCallLimitExceededError):
            invoke(agent, request(TRY_FIVE), thread(1))
    assert paid == [0, 1]


@pytest.mark.parametrize(("name", "limit"), [("pay", 4), (None, 8)])
def test_a_limit_counts_calls_before_a_question_that_is_passed_over(invoke, name, limit):
    middleware = [
        ToolCallLimitMiddleware(tool_name=name, thread_limit=limit),
        HumanInTheLoopMiddleware({"customer": True}),
    ]
    agent = agent_for(pay, customer, middleware=middleware, checkpointer=InMemorySaver())
    for code in ("pay(7), customer()", "pay(8), customer()", "pay(9)", TRY_FIVE):
        invoke(agent, request(code), thread(1))
    assert paid == [7, 8, 9, 0]


def test_a_sum_has_each_call_once_however_its_code_ended(invoke):
    class Spending(AgentState):
        spent: Annotated[int, operator.add]

    @after_model(state_schema=Spending)
    def budget(state, runtime):
        return {
            "spent": sum(it["args"].get("amount", 0) for it in state["messages"][-1].tool_calls)
        }

    middleware = [budget, HumanInTheLoopMiddleware({"customer": True})]
    agent = agent_for(pay, customer, middleware=middleware, checkpointer=InMemorySaver())
    invoke(agent, request("pay(1), customer()"), thread(1))
    invoke(agent, request("pay(10), customer(), pay(100)"), thread(1))
    invoke(agent, Command(resume={"decisions": [{"type": "approve"}]}), thread(1))
    assert invoke(agent, request("pay(1000)", "pay(10000)"), thread(1))["spent"] == 11111


@pytest.mark.parametrize("checkpointer", [None, InMemorySaver])
def test_retrying_the_code_tool_repeats_no_call(invoke, checkpointer):
    middleware = [
        ToolRetryMiddleware(initial_delay=0),
        ToolCallLimitMiddleware(tool_name="pay", run_limit=2, exit_behavior="error"),
    ]
    agent = agent_for(pay, middleware=middleware, checkpointer=checkpointer and checkpointer())
    (reply,) = replies(invoke(agent, request(TRY_FIVE), checkpointer and thread(1)))
    assert paid == [0, 1] and "is not run again" in reply


def test_the_calls_of_retried_code_are_counted_once(invoke):
    middleware = [
        ToolRetryMiddleware(initial_delay=0),
        ToolCallLimitMiddleware(tool_name="pay", run_limit=2, exit_behavior="error"),
    ]
    agent = agent_for(pay, middleware=middleware, checkpointer=InMemorySaver())
    invoke(agent, request(TRY_FIVE), thread(1))
    invoke(agent, request("pay(9)"), thread(1))
    assert agent.get_state(thread(1)).values["thread_tool_call_count"] == {"pay": 3}


def test_an_edit_that_names_another_tool_is_told_to_the_model(invoke):
    middleware = [HumanInTheLoopMiddleware({"pay": True})]
    agent = agent_for(pay, wire, middleware=middleware, checkpointer=InMemorySaver())
    invoke(agent, request("pay(1) + 1"), thread(1))
    edit = {"type": "edit", "edited_action": {"name": "wire", "args": {"amount": 1}}}
    (reply,) = replies(invoke(agent, Command(resume={"decisions": [edit]}), thread(1)))
    assert "with wire(" in reply and reply.endswith("[value]\n2") and paid == [1]


@pytest.mark.parametrize(
    ("internal", "missing"),
    [
        ("snipbox._langchain.graph.keys.CONFIG_KEY_CALL", "the running graph"),
        ("snipbox._langchain.middleware.closure", "the agent's middleware"),
    ],
)
def test_nothing_runs_if_the_internals_have_changed(invoke, monkeypatch, internal, missing):
    agent = agent_for(pay, middleware=[Around(only_for_admins)])
    monkeypatch.setattr(internal, lambda _: {})
    with pytest.raises(snipbox.Error, match=f"cannot find {missing} in this version"):
        invoke(agent, request("pay(1)"), context="admin")
    assert not paid


def test_a_hooks_edit_in_place_outlasts_a_question(invoke):
    def send(rows: list) -> None:
        """Asks, and sends."""
        interrupt("send?")
        paid.extend(rows)

    @after_model
    def cap(state, runtime):
        for call in state["messages"][-1].tool_calls:
            del call["args"].get("rows", [])[1:]

    agent = agent_for(send, middleware=[cap], checkpointer=InMemorySaver())
    invoke(agent, request("send([1, 2])"), thread(1))
    invoke(agent, Command(resume="yes"), thread(1))
    assert paid == [1]
