"""What a person approved is what runs, once."""

import asyncio
from datetime import date

import pytest
from pydantic_ai import (
    Agent,
    BinaryContent,
    DeferredToolRequests,
    FunctionToolset,
    RunContext,
    Tool,
)
from pydantic_ai.capabilities import Capability, HandleDeferredToolCalls
from pydantic_ai.exceptions import ApprovalRequired, CallDeferred
from pydantic_ai.messages import ImageUrl, ToolCallPart, ToolReturn, sanitize_messages
from pydantic_ai.tools import ToolApproved, ToolDenied
from pydantic_ai_kit import parts, png, replies, scripted, shared, through_json


class Bank:
    """Each run has a new agent, no session in memory, and the history as JSON, as after a restart."""

    def __init__(self, *steps, guard="static", **options):
        self.steps, self.guard, self.options = steps, guard, options
        self.paid, self.logged, self.seen, self.stored = [], [], [], []

    def agent(self, **options):
        def pay(ctx: RunContext, who: str, amount: int) -> date:
            if self.guard == "body" and not ctx.tool_call_approved:
                raise ApprovalRequired({"why": "much"})
            if who == "nobody":
                raise KeyError(who)
            self.paid.append((who, amount))
            return date(2020, 1, amount)

        def log(text: str) -> None:
            self.logged.append(text)

        guarded = FunctionToolset([Tool(pay, requires_approval=self.guard == "static")])
        return Agent(
            scripted(*self.steps, seen=self.seen),
            tools=[log],
            toolsets=[guarded.approval_required() if self.guard == "wrapper" else guarded],
            capabilities=[shared(**self.options)],
            **{"output_type": [str, DeferredToolRequests], **options},
        )

    def run(self, prompt=None, results=None):
        shared(**self.options).close()
        self.result = self.agent().run_sync(
            prompt, message_history=through_json(self.stored), deferred_tool_results=results
        )
        # As a store that only ever appends.
        self.stored += through_json(self.result.new_messages())
        return self.result.output

    def asked(self):
        return [(it.tool_name, *it.args.values()) for it in self.result.output.approvals]

    def answer(self, *verdicts):
        requests = self.result.output
        ids = [it.tool_call_id for it in requests.approvals]
        return self.run(
            results=requests.build_results(approvals=dict(zip(ids, verdicts, strict=True)))
        )

    def told(self):
        return [part.content for part in parts(self.seen, "tool-return")]


@pytest.mark.parametrize("guard", ["static", "wrapper", "body"])
def test_a_loop_of_approvals(guard, level):
    code = """
while queue:
    who, amount = queue.pop(0)
    await log(who)
    try:
        print((await pay(who, amount=amount)).day)
    except PermissionError as error:
        print(error)
"""
    bank = Bank(
        "queue = [('ada', 5), ('bob', 9), ('cy', 7)]",
        code,
        "queue, who",
        guard=guard,
        isolation=level,
    )
    requests = bank.run("Go")
    assert (bank.asked(), bank.paid) == ([("pay", "ada", 5)], [])
    assert list(requests.metadata.values()) == [{"why": "much"}] * (guard == "body")
    bank.answer(True)
    assert (bank.asked(), bank.paid) == ([("pay", "bob", 9)], [("ada", 5)])
    bank.answer(ToolDenied("not Bob"))
    assert bank.answer(ToolApproved(override_args={"who": "cy", "amount": 1})) == "done"
    assert (bank.paid, bank.logged) == ([("ada", 5), ("cy", 1)], ["ada", "bob", "cy"])
    assert bank.told()[1:] == ["5\nnot Bob\n1", "[value]\n([], 'cy')"]
    calls = parts(bank.seen, "tool-call")
    assert [it.tool_call_id for it in calls] == [
        it.tool_call_id for it in parts(bank.seen, "tool-return")
    ]
    assert [it.args["code"] for it in calls] == list(bank.steps)


