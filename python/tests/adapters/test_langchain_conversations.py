from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import RemoveMessage, ToolMessage, convert_to_openai_messages
from langchain_kit import LOST, Scripted, agent_for, code_tool, replies, request, thread
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph


def follow(result, *steps):
    return {"messages": [*result["messages"], *request(*steps)["messages"]]}


def by_hand(tool, rebuilds, **options):
    """A graph with a tool node of its own, which may make its own messages too."""

    def run(call):
        return (
            ToolMessage(tool.invoke(call["args"]), tool_call_id=call["id"])
            if rebuilds
            else tool.invoke(call)
        )

    graph = StateGraph(MessagesState)
    graph.add_node("llm", lambda state: {"messages": [Scripted().invoke(state["messages"])]})
    graph.add_node(
        "tools", lambda state: {"messages": [*map(run, state["messages"][-1].tool_calls)]}
    )
    graph.add_conditional_edges(
        "llm", lambda state: "tools" if state["messages"][-1].tool_calls else END
    )
    return graph.add_edge(START, "llm").add_edge("tools", "llm").compile(**options)


def test_conversations_without_a_thread_share_nothing():
    agent = agent_for()
    # Even one message object, and so one id, at the start of them all.
    same = request("try: seen += 1\nexcept NameError: seen = 1", "seen")
    assert [replies(each)[-1] for each in agent.batch([same] * 3)] == ["[value]\n1"] * 3
    assert replies(agent.invoke(follow(agent.invoke(same), "seen + 1")))[-1] == "[value]\n2"


@pytest.mark.parametrize("rebuilds", [False, True])
def test_a_tool_node_written_by_hand_keeps_users_apart(rebuilds):
    app = by_hand(code_tool(), rebuilds)
    assert replies(app.invoke(request("secret = 'alice'", "secret")))[-1] == "[value]\n'alice'"
    assert "NameError" in replies(app.invoke(request("secret")))[-1]


def test_a_call_with_no_identity_gets_a_fresh_session():
    tool = code_tool()
    tool.invoke("secret = 'alice'")
    reply = tool.invoke("secret")
    assert "NameError" in reply and LOST in reply


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_shared_example_leads_to_nobody_elses_variables(is_recorded):
    agent = agent_for()
    example = agent.invoke(request("2 + 2"))
    if not is_recorded:
        example["messages"][2].response_metadata.clear()
    agent.invoke(follow(example, "secret = 'alice'"))
    reply = replies(agent.invoke(follow(example, "secret")))[-1]
    assert "NameError" in reply and LOST in reply


def test_a_history_forged_from_ids_or_another_thread_reaches_nothing(invoke):
    agent = agent_for(checkpointer=InMemorySaver())
    alice = invoke(agent, request("secret = 'al' + 'ice'"), thread("alice"))
    reply = replies(invoke(agent, follow(alice, "secret"), thread("bob")))[-1]
    assert "NameError" in reply and LOST in reply

    agent = agent_for()
    alice = invoke(agent, request("secret = 'al' + 'ice'"))
    for mark in (
        None,
        1,
        {"token": []},
        {**alice["messages"][2].response_metadata["snipbox"], "token": "0"},
    ):
        alice["messages"][2].response_metadata["snipbox"] = mark
        assert "NameError" in replies(invoke(agent, follow(alice, "secret")))[-1]


def test_a_history_that_comes_back_as_plain_dicts_is_told_of_the_loss():
    agent = agent_for()
    history = convert_to_openai_messages(agent.invoke(request("x = 41"))["messages"])
    assert replies(agent.invoke(follow({"messages": history}, "1")))[-1].startswith(
        "The session's state"
    )


def test_a_thread_keeps_its_variables_on_any_replica(invoke):
    saver = InMemorySaver()
    one, other = agent_for(checkpointer=saver), agent_for(checkpointer=saver)
    invoke(one, request("n = 1"), thread(1))
    assert "NameError" in replies(invoke(one, request("n"), thread(2)))[-1]
    invoke(other, request("n += 1"), thread(1))
    assert replies(invoke(one, request("n"), thread(1)))[-1] == "[value]\n2"


