import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_kit import Scripted, agent_for, code_tool, replies, request, thread
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt
from pydantic import ValidationError

ONE = thread(1)
LOOP = (
    "bills = [1, 2, 3]\n---\nnote('before')\nwhile bills: print(pay(bills.pop(0)))\nnote('after')"
)


class Bank:
    """Its agents are replicas: they share only the checkpointer. `how` says who asks."""

    def __init__(self, how="tool", invoke=None):
        self.how, self.invoke, self.saver, self.done = how, invoke, InMemorySaver(), []

    def tools(self):
        def note(text: str) -> None:
            """Notes."""
            self.done.append(text)

        def pay(amount: int) -> dict:
            """Pays."""
            if self.how == "tool" and interrupt({"args": {"amount": amount}}) != "yes":
                raise PermissionError("rejected")
            self.done.append(amount)
            return {"paid": amount}

        async def wire(amount: int) -> dict:
            """Pays, and is awaited."""
            return pay(amount)

        return note, pay, wire

    def agent(self, **options):
        asks = {"pay": True, "wire": True}
        middleware = (
            [] if self.how == "tool" else [HumanInTheLoopMiddleware(asks, interrupt_mode=self.how)]
        )
        return agent_for(
            *self.tools(), **{"checkpointer": self.saver, "middleware": middleware, **options}
        )

    def send(self, value, config=ONE):
        return self.invoke(self.agent(), value, config)

    def answer(self, kind="approve", **details):
        decision = {"type": kind, **details}
        if self.how == "tool":
            return "yes" if kind == "approve" else "no"
        return {"decisions": [decision]} if self.how == "batched" else decision

    def approve_all(self, result, by_id=False, agent=None):
        """Checks at each question that exactly what was approved so far has been paid."""
        approved = [each for each in self.done if isinstance(each, int)]
        while "__interrupt__" in result:
            assert [each for each in self.done if isinstance(each, int)] == approved
            (question,) = result["__interrupt__"]
            approved.append(amount(result))
            resume = {question.id: self.answer()} if by_id else self.answer()
            result = self.invoke((agent or self.agent)(), Command(resume=resume), ONE)
        assert [each for each in self.done if isinstance(each, int)] == approved
        return result


def amount(result):
    value = result["__interrupt__"][0].value
    return value.get("action_requests", [value])[0]["args"]["amount"]


@pytest.fixture(params=["tool", "batched", "per_call"])
def bank(request, invoke):
    return Bank(request.param, invoke)


@pytest.fixture
def asking(invoke):
    return Bank("tool", invoke)


def test_a_loop_of_approvals_runs_each_call_once_across_replicas(bank):
    result = bank.approve_all(bank.send(request(LOOP, "bills")), by_id=bank.how == "per_call")
    assert bank.done == ["before", 1, 2, 3, "after"]
    assert replies(result)[1:] == ["{'paid': 1}\n{'paid': 2}\n{'paid': 3}", "[value]\n[]"]


def test_what_was_approved_runs_though_the_code_is_random(asking):
    code = "import random, time\ntry: pay(random.getrandbits(40) + time.time_ns())\nexcept BaseException: note('caught')"
    asking.approve_all(asking.send(request(code)))
    assert len(asking.done) == 1


def test_gathered_calls_are_approved_one_by_one(bank):
    code = "import asyncio\n[it['paid'] for it in await asyncio.gather(*map(wire, [1, 2, 3]))]"
    assert replies(bank.approve_all(bank.send(request(code)))) == ["[value]\n[1, 2, 3]"]
    assert sorted(bank.done) == [1, 2, 3]


def in_tool_node(bank):
    """All the calls of a message are one task here."""
    graph = StateGraph(MessagesState).add_node("tools", ToolNode([code_tool(*bank.tools())]))
    graph.add_node("llm", lambda state: {"messages": [Scripted().invoke(state["messages"])]})
    graph.add_edge(START, "llm").add_edge("tools", "llm").add_conditional_edges(
        "llm", tools_condition
    )
    return graph.compile(checkpointer=bank.saver)