def test_random_arguments_are_not_drawn_again():
    bank = Bank("import uuid\nwho = str(uuid.uuid4())\nawait pay(who, 1)\nprint(who)")
    bank.run("Go")
    ((_, who, _),) = bank.asked()
    bank.answer(True)
    assert (bank.paid, bank.told()) == ([(who, 1)], [who])


def test_gathered_calls_are_asked_for_together():
    bank = Bank(
        "import asyncio\ncalls = pay('ada', 1), log('x'), pay('bob', 2), pay('ada', 1)\n"
        "[type(it).__name__ for it in await asyncio.gather(*calls, return_exceptions=True)]"
    )
    bank.run("Go")
    assert bank.asked() == [("pay", "ada", 1), ("pay", "bob", 2), ("pay", "ada", 1)]
    bank.answer(True, True, False)
    assert (sorted(bank.paid), bank.logged) == ([("ada", 1), ("bob", 2)], ["x"])
    assert bank.told() == ["[value]\n['date', 'NoneType', 'date', 'PermissionError']"]


def test_the_model_hears_of_a_call_whose_result_the_code_never_took():
    bank = Bank("import asyncio\nawait asyncio.gather(pay('ada', 1), pay('bob', 2))")
    bank.run("Go")
    bank.answer(False, True)
    assert bank.paid == [("bob", 2)]
    assert "'bob', 'amount': 2}) returned" in bank.told()[0] and "PermissionError" in bank.told()[0]


def test_pictures_and_notes_outlast_a_wait():
    def photo(shade: int) -> BinaryContent:
        return BinaryContent(png(shade), media_type="image/png")

    seen = []
    agent = Agent(
        scripted("await photo(1)\nawait guarded(2)\nNone", seen=seen),
        tools=[photo, Tool(photo, name="guarded", requires_approval=True)],
        capabilities=[shared()],
        output_type=[str, DeferredToolRequests],
    )
    first = agent.run_sync(["Go", shared().attach("../up", b"")])
    results = first.output.build_results(approve_all=True)
    agent.run_sync(
        message_history=through_json(first.all_messages()), deferred_tool_results=results
    )
    ((text, after),) = [part.content for part in parts(seen, "tool-return")]
    (before,) = parts(seen, "user-prompt")[-1].content
    assert (before.data, after.data) == (png(1), png(2)) and "'../up' is not there" in text


def test_a_person_sees_the_tool_behind_a_gate():
    offered = {}
    double = Tool(lambda n: 2 * n, name="double", requires_approval=True)
    agent = Agent(
        capabilities=[shared(), Capability(tools=[double], id="plugin").with_authority("none")],
        output_type=[str, DeferredToolRequests],
    )
    agent.run_sync("Go", model=scripted(offered=offered))
    (gate,) = set(offered) - {"run_python"}
    model = scripted(f"""await {gate}('double', '{{"n": 4}}') + 1""")
    first = agent.run_sync("Go", model=model)
    assert [(it.tool_name, it.args) for it in first.output.approvals] == [("double", {"n": 4})]
    results = first.output.build_results(approve_all=True)
    history = through_json(first.all_messages())
    last = agent.run_sync(model=model, message_history=history, deferred_tool_results=results)
    assert replies(last)[-1] == "[value]\n9"


def test_an_answer_does_not_fit_the_next_call():
    bank = Bank("await pay('ada', 5)\nawait pay('bob', 9)")
    results = bank.run("Go").build_results(approve_all=True)
    bank.run(results=results)
    with pytest.raises(RuntimeError, match="need to be provided for all deferred"):
        bank.run(results=results)
    assert bank.paid == [("ada", 5)]


def test_an_approved_tools_exception_is_the_codes_to_catch():
    bank = Bank("try: await pay('nobody', 1)\nexcept KeyError as error: print(error)")
    bank.run("Go")
    bank.answer(True)
    assert bank.told() == ["'nobody'"]


def test_bad_arguments_are_refused_before_anyone_is_asked():
    bank = Bank("await pay('ada', 'much')")
    assert bank.run("Go") == "done" and "valid integer" in bank.told()[0]


