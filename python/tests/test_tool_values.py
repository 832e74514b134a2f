"""What a model naturally passes to a tool, and does with its result."""

import asyncio
import contextvars
import dataclasses
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import NamedTuple

import pydantic
import pytest
from snipbox import Sandbox


class Size(NamedTuple):
    width: int
    count: int


@dataclasses.dataclass
class Parcel:
    size: Size
    sent: date = date(2026, 1, 2)


class Line(pydantic.BaseModel):
    name: str
    secret: str = pydantic.Field("hidden", exclude=True)


class Order(pydantic.BaseModel):
    items: list[Line]
    keys: list[str] = ["k"]
    values: list[int] | None = None
    parcels: dict[str, Parcel] = {"a": Parcel(Size(1, 2))}
    extras: dict[str, int] = {"plain": 1}
    lines: pydantic.RootModel[list[Line]] = pydantic.RootModel[list[Line]]([Line(name="root")])


@dataclasses.dataclass
class Empty:
    items: None = None


def fail():
    raise ValueError("boom")


async def fail_later():
    raise ValueError("boom")


async def hang():
    await asyncio.Event().wait()


TOOLS = {
    "order": lambda: Order(items=[Line(name="tea")]),
    "parcel": lambda: Parcel(Size(1, 2)),
    "empty": lambda: Empty(),
    "shown": lambda *args, **kwargs: repr((*args, *kwargs.values())),
    "odd": object,
    "fail": fail,
    "fail_later": fail_later,
    "hang": hang,
}


@pytest.fixture
def run(anywhere):
    with anywhere.session() as session:
        yield lambda code: session.run(code, functions=TOOLS)


def check(run, cases):
    for code, expected in cases.items():
        outcome = run(code)
        assert (outcome.status, outcome.value) == ("ok", expected), (code, outcome.summary)


def test_fields_read_both_ways(run):
    run("import copy, json, pickle\no, p = order(), parcel()")
    cases = {
        "p.size.width, p['size']['count'], p.size.count, p.size[0], p.sent.day": (1, 2, 2, 1, 2),
        "o.items[0].name, o['items'][0]['name'], o.keys, o.values": ("tea", "tea", ["k"], None),
        "o.parcels['a'].size.width, o.lines[0].name": (1, "root"),
        "def first(o):\n    for _ in 'ab': n = o.items[0].name\n    return n\nfirst(o)": "tea",
        "hasattr(o.extras, 'plain'), hasattr(o.items[0], 'secret')": (False, False),
        "isinstance(p, dict), isinstance(p.size, tuple), p.size == (1, 2)": (True, True, True),
        "o.items == [{'name': 'tea'}], dict(o) == {**o} == dict(o.items()) == o": (True, True),
        "empty().items, json.dumps(empty())": (None, '{"items": null}'),
        "json.loads(json.dumps(o, default=str, indent=1))['parcels']['a']['size']": [1, 2],
        "json.dumps(o.items), str(o.items), str(p.size)": (
            '[{"name": "tea"}]',
            "[{'name': 'tea'}]",
            "(1, 2)",
        ),
        "shown(empty(), p.size, o.items)": "({'items': None}, (1, 2), [{'name': 'tea'}])",
        "c = copy.deepcopy(o)\nc.items.append(1)\nlen(c['items']), len(o.items)": (2, 1),
        "pickle.loads(pickle.dumps(o)) == o, copy.copy(p).size._replace(count=5).count": (True, 5),
        "p.size._asdict(), p.size._fields": ({"width": 1, "count": 2}, ("width", "count")),
        "p.sent = 3\np": {"size": (1, 2), "sent": 3},
    }
    check(run, cases)
    assert "only 'size', 'sent'" in run("p.weight").summary


def test_fields_need_no_grant(level):
    with Sandbox(isolation=level, functions=TOOLS, timeout=120) as sandbox:
        assert sandbox.run(
            "order().items[0].name, given.count", inputs={"given": Size(1, 2)}
        ).value == ("tea", 2)


def test_fields_survive_the_journal(sandbox):
    paused = sandbox.start("a, b = ask(), ask()\na.size.count, b.items[0].name", functions=["ask"])
    saved = paused.resume(Parcel(Size(1, 2))).dump()
    assert sandbox.load(saved).resume(Order(items=[Line(name="tea")])).value == (2, "tea")


def test_iterators_and_paths_reach_a_tool_as_lists_and_text(run):
    run("import collections, itertools, pathlib\nd = {'a': 1}")
    cases = {
        "shown(range(2), d.keys(), d.values(), items=d.items())": "([0, 1], ['a'], [1], [('a', 1)])",
        "shown((n for n in 'a'), map(str, [1]), zip('a', 'b'), reversed([]))": "(['a'], ['1'], [('a', 'b')], [])",
        "shown({'at': [pathlib.Path('a') / 'b']}, collections.deque([range(1)]))": "({'at': ['a/b']}, [[0]])",
        "shown(collections.OrderedDict(d).values(), (shown(n) for n in [1]))": "([1], ['(1,)'])",
    }
    check(run, cases)
    assert run("range(2)").value.type_name == "range"
    assert run("shown(1 / n for n in [0])").error.type == "ZeroDivisionError"
    assert "await it first" in run("shown(hang())").summary


def test_an_endless_iterator_meets_a_limit(level):
    with Sandbox(
        "script", isolation=level, functions=TOOLS, timeout=120, max_memory="8MiB"
    ) as sandbox:
        assert sandbox.run("import itertools\nshown(itertools.count())").limit == "max_memory"


SETTLE = "\nwhile not task.done(): await asyncio.sleep(0.001)"


def test_a_failure_is_never_swallowed(run):
    run("import asyncio\nfrom concurrent.futures import ThreadPoolExecutor")
    for code, expected in [
        ("fail_later()\n1", "never awaited"),
        ("fail_later()\n1", "never awaited"),
        ("kept = [fail_later()]", "never awaited"),
        ("task = asyncio.create_task(fail_later())" + SETTLE, "ValueError: boom"),
        ("task = asyncio.gather(fail_later())" + SETTLE, "ValueError: boom"),
        ("task = asyncio.create_task(hang())\nawait asyncio.sleep(0)", "hang() was cancelled"),
        ("with ThreadPoolExecutor() as pool: pool.submit(fail)", "ValueError: boom"),
    ]:
        assert expected in run(code).stderr, code
    for handled in [
        "await asyncio.wait([asyncio.create_task(hang())], timeout=0.01)",
        "await asyncio.gather(fail_later(), return_exceptions=True)",
        "with ThreadPoolExecutor() as pool: pool.submit(fail).exception()",
        "try: await asyncio.wait_for(hang(), 0.01)\nexcept asyncio.TimeoutError: pass",
        "try: await asyncio.to_thread(fail)\nexcept ValueError: pass",
    ]:
        outcome = run(handled)
        assert (outcome.status, outcome.stderr) == ("ok", ""), handled
    assert "cannot enter the sandbox" in run("odd()").summary


def test_no_blocking_tool_waits_for_a_thread(local):
    everyone, user = threading.Barrier(3), contextvars.ContextVar("user")

    def meet():
        everyone.wait(120)
        return user.get()

    async def as_user(number):
        user.set(number)
        return (await local.run_async("meet()", functions=[meet])).value

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        return await asyncio.gather(*map(as_user, range(3)))

    assert asyncio.run(main()) == [0, 1, 2]
