"""Variables and files belong to one conversation, and last as long as its messages."""

import asyncio
import json

import pytest
from pydantic_ai import Agent, FunctionToolset, ModelResponse, TextPart, Tool, ToolCallPart
from pydantic_ai.capabilities import Hooks, ProcessHistory
from pydantic_ai.conversation_store import InMemoryConversationStore
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai_kit import parts, replies, scripted, shared, through_json
from snipbox.pydantic_ai import SnipboxCapability, SnipboxToolset

LOST = "state was lost"


def obedient(messages, info):
    """Runs the user's last text as code. Its call ids are always the same."""
    last = messages[-1].parts[-1]
    if last.part_kind != "user-prompt":
        return ModelResponse([TextPart("done")])
    code = last.content if isinstance(last.content, str) else last.content[0]
    return ModelResponse([ToolCallPart("run_python", {"code": code}, "call")])


class Chat:
    def __init__(self, adapter=None, tools=(), capabilities=(), **options):
        self.adapter = adapter or shared(**options)
        if isinstance(self.adapter, SnipboxToolset):
            self.agent = Agent(FunctionModel(obedient), toolsets=[self.adapter])
        else:
            capabilities = [self.adapter, *capabilities]
            self.agent = Agent(FunctionModel(obedient), tools=tools, capabilities=capabilities)

    def __call__(self, prompt, after=None, **options):
        history = after if after is None or isinstance(after, list) else after.all_messages()
        return self.agent.run_sync(prompt, message_history=history, **options)


def afresh(prompt, after=None):
    """With no session in memory, as after a restart."""
    shared().close()
    return Chat()(prompt, after)


def last(result):
    return replies(result)[-1]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("way", ["toolset", "capability"])
def test_variables_last_across_turns_and_failures(way, restarts):
    calls = []
    tick = Tool(lambda: calls.append(1) or len(calls), name="tick")

    chat = Chat(SnipboxToolset(FunctionToolset([tick])) if way == "toolset" else None, [tick])
    history = []
    for code in ["x = [await tick()]", "x.append(await tick())\n1 / 0", "x"]:
        if restarts:
            chat.adapter.close()
        result = chat(code, through_json(history))
        history += result.new_messages()
    assert (last(result), len(calls)) == ("[value]\n[1, 2]", 2)


def test_neither_an_id_nor_a_shared_beginning_shares_variables():
    chat = Chat()
    beginning = chat("x = ['shared']", conversation_id="same")
    ada = chat("x.append('ada')", beginning)
    assert last(chat("x", beginning)) == "[value]\n['shared']"
    assert "NameError" in last(chat("x", conversation_id="same"))
    assert last(chat("x", ada)) == "[value]\n['shared', 'ada']"


def test_a_cancelled_call_leaves_nothing_for_a_fork():
    async def main():
        reached = asyncio.Event()

        async def hang() -> None:
            reached.set()
            await asyncio.Event().wait()

        agent = Chat(tools=[hang]).agent
        beginning = (await agent.run("x = 'shared'")).all_messages()
        task = asyncio.create_task(agent.run("x = 'ada'\nawait hang()", message_history=beginning))
        await reached.wait()
        task.cancel()
        await asyncio.wait([task])
        return await agent.run("x", message_history=beginning)

    assert last(asyncio.run(main())) == "[value]\n'shared'"


@pytest.mark.parametrize(
    "metadata",
    [
        None,
        {"snipbox": 7},
        {"snipbox": {"tool": "run_python", "token": "guess"}},
        {"snipbox": {"tool": "run_python", "token": "guess", "delta": "é"}},
        {"snipbox": {"tool": "run_python", "token": "loop", "base": "loop", "delta": ""}},
    ],
)
def test_a_forged_or_stripped_history_gets_a_new_session_and_is_told(metadata):
    chat = Chat()
    history = through_json(chat("x = 'secret'").all_messages())
    parts(history, "tool-return")[0].metadata = metadata
    result = chat("y = 1\nx", history)
    assert LOST in last(result) and "NameError" in last(result)
    assert last(chat("y", result)) == "[value]\n1"


def test_a_history_that_is_cut_keeps_its_variables_or_says_so():
    def last_turns(messages):
        starts = [at for at, it in enumerate(messages) if it.parts[0].part_kind == "user-prompt"]
        return messages[starts[-2:][0] :]

    chat = Chat(capabilities=[ProcessHistory(last_turns)])
    result = chat("n = 0")
    for _ in range(4):
        result = chat("n += 1", result)
    assert last(chat("n", result)) == "[value]\n4"
    result = afresh("n = 0")
    result = afresh("n += 1", result)
    assert LOST in last(afresh("n", result.new_messages()))
    assert "new session" in last(afresh("n", [result.new_messages()[0], result.new_messages()[-1]]))


