"""Plain and async functions, under `run`, `run_async` and `run_many`."""

import asyncio
import contextvars
import functools
import threading

import pytest
import snipbox
from snipbox import Finish, Sandbox


@pytest.fixture(params=["run", "run_async", "run_many"])
def run(request):
    """Runs a snippet with tools, in each of the ways that calls them."""

    def run(code, functions, **limits):
        sandbox = Sandbox("script", functions=functions, **{"timeout": 120, **limits})
        if request.param == "run_async":
            return asyncio.run(sandbox.run_async(code))
        return sandbox.run(code) if request.param == "run" else next(sandbox.run_many([code]))

    return run


def price(item: str, count: int = 1, *, tax: "float" = 0.0) -> float:
    """What an item costs.

    Only tea is sold.
    """
    return {"tea": 3}[item] * count + tax


async def fetch(key):
    await asyncio.sleep(0)
    return key.upper()


def test_python_binds_the_arguments(run):
    assert run("price('tea'), price(count=2, item='tea', tax=0.5)", [price]).value == (3, 6.5)
    error = run("price('tea', 1, 2)", {"price": price}).error
    assert error.type == "TypeError"
    assert error.message.startswith("price(item: str, count: int = 1, *, tax: float = 0.0)")
    assert "too many positional" in error.message


def test_every_kind_of_async_callable(run):
    class Fetcher:
        async def __call__(self):
            return "object"

    tools = {
        "a": fetch,
        "b": functools.partial(fetch, "b"),
        "c": Fetcher(),
        "d": lambda: fetch("d"),
    }
    assert run("await a('a'), await b(), await c(), d()", tools).value == ("A", "B", "object", "D")


def test_gathered_calls_overlap(run):
    arrived = []

    async def meet(number):
        arrived.append(number)
        while len(arrived) < 3:
            await asyncio.sleep(0.005)
        return number

    assert run("import asyncio\nawait asyncio.gather(*map(meet, [3, 1, 2]))", [meet]).value == [
        3,
        1,
        2,
    ]


def test_tools_at_every_level(anywhere):
    code = "import asyncio\nprice('tea'), await asyncio.gather(fetch('a'), fetch('b'))"
    assert anywhere.run(code, functions=[price, fetch]).value == (3, ["A", "B"])
    assert asyncio.run(anywhere.run_async(code, functions=[price, fetch])).value == (3, ["A", "B"])


class SoldOut(LookupError):
    pass


@pytest.mark.parametrize(
    ("raised", "kind", "message"),
    [
        (KeyError("cake"), "KeyError", "'cake'"),
        (KeyError(10**5000), "KeyError", None),
        (SoldOut("no cake"), "LookupError", "SoldOut: no cake"),
        (Exception(), "RuntimeError", "Exception"),
        (TypeError("inside"), "TypeError", "inside"),
        (StopIteration("end"), "StopIteration", "end"),
        (ValueError("\ud800"), "ValueError", "\\ud800"),
        (FileNotFoundError(2, "gone"), "FileNotFoundError", "[Errno 2] gone"),
        (UnicodeDecodeError("ascii", b"\xff", 0, 1, "bad"), "UnicodeError", None),
    ],
    ids=range(9),
)
def test_an_exception_reaches_the_snippet_and_the_caller(run, raised, kind, message):
    def tool():
        raise raised

    outcome = run(f"try: tool()\nexcept {kind}: print('caught')\ntool()", [tool])
    assert (outcome.status, outcome.stdout, outcome.error.type) == ("error", "caught\n", kind)
    assert message in (None, outcome.error.message)
    assert outcome.error.cause is raised
    with pytest.raises(snipbox.SnippetError) as caught:
        outcome.raise_for_status()
    assert (caught.value.__cause__, caught.value.outcome) == (raised, outcome)


def test_an_async_tools_exception_and_a_snippets_own(run):
    assert isinstance(run("await fetch(1)", [fetch]).error.cause, AttributeError)
    assert run("try: price('cake')\nexcept KeyError: {}['other']", [price]).error.cause is None


def test_finish_gives_the_object_itself(run):
    answer = object()
    code = "try: done()\nfinally: print('late')"
    outcome = run(code, {"done": lambda: Finish(answer)})
    assert (outcome.status, outcome.finished_by, outcome.stdout) == ("ok", "done", "")
    assert outcome.value is answer