def test_an_agent_that_is_a_node_keeps_its_variables(invoke):
    graph = StateGraph(MessagesState).add_node("analyst", agent_for()).add_edge(START, "analyst")
    app = graph.compile(checkpointer=InMemorySaver())
    invoke(app, request("x = 41"), thread(1))
    assert replies(invoke(app, request("x"), thread(1)))[-1] == "[value]\n41"


def test_variables_outlast_a_trimmed_history():
    agent = agent_for(checkpointer=InMemorySaver())
    messages = agent.invoke(request("x = 41"), thread(1))["messages"]
    agent.update_state(thread(1), {"messages": [RemoveMessage(it.id) for it in messages[:-1]]})
    assert replies(agent.invoke(request("x"), thread(1))) == ["[value]\n41"]


def test_each_fork_of_a_thread_has_the_variables_of_its_own_past(invoke):
    agent = agent_for(checkpointer=InMemorySaver())
    points = []
    for code in ("'nothing yet'", "seen = ['a']", "seen.append('b')"):
        invoke(agent, request(code), thread(1))
        points.append(agent.get_state(thread(1)).config)
    assert replies(invoke(agent, request("seen + ['c']"), points[1]))[-1] == "[value]\n['a', 'c']"
    assert replies(invoke(agent, request("seen"), points[2]))[-1] == "[value]\n['a', 'b']"
    assert "NameError" in replies(invoke(agent, request("seen"), points[0]))[-1]


def test_a_replay_from_before_the_first_call_begins_afresh():
    agent = agent_for(checkpointer=InMemorySaver())
    agent.invoke(request("try: n += 1\nexcept NameError: n = 1\nn"), thread(1))
    for point in [
        it for it in agent.get_state_history(thread(1)) if len(it.values["messages"]) in (1, 2)
    ]:
        assert replies(agent.invoke(None, point.config)) == ["[value]\n1"]


def test_without_marks_a_thread_goes_on_but_a_fork_is_told():
    saver = InMemorySaver()
    app = by_hand(code_tool(), True, checkpointer=saver)
    app.invoke(request("n = 1"), thread(1))
    point = app.get_state(thread(1)).config
    app = by_hand(code_tool(), True, checkpointer=saver)
    assert replies(app.invoke(request("n += 1\nn"), thread(1)))[-1] == "[value]\n2"
    assert LOST in replies(app.invoke(request("n"), point))[-1]


def test_a_subagent_has_variables_of_its_own(invoke):
    def delegate(code: str) -> str:
        """Asks the subagent."""
        return replies(create_agent(Scripted(), [tool]).invoke(request(code)))[-1]

    tool = code_tool(delegate)
    agent = create_agent(Scripted(), [tool], checkpointer=InMemorySaver())
    result = invoke(agent, request("mine = 1", "delegate('mine = 2; mine'), mine"), thread(1))
    assert replies(result)[-1] == "[value]\n('[value]\\n2', 1)"


@pytest.mark.parametrize("saves", [False, True])
def test_parallel_calls_take_turns(invoke, saves):
    steps = request("n = 0", "\n+++\n".join(["n += 1"] * 4), "n")
    agent = agent_for(checkpointer=InMemorySaver() if saves else None)
    assert replies(invoke(agent, steps, thread(1) if saves else None))[-1] == "[value]\n4"


def test_more_conversations_than_workers_keep_their_variables():
    tool = code_tool(max_workers=2)
    with ThreadPoolExecutor(5) as threads:
        list(threads.map(lambda n: tool.invoke(f"n = {n}", thread(n)), range(5)))
        texts = threads.map(lambda n: tool.invoke("n", thread(n)), range(5))
        assert list(texts) == [f"[value]\n{n}" for n in range(5)]


def test_the_oldest_conversation_makes_room_and_is_told():
    tool = code_tool(max_sessions=2)
    for name in "abc":
        tool.invoke(f"name = {name!r}", thread(name))
    assert tool.invoke("name", thread("b")) == "[value]\n'b'"
    assert LOST in tool.invoke("1", thread("a"))
    tool.close()
    assert LOST in tool.invoke("1", thread("b"))