def as_node(bank):
    graph = StateGraph(MessagesState).add_node("clerk", bank.agent(checkpointer=None))
    return graph.add_edge(START, "clerk").compile(checkpointer=bank.saver)


@pytest.mark.parametrize("shape", [Bank.agent, in_tool_node, as_node])
def test_parallel_code_calls_wait_for_each_other(asking, shape):
    parallel = "a = note('a'), pay(1)\n+++\nb = note('b')\n+++\nc = pay(2), pay(3)"
    result = asking.invoke(shape(asking), request(parallel, "len([a, b, c])"), ONE)
    result = asking.approve_all(result, agent=lambda: shape(asking))
    assert sorted(map(str, asking.done)) == ["1", "2", "3", "a", "b"]
    assert replies(result)[-1] == "[value]\n3"


def test_parallel_code_calls_that_need_approval_themselves(asking):
    def send(value):
        middleware = [HumanInTheLoopMiddleware({"run_python": True}, interrupt_mode="per_call")]
        return asking.invoke(asking.agent(middleware=middleware), value, ONE)

    result = send(request("pay(1)\n+++\npay(2)"))
    result = send(Command(resume={it.id: {"type": "approve"} for it in result["__interrupt__"]}))
    for _ in range(2):
        result = send(Command(resume="yes"))
    assert sorted(asking.done) == [1, 2] and len(replies(result)) == 2


def test_a_rejection_is_raised_in_the_code(bank):
    bank.send(request("try: pay(1)\nexcept PermissionError as error: print(error)\npay(2)"))
    assert amount(bank.send(Command(resume=bank.answer("reject")))) == 2
    result = bank.send(Command(resume=bank.answer()))
    assert bank.done == [2] and "rejected" in replies(result)[0]


@pytest.mark.parametrize("how", ["batched", "per_call"])
def test_an_edit_runs_in_place_of_the_call_and_the_model_is_told(invoke, how):
    bank = Bank(how, invoke)
    bank.send(request("pay(9000)['paid']"))
    edit = bank.answer("edit", edited_action={"name": "pay", "args": {"amount": 5}})
    (reply,) = replies(bank.send(Command(resume=edit)))
    assert bank.done == [5]
    assert "reviewer replaced" in reply and reply.endswith("[value]\n5")


@pytest.mark.parametrize("how", ["batched", "per_call"])
def test_an_invalid_answer_can_be_given_again(invoke, how):
    bank = Bank(how, invoke)
    bank.send(request("try: pay(1)\nexcept Exception: pass"))
    with pytest.raises((ValueError, ValidationError)):
        bank.send(Command(resume=bank.answer("perhaps")))
    bank.send(Command(resume=bank.answer()))
    assert bank.done == [1]


def test_an_answer_is_not_used_for_the_next_question(asking):
    first = asking.send(request(LOOP))["__interrupt__"][0]
    asking.send(Command(resume="yes"))
    assert amount(asking.send(None)) == 2
    assert amount(asking.send(Command(resume={first.id: "yes"}))) == 2
    assert asking.done == ["before", 1]


def test_an_update_of_the_state_keeps_the_place(asking):
    asking.send(request(LOOP))
    asking.send(Command(resume="yes"))
    agent = asking.agent()
    agent.update_state(ONE, {"messages": agent.get_state(ONE).values["messages"][-1:]}, "model")
    asking.approve_all(asking.send(Command(resume="yes")))
    assert asking.done == ["before", 1, 2, 3, "after"]


def test_going_back_in_time_asks_again(asking):
    asking.send(request("bills = [1, 2]", "pay(bills.pop(0))"))
    point = asking.agent().get_state(ONE).config
    asking.send(Command(resume="yes"))
    asking.send(Command(resume="yes"), point)
    assert asking.done == [1]
    assert amount(asking.send(None, point)) == 1
    assert asking.done == [1]
    asking.send(Command(resume="yes"))
    assert asking.done == [1, 1]