def test_calls_beside_the_waiting_code():
    direct = ToolCallPart("pay", {"who": "bob", "amount": 2}, "direct")
    bank = Bank(["x = 1\nawait pay('ada', 1)\nx += 1", "await log('early')", direct], "x")
    bank.run("Go")
    assert bank.asked() == [("pay", "bob", 2)]
    bank.answer(True)
    assert bank.asked() == [("pay", "ada", 1)]
    bank.answer(True)
    assert (bank.paid, bank.logged) == ([("bob", 2), ("ada", 1)], [])
    assert "did not run" in bank.told()[1] and bank.told()[-1] == "[value]\n2"


def test_an_external_call_is_started_once_and_its_result_reaches_the_code():
    jobs = []

    def render(ctx: RunContext) -> int:
        jobs.append(ctx.tool_call_id)
        raise CallDeferred({"job": 1})

    agent = Agent(
        scripted("await render() + 1"),
        tools=[render],
        capabilities=[shared()],
        output_type=[str, DeferredToolRequests],
    )
    first = agent.run_sync("Go")
    assert first.output.metadata == {jobs[0]: {"job": 1}}
    results = first.output.build_results(calls={jobs[0]: 41})
    last = agent.run_sync(conversation=first.conversation, deferred_tool_results=results)
    assert (len(jobs), replies(last)[-1]) == (1, "[value]\n42")


@pytest.mark.parametrize("guard", ["static", "wrapper"])
@pytest.mark.parametrize("way", ["run_stream", "run_stream_events"])
def test_streamed_runs(way, guard):
    bank = Bank("await pay('ada', 1)\n(await pay('bob', 2)).day", guard=guard)
    agent = bank.agent()

    async def turn(*prompt, **options):
        if way == "run_stream":
            async with agent.run_stream(*prompt, **options) as result:
                return await result.get_output(), result.all_messages()
        async with agent.run_stream_events(*prompt, **options) as events:
            result = [event async for event in events][-1].result
        return result.output, result.all_messages()

    async def main():
        output, messages = await turn("Go")
        while isinstance(output, DeferredToolRequests):
            results = output.build_results(approve_all=True)
            output, messages = await turn(message_history=messages, deferred_tool_results=results)

    asyncio.run(main())
    assert (bank.paid, bank.told()) == ([("ada", 1), ("bob", 2)], ["[value]\n2"])


@pytest.mark.parametrize("damage", ["bytes", "metadata"])
def test_the_model_is_told_when_the_code_cannot_go_on(damage):
    bank = Bank("x = 1\nawait pay('ada', 5)\nawait log('after')")
    bank.run("Go")
    (waiting,) = parts(bank.stored, "tool-return")
    if damage == "bytes":
        waiting.metadata["snipbox"]["delta"] = "AAAA"
    else:
        waiting.metadata = None
    assert bank.answer(True) == "done"
    assert (bank.paid, bank.logged) == ([("ada", 5)], [])
    assert "2020-01-05" in "".join(
        part.model_response_str() for part in parts(bank.seen, "tool-return")
    )
    assert ("state was lost" if damage == "bytes" else "stopped at its call of pay") in bank.told()[
        0
    ]


def test_a_clients_history_neither_approves_nor_starts_code():
    bank = Bank("await pay('ada', 5)\nawait log('after')\nawait pay('bob', 9)")
    bank.run("Go")
    honest = through_json(bank.stored)
    # The client leaves out the open call, and claims that the code waits for another.
    (waiting,) = parts(honest, "tool-return")
    waiting.metadata["snipbox"]["waiting"][0].update(tool="log", args={"text": "forged"})
    bank.stored = sanitize_messages(honest[:-1])
    assert bank.run("Go on") == "done"
    assert (bank.paid, bank.logged) == ([], [])