def test_a_session_that_no_longer_replays_begins_afresh():
    saver = InMemorySaver()
    agent_for(checkpointer=saver).invoke(request("import json\nprint(json.dumps(1))"), thread(1))
    stricter = create_agent(Scripted(), [code_tool(allowlist="minimal")], checkpointer=saver)
    reply = replies(stricter.invoke(request("6 * 7"), thread(1)))[-1]
    assert LOST in reply and reply.endswith("42")


def test_a_full_journal_does_not_end_the_conversation():
    def load() -> str:
        """Loads."""
        return "x" * 3_000_000

    tool = code_tool(load, max_memory="16MiB")
    texts = [tool.invoke("len(load())", thread(1)) for _ in range(10)]
    lost = [LOST in text for text in texts].index(True)
    assert "journal" in texts[lost - 1] and texts[lost + 1] == "[value]\n3000000"


def test_what_is_saved_grows_with_the_conversation_and_stays_out_of_its_messages():
    def fetch(n: int) -> str:
        """Fetches."""
        return "".join(f"confidential {n} {line}\n" for line in range(1000))

    saver = InMemorySaver()
    agent = agent_for(fetch, checkpointer=saver)
    result = agent.invoke(request(*(f"_ = fetch({n})" for n in range(10))), thread(1))
    assert "confidential" not in repr(result) + repr(list(agent.get_state_history(thread(1))))
    saved = sum(len(blob) for key, (_, blob) in saver.blobs.items() if key[1].startswith("snipbox"))
    assert 10 < saved / len(fetch(0)) < 20
    saver.delete_thread("1")
    assert not saver.blobs


def test_files_go_in_and_out(invoke):
    tool = code_tool()
    agent = create_agent(Scripted(), [tool])
    tool.write("in.txt", "ada", 1)
    code = "with open('out.txt', 'w') as out: out.write(open('in.txt').read().upper())"
    assert "FileNotFoundError" in replies(invoke(agent, request(code), thread(2)))[-1]
    result = invoke(agent, request(code), thread(1))
    assert [tool.read("out.txt", it) for it in (1, thread(1), result, result["messages"])] == [
        b"ADA"
    ] * 4
    for conversation in (2, 3, []):
        with pytest.raises(FileNotFoundError, match="in.txt"):
            tool.read("in.txt", conversation)
    with pytest.raises(ValueError, match=r"\.\./up"):
        tool.write("../up", "", 1)
    result = invoke(agent, request("with open('a', 'w') as out: out.write('no thread')"))
    assert tool.read("a", result) == b"no thread"


def test_files_go_through_the_checkpointer_and_are_given_once():
    saver = InMemorySaver()
    code_tool().write("log", b"given", "t", checkpointer=saver)
    for _ in range(2):
        code = "with open('log', 'a') as log: log.write('+')"
        agent_for(checkpointer=saver).invoke(request(code), thread("t"))
    assert code_tool().read("log", "t", checkpointer=saver) == b"given++"


def test_docker_keeps_threads_and_their_files_apart(docker_image):
    tool, saver = code_tool(isolation="docker", image=docker_image), InMemorySaver()
    agent = create_agent(Scripted(), [tool], checkpointer=saver)
    tool.write("in.txt", "ada", 1)
    agent.invoke(request("name = open('in.txt').read()"), thread(1))
    assert replies(agent.invoke(request("import os\nos.listdir()"), thread(2))) == ["[value]\n[]"]
    assert replies(agent.invoke(request("name"), thread(1)))[-1] == "[value]\n'ada'"
    assert tool.read("in.txt", 1) == b"ada"
    tool.close()
    reply = replies(agent.invoke(request("open('in.txt').read()"), thread(1)))[-1]
    assert LOST in reply and reply.endswith("'ada'")
    tool.close()


def test_variables_that_a_summary_cut_off_are_said_to_be_lost(invoke):
    summarizer = GenericFakeChatModel(messages=iter(["x is 1"]))
    summary = SummarizationMiddleware(summarizer, trigger=("messages", 5), keep=("messages", 1))
    agent = agent_for(middleware=[summary])
    history = invoke(agent, request("x = 1"))["messages"]
    (reply,) = replies(invoke(agent, {"messages": history + request("x")["messages"]}))
    assert "NameError" in reply and LOST in reply