def test_a_question_that_is_passed_over_leaves_no_trace(asking):
    asking.send(request("bills = [1, 2]", "pay(bills.pop(0))"))
    assert replies(asking.send(request("bills")))[-1] == "[value]\n[1, 2]"
    assert asking.done == []


def test_a_call_is_not_repeated_after_a_crash():
    class Crash(BaseException):
        pass

    paid, saver = [], InMemorySaver()

    def pay() -> None:
        """Pays."""
        paid.append(interrupt("pay?"))
        raise Crash

    agent_for(pay, checkpointer=saver).invoke(request("pay()"), ONE)
    with pytest.raises(Crash):
        agent_for(pay, checkpointer=saver).invoke(Command(resume="yes"), ONE)
    result = agent_for(pay, checkpointer=saver).invoke(Command(resume="yes"), ONE)
    assert paid == ["yes"] and "may have happened" in replies(result)[0]


@pytest.mark.parametrize("by_id", [False, True])
def test_a_subagents_questions_come_through_the_code(asking, by_id):
    def delegate(code: str) -> str:
        """Asks the subagent."""
        return replies(asking.agent(checkpointer=None).invoke(request(code)))[-1]

    def manager():
        return agent_for(delegate, checkpointer=asking.saver)

    code = "[delegate(f'note(\"{n}\"); pay({n}), pay({n + 1})') for n in (1, 3)]"
    asking.approve_all(asking.invoke(manager(), request(code), ONE), by_id, manager)
    assert asking.done == ["1", 1, 2, "3", 3, 4]


def test_a_tool_may_ask_twice_and_have_tasks(invoke):
    saver, drawn = InMemorySaver(), []

    @task
    def draw(name):
        drawn.append(name)
        return name

    def ask(name: str) -> list:
        """Asks."""
        return [draw(name).result(), interrupt("first"), interrupt("second")]

    result = invoke(agent_for(ask, checkpointer=saver), request("ask('a') + ask('b')"), ONE)
    for answer in range(4):
        result = invoke(agent_for(ask, checkpointer=saver), Command(resume=answer), ONE)
    assert replies(result) == ["[value]\n['a', 0, 1, 'b', 2, 3]"] and drawn == ["a", "b"]


def test_a_node_that_calls_the_tool_twice_repeats_neither(asking):
    def app():
        tool = code_tool(*asking.tools())
        graph = StateGraph(MessagesState)
        graph.add_node(
            "work", lambda _: {"messages": [tool.invoke("note('x'); pay(1)") for _ in range(2)]}
        )
        return graph.add_edge(START, "work").compile(checkpointer=asking.saver)

    asking.approve_all(asking.invoke(app(), {"messages": []}, ONE), agent=app)
    assert asking.done == ["x", 1, "x", 1]


def test_without_a_checkpointer_an_approval_is_refused(bank):
    (reply,) = replies(bank.invoke(bank.agent(checkpointer=None), request("pay(1)")))
    assert "PermissionError" in reply and "checkpointer" in reply and not bank.done


def test_in_docker_an_approval_is_refused(docker_image):
    bank = Bank()
    tool = code_tool(*bank.tools(), isolation="docker", image=docker_image)
    agent = create_agent(Scripted(), [tool], checkpointer=bank.saver)
    (reply,) = replies(agent.invoke(request("note('ran'); pay(1)"), ONE))
    tool.close()
    assert "PermissionError" in reply and "isolation='process'" in reply and bank.done == ["ran"]


def test_arguments_are_the_same_after_the_question(invoke):
    given = []

    def send(rows: dict) -> None:
        """Sends."""
        given.append(rows)
        interrupt("send?")

    agent = agent_for(send, checkpointer=InMemorySaver())
    invoke(agent, request("send({'pair': (1, 2), 'wei': 10**20})"), ONE)
    invoke(agent, Command(resume="yes"), ONE)
    assert given == [{"pair": (1, 2), "wei": 10**20}] * 2


def test_a_question_that_cannot_be_saved_is_refused_in_the_code(bank):
    (reply,) = replies(bank.send(request("pay(10**20)")))
    assert "PermissionError" in reply and "cannot save" in reply and not bank.done