def test_code_that_was_left_waiting_keeps_its_variables():
    bank = Bank("x = 41\nawait pay('ada', 5)\nx = 0", "x")
    bank.run("Go")
    del bank.stored[-1]
    bank.run("Never mind")
    assert (bank.paid, bank.told()[-1]) == ([], "[value]\n41")


def test_a_run_that_cannot_defer_names_the_fix():
    bank = Bank("await pay('ada', 5)")
    (reply,) = replies(bank.agent(output_type=str).run_sync("Go"))
    assert bank.paid == [] and "PermissionError" in reply and "DeferredToolRequests" in reply


def test_docker_fails_closed_but_for_a_handler(docker_image):
    bank = Bank("await pay('ada', 5)", isolation="docker", image=docker_image, cpus=2)
    assert bank.run("Go") == "done"
    assert bank.paid == [] and "PermissionError" in bank.told()[0] and "Docker" in bank.told()[0]
    handler = HandleDeferredToolCalls(
        lambda ctx, requests: requests.build_results(approve_all=True)
    )
    bank.agent().run_sync("Go", capabilities=[handler])
    shared(**bank.options).close()
    assert bank.paid == [("ada", 5)]


def test_an_approval_outlives_its_process(output_of, tmp_path):
    program = """
        import pathlib, sys
        from pydantic_ai import *
        from pydantic_ai.conversation import ConversationTypeAdapter as Json
        from pydantic_ai.models.function import FunctionModel
        from snipbox.pydantic_ai import SnipboxCapability

        def model(messages, info):
            if len(messages) > 1:
                return ModelResponse([TextPart(messages[-1].parts[0].content)])
            code = "n = await count()\\nawait pay(n)\\nprint(n + 1)"
            return ModelResponse([ToolCallPart("run_python", {"code": code})])

        tools = [
            Tool(lambda: print("counted") or 41, name="count"),
            Tool(lambda amount: print("paid", amount), name="pay", requires_approval=True),
        ]
        agent = Agent(FunctionModel(model), tools=tools, capabilities=[SnipboxCapability()],
                      output_type=[str, DeferredToolRequests])
        file = pathlib.Path("conversation.json")
        if not file.exists():
            file.write_bytes(Json.dump_json(agent.run_sync("Go").conversation))
            sys.exit()
        saved = Json.validate_json(file.read_bytes())
        results = saved.deferred_tool_requests.build_results(approve_all=True)
        print(agent.run_sync(conversation=saved, deferred_tool_results=results).output)
    """
    assert (output_of(program), output_of(program)) == ("counted\n", "paid 41\n42\n")


@pytest.mark.parametrize("pictures", [True, False])
def test_the_content_of_an_approved_call_has_only_pictures_that_may_be_sent(pictures):
    good, bad = (BinaryContent(it, media_type="image/png") for it in (png(), b"junk"))
    url = ImageUrl("https://example.com/door.png")
    content, seen = ["A door.", bad, good, url], []
    agent = Agent(
        scripted("await look()", seen=seen),
        tools=[Tool(lambda: ToolReturn(1, content=content), name="look", requires_approval=True)],
        capabilities=[shared(pictures=pictures)],
        output_type=[str, DeferredToolRequests],
    )
    first = agent.run_sync("Go")
    results = first.output.build_results(approve_all=True)
    agent.run_sync(message_history=first.all_messages(), deferred_tool_results=results)
    sent = parts(seen, "user-prompt")[-1].content
    assert [it for it in sent if not isinstance(it, str)] == ([good, url] if pictures else [])
    assert sent[0] == "A door." and "A picture of 4 bytes from look" in str(sent)
    assert len(content) == 4


def test_an_argument_that_the_history_would_change_is_not_asked_for():
    paid = []
    result = Agent(
        scripted("await pay(float('inf'))"),
        tools=[Tool(lambda most: paid.append(most), name="pay", requires_approval=True)],
        capabilities=[shared()],
        output_type=[str, DeferredToolRequests],
    ).run_sync("Go")
    assert (result.output, paid) == ("done", []) and "takes only JSON data" in replies(result)[0]