@pytest.mark.parametrize("call", ["leave()", "await leave_later()"])
def test_a_snippet_cannot_swallow_an_exit(run, call):
    def leave():
        raise SystemExit(3)

    async def leave_later():
        leave()

    with pytest.raises(SystemExit, match="3"):
        run(f"while True:\n  try: {call}\n  except BaseException: pass", [leave, leave_later])


class Hang:
    def __init__(self):
        self.began, self.ended = threading.Event(), threading.Event()

    async def __call__(self):
        self.began.set()
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            self.ended.set()


def test_a_call_that_the_snippet_gives_up_is_cancelled(run):
    hang = Hang()
    code = """
import asyncio
task = asyncio.ensure_future(hang())
while not began(): await asyncio.sleep(0.01)
task.cancel()
while not ended(): await asyncio.sleep(0.01)"""
    tools = {"hang": hang, "began": hang.began.is_set, "ended": hang.ended.is_set}
    assert run(code, tools).status == "ok"


def test_the_deadline_holds_while_a_tool_hangs(run):
    hang = Hang()
    assert run("await hang()", {"hang": hang}, timeout=1).limit == "timeout"
    assert not hang.began.is_set() or hang.ended.wait(100)


def test_tools_see_the_callers_context(run):
    user = contextvars.ContextVar("user")
    user.set("ada")

    async def later():
        return user.get()

    assert run("now(), await later()", {"now": user.get, "later": later}).value == ("ada", "ada")


def test_a_runs_function_hides_the_sandboxs():
    sandbox = Sandbox(functions={"f": lambda: "shared"})
    assert sandbox.run("f()", functions={"f": lambda: "own"}).value == "own"
    assert sandbox.run("f()").value == "shared"


def test_run_async_uses_the_callers_loop_and_leaves_it_free(sandbox):
    async def main():
        loop, blocked, freed = asyncio.get_running_loop(), asyncio.Event(), threading.Event()

        async def is_ours():
            return asyncio.get_running_loop() is loop

        def block():
            loop.call_soon_threadsafe(blocked.set)
            return freed.wait(100)

        running = sandbox.run_async("await is_ours(), block()", functions=[is_ours, block])
        task = asyncio.create_task(running)
        await blocked.wait()
        freed.set()
        return (await task).value

    assert asyncio.run(main()) == (True, True)


@pytest.mark.parametrize("rest", ["await hang()", "while True: print(end='')", "while True: pass"])
def test_cancelling_the_task_stops_the_run(sandbox, rest):
    async def main():
        hang, printed = Hang(), asyncio.Event()
        async with sandbox.session() as session:
            running = session.run_async(
                f"print(1)\n{rest}", functions={"hang": hang}, on_output=lambda *_: printed.set()
            )
            task = asyncio.create_task(running)
            await printed.wait()
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert hang.ended.is_set() == hang.began.is_set()
            assert asyncio.all_tasks() == {asyncio.current_task()}
            return await session.run_async("2")

    outcome = asyncio.run(main())
    assert (outcome.value, outcome.state_lost) == (2, False)


def test_many_runs_share_a_loop(local):
    async def main():
        runs = (local.run_async("n", inputs={"n": n}) for n in range(40))
        return [outcome.value for outcome in await asyncio.gather(*runs)]

    assert asyncio.run(main()) == list(range(40))


def test_run_calls_async_tools_inside_a_running_loop_and_keeps_one_loop(local):
    async def loop_id():
        return id(asyncio.get_running_loop())

    async def main():
        return local.run("await loop_id()", functions=[loop_id]).value

    assert asyncio.run(main()) == local.run("await loop_id()", functions=[loop_id]).value != None


def test_an_async_tool_that_would_wait_for_itself_is_told(local):
    async def outer():
        return local.run("await fetch('a')", functions=[fetch]).error.message

    assert "must use run_async" in local.run("await outer()", functions=[outer]).value


def test_describe_shows_signatures_and_docstrings():
    text = Sandbox("stdlib", functions=[price]).describe(functions=[fetch], inputs={"rows": []})
    assert text.startswith("Python 3.14")
    assert "rows (list)" in text
    assert text.endswith(
        "def price(item: str, count: int = 1, *, tax: float = 0.0) -> float:\n"
        '    """What an item costs.\n\n    Only tea is sold.\n    """\n\n'
        "async def fetch(key): ..."
    )