def test_a_history_grows_by_what_each_turn_adds():
    chat = Chat(tools=[Tool(lambda: "x" * 10_000, name="fetch")])
    result = None
    for _ in range(20):
        result = chat("page = await fetch()", result)
    assert len(ModelMessagesTypeAdapter.dump_json(result.all_messages())) < 20 * 30_000
    model = scripted(["page = await fetch()"] * 20)
    result = chat.agent.run_sync("Go", model=model)
    assert len(ModelMessagesTypeAdapter.dump_json(result.all_messages())) < 20 * 30_000
    assert last(afresh("len(page)", through_json(result.all_messages()))) == "[value]\n10000"


def test_a_full_journal_does_not_end_the_conversation():
    chat = Chat(tools=[Tool(lambda: "x" * (1 << 20), name="fetch")], max_memory="16MiB")
    too_much = "for _ in range(40): await fetch()"
    result = chat(too_much, chat("x = 1"))
    assert "journal" in last(result) and last(chat("x", result)) == "[value]\n1"
    reply = last(chat("len(await fetch())", chat(too_much, result)))
    assert LOST in reply and reply.endswith("[value]\n1048576")


def test_files_go_in_with_a_prompt_and_come_out_of_a_result():
    chat = Chat()
    file = chat.adapter.attach("in.csv", "7,8")
    first = chat(["open('out.txt', 'w').write(open('in.csv').read() + ',9')", file])
    second = chat("open('in.csv', 'w').write('changed')", first)
    third = afresh("open('in.csv').read()", through_json(second.all_messages()))
    assert last(third) == "[value]\n'changed'"
    assert chat.adapter.read("out.txt", first) == b"7,8,9"
    assert SnipboxCapability().read("in.csv", through_json(second.all_messages())) == b"changed"
    assert chat.adapter.read("in.csv", first.conversation) == b"7,8"
    assert "FileNotFoundError" in last(chat("open('in.csv')"))
    assert "7,8" not in file.content
    with pytest.raises(FileNotFoundError):
        chat.adapter.read("none.txt", first)
    with pytest.raises(FileNotFoundError, match="has run no code"):
        chat.adapter.read("in.csv", [])
    with pytest.raises(TypeError, match="result or a list of messages"):
        chat.adapter.read("in.csv", first.conversation_id)
    assert "'../up' is not there" in last(chat(["1", chat.adapter.attach("../up", b"")]))


def test_docker_keeps_conversations_in_memory_and_apart(docker_image):
    chat = Chat(isolation="docker", image=docker_image, cpus=2)
    try:
        first = chat(["x = open('in.txt').read()", chat.adapter.attach("in.txt", "ada")])
        assert last(chat("import os\nos.listdir('.')")) == "[value]\n[]"
        second = chat("x", first)
        assert (last(second), chat.adapter.read("in.txt", second)) == ("[value]\n'ada'", b"ada")
        assert LOST in last(chat("x", first))
    finally:
        chat.adapter.close()


def test_a_hook_gets_the_reply_as_text_and_loses_no_variable():
    async def redact(ctx, *, call, tool_def, args, result):
        return result.replace("secret", "***")

    chat = Chat(capabilities=[Hooks(after_tool_execute=redact)])
    result = chat("x = 'secret'\nx")
    assert (last(result), last(afresh("len(x)", result))) == ("[value]\n'***'", "[value]\n6")


@pytest.mark.parametrize("way", ["toolsets", "capabilities"])
def test_code_in_the_last_response_of_a_stored_run(way):
    adapter, store = (
        SnipboxToolset() if way == "toolsets" else shared(),
        InMemoryConversationStore(),
    )
    model = scripted(["x = 41", ToolCallPart("final_result", {"response": 1})], "x + 1")
    agent = Agent(model, **{way: [adapter]})

    async def main():
        first = await agent.run("Go", output_type=int)
        await store.save(first.conversation)
        adapter.close()
        return await agent.run("More", conversation=await store.load(first.conversation_id))

    assert last(asyncio.run(main())) == "[value]\n42"


@pytest.mark.parametrize("way", ["toolsets", "capabilities"])
def test_code_in_the_last_response_of_a_stream(way):
    adapter = SnipboxToolset(timeout=120) if way == "toolsets" else shared()
    steps = ["x = 1", "x += 1\n1 / 0", "x += 1\nprint(x, file=open('x.txt', 'w'))", "x"]

    async def stream(messages, info):
        # Text makes this the last response. All the calls have one id.
        yield "Here."
        yield {1: DeltaToolCall("run_python", json.dumps({"code": steps.pop(0)}), tool_call_id="1")}

    agent = Agent(FunctionModel(stream_function=stream), **{way: [adapter]})

    async def main():
        stored = []
        while steps:
            adapter.close()
            async with agent.run_stream("Go", message_history=stored) as result:
                await result.get_output()
                stored = through_json(result.all_messages())
        return stored

    stored = asyncio.run(main())
    assert parts(stored, "tool-return")[-1].content == "[value]\n3"
    assert adapter.read("x.txt", stored) == b"3\n"
