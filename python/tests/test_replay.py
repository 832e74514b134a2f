"""A durable session is the same after a replay, whatever it ran and wherever it was stopped."""

import functools
import random

import pytest
from constants import EMBEDDED, PATIENCE
from snipbox import CancelHandle, Finish, Pause, Paused, Sandbox

SETUP = """
import asyncio, logging, os, random, time, uuid
class Thing: pass
log = []
def made():
    while True:
        yield len(log)
numbers = made()
"""

STATEMENTS = [
    "log.append(tool(len(log)))",
    "log += [tool(n) for n in range(2)]",
    "log.append(await fetch(len(log)))",
    "log += await asyncio.gather(fetch(1), fetch(2), fetch(3))",
    "try:\n    fail(len(log))\nexcept KeyError as error:\n    log.append(str(error))",
    "log.append((random.random(), uuid.uuid4().hex, os.urandom(2)))",
    "log.append(next(numbers))",
    "thing = Thing(); print(thing, numbers, made); log.append(tool(f'{thing} {hash(thing)}'))",
    "with open('notes', 'a') as file:\n    file.write(f'{tool(0)} {object()}\\n')",
    "log.append([open(name).read() for name in sorted(os.listdir())])",
    "log.append(input())",
    "print(log[-2:])",
    "log.append(given)",
    "kept = tool",
    "log.append(kept(5))",
    "log.append(old(6))",
    "log[len(log) // 0]",
    "import socket",
    "finish(len(log))",
    "raise SystemExit",
    "for n in range(9999):\n    log[:1] = [n]\n    print('x' * 99)",
    "for n in range(99):\n    log[:1] = [n]\n    tool(n)",
    "def broken(:",
]


@functools.cache
def seeded(level):
    limits = {"timeout": PATIENCE, "max_output": 4096, "max_host_calls": 8}
    return Sandbox("script", isolation=level, seed=7, **limits)


def tools_for(calls, pauses):
    def tool(n):
        calls.append(n)
        return [n, len(calls)]

    def fail(n):
        calls.append(n)
        raise KeyError(n)

    async def fetch(n):
        calls.append(n)
        return -n

    def pause(n):
        raise Pause

    async def pause_async(n):
        raise Pause

    tools = {"tool": tool, "fail": fail, "fetch": fetch, "finish": Finish}
    return {**dict.fromkeys(tools, pause), "fetch": pause_async} if pauses else tools


def seen(outcome):
    files = {file.path: outcome.read(file.path) for file in outcome.files}
    traceback = outcome.error and outcome.error.traceback
    texts = outcome.summary, outcome.stdout, outcome.stderr, traceback
    return outcome.status, outcome.value, outcome.state_lost, files, texts


@pytest.mark.parametrize("seed", range(6))
def test_a_random_session_saved_at_every_turn_and_call_has_the_same_outcomes(seed):
    dice = random.Random(seed)
    turns = [SETUP + "old = tool"]
    turns += ["\n".join(dice.choices(STATEMENTS, k=dice.randint(1, 3))) for _ in range(4)]
    turns.append("log, [open(name).read() for name in sorted(os.listdir())]")
    whole, saved = (seeded(dice.choice(EMBEDDED)).session(durable=True) for _ in range(2))
    whole_calls, saved_calls = [], []
    tools, pausing = tools_for(saved_calls, pauses=False), tools_for([], pauses=True)
    for number, code in enumerate(turns):
        options = {"inputs": {"given": number}, "stdin": f"a{number}\nb\nc\n"}
        if dice.random() < 0.3:
            for session in whole, saved:
                session.write("given", str(number))
        expected = whole.run(code, functions=tools_for(whole_calls, pauses=False), **options)
        step = saved.start(code, functions=pausing, **options)
        while isinstance(step, Paused):
            step = seeded(dice.choice(EMBEDDED)).load(step.dump(), functions=pausing)
            saved, step = step.session, step.retry(tools[step.name])
        assert seen(step) == seen(expected), code
        saved = seeded(dice.choice(EMBEDDED)).load_session(saved.dump())
    assert expected.status == "ok"
    assert sorted(map(repr, saved_calls)) == sorted(map(repr, whole_calls))


SHOWN = """
import asyncio, contextvars, hashlib, io, itertools, logging, queue, re, tempfile, threading
import unittest.mock, uuid, weakref, concurrent.futures, email.utils, functools, copy, decimal
import sys, xml.etree.ElementTree as tree
class Order:
    def method(self): pass
class Failure(Exception): pass
class Slim: __slots__ = ()
async def work(): return asyncio.current_task().get_name()
async def stream(): yield
order, coroutine, text = Order(), work(), io.StringIO()
objects = [
    order, Slim(), object(), order.method, Order.method, lambda: 0, (n for n in ()), coroutine,
    stream(), map(str, ()), zip(), iter([]), iter({}), reversed([]), enumerate(()), [].append,
    order.__eq__, (1).__add__, memoryview(b""), weakref.ref(order), text, io.BytesIO(),
    property(), staticmethod(work), functools.partial(work), functools.cache(work),
    itertools.chain(), re.finditer("", ""), hashlib.md5(), hashlib.shake_128(), threading.Lock(),
    threading.RLock(), threading.Event(), threading.Thread(), threading.local(), queue.Queue(),
    queue.SimpleQueue(), asyncio.Lock(), asyncio.Queue(), contextvars.ContextVar("v"),
    concurrent.futures.Future(), unittest.mock.Mock(), tree.Element("a"), weakref.WeakSet(),
    weakref.WeakValueDictionary(), Failure(order), super(Order, order), copy.deepcopy([order]),
]
logging.basicConfig(stream=text, format="%(relativeCreated)f %(thread)d %(process)d %(created)f")
logging.error("")
shown = [f"{each} {each!r} {id(each)} {object.__repr__(each)}" for each in objects] + [
    [hash(each) for each in (order, Slim(), object(), Order, work, (order, 1), None, "a")],
    [objects.index(each) for each in set(objects[:6])],
    [id([n]) for n in range(3)],
    (await asyncio.create_task(coroutine), uuid.uuid1(), uuid.uuid7(), tempfile.mktemp()),
    (email.utils.make_msgid(domain="a"), decimal.getcontext().prec, text.getvalue(), list(sys.modules)),
]
assert id(order) == id(order) != id(objects) and hex(id(order)) in repr(order)
"""


def test_addresses_and_the_library_s_own_state_are_the_same_in_a_replay(sandbox):
    sandbox.run(SHOWN + "decimal.getcontext().prec = 5").raise_for_status()
    session = sandbox.session(durable=True)
    session.run(SHOWN).raise_for_status()
    saved, shown = session.dump(), session.run("shown").value
    for level in EMBEDDED:
        with Sandbox("script", isolation=level, timeout=PATIENCE) as other:
            assert other.load_session(saved).run("shown").value == shown


def test_a_replay_in_a_cold_interpreter_prints_the_same(local, tmp_path, output_of):
    local.run(SHOWN).raise_for_status()
    step = local.start(SHOWN + "print(shown)\nask(shown)", functions=["ask"])
    (tmp_path / "saved").write_bytes(step.dump())
    program = """
        import snipbox
        print(snipbox.Sandbox("script", timeout=120).load(open("saved", "rb").read()).resume(1).value)
    """
    assert output_of(program) == "1\n"


def test_a_session_that_begins_with_a_write_draws_from_its_seed(output_of):
    program = """
        import snipbox
        sandbox = snipbox.Sandbox("script", seed=1, timeout=120)
        code = "import random\\nrandom.random()"
        expected, session = sandbox.run(code).value, sandbox.session(durable=True)
        session.write("a", "")
        print(session.run(code).value == expected)
    """
    assert output_of(program) == "True\n"


DRAW = "import os, secrets, uuid\ndrawn = os.urandom(16), secrets.token_hex(), uuid.uuid4()\ndrawn"


@pytest.mark.parametrize("seed", [None, 0, 2**64 - 1])
def test_copies_of_a_session_draw_different_secrets_unless_it_has_a_seed(sandbox, seed):
    session = sandbox.session(durable=True)
    session.run(DRAW, seed=seed).raise_for_status()
    copies = [session, *(sandbox.load_session(session.dump()) for _ in range(2))]
    drawn = [each.run(DRAW).value for each in copies]
    assert [len(set(kind)) for kind in zip(*drawn, strict=True)] == [3 if seed is None else 1] * 3
    assert [sandbox.load_session(each.dump()).run("drawn").value for each in copies] == drawn


def test_random_s_generator_goes_on_from_turn_to_turn(sandbox):
    session = sandbox.session(durable=True)
    session.run("import random\nrandom.seed(42)")
    for each in sandbox.load_session(session.dump()), session:
        assert each.run("random.random()").value == random.Random(42).random()


def test_a_late_import_of_random_draws_the_same_in_a_cold_interpreter(local, tmp_path, output_of):
    local.run("import random").raise_for_status()
    session = local.session(durable=True)
    session.run("1")
    drawn = session.run("import random\ndrawn = random.random()\ndrawn").value
    (tmp_path / "saved").write_bytes(session.dump())
    program = """
        import snipbox
        sandbox = snipbox.Sandbox("script", timeout=120)
        print(sandbox.load_session(open("saved", "rb").read()).run("drawn").value)
    """
    assert output_of(program) == f"{drawn}\n"


def test_a_future_import_governs_every_statement_and_must_come_first(sandbox):
    session = sandbox.session(durable=True)
    code = """'The docstring.'
from __future__ import division
from __future__ import annotations
a: Absent = 1
def f(x: Absent): pass
b: int = 2
__doc__, __annotations__, f.__annotations__"""
    expected = "The docstring.", {"a": "Absent", "b": "int"}, {"x": "Absent"}
    assert session.run(code).value == expected
    assert session.run("def g(x: int): pass\ng.__annotations__['x'] is int").value is True
    late = session.run("print(1)\nfrom __future__ import annotations")
    assert (late.error.type, late.stdout) == ("SyntaxError", "")


def test_a_relative_time_counts_from_the_run_s_start(sandbox):
    code = "import logging, time\ntime.sleep(0.002)\nlogging.makeLogRecord({}).relativeCreated"
    assert 2 <= sandbox.run(code, now="2001-01-01T00:00:00Z").value < 3


SPIN = "while True: n += 1"


@pytest.mark.parametrize(
    ("code", "n", "remark"),
    [
        (f"n = 1\nn = 2\nfor _ in [0]:\n n = 3\n {SPIN}", 2, "at the start of line 3"),
        (f"for n in range(3): print(n, end='!')\nelse:\n {SPIN}", 2, "last output"),
        (f"for n in range(3): n = look() or 9\nelse:\n {SPIN}", 2, "lack what that returned"),
        (f"from __future__ import annotations\nn = 6\n{SPIN}", 6, "at the start of line 3"),
        ("n = 4\nimport time\nwhile True: n += time.time()", 4, "line 3"),
        (f"import asyncio\nn = 5\nawait asyncio.sleep(0)\n{SPIN}", 5, "line 4"),
    ],
)
def test_a_stop_in_pure_computing_goes_back_to_the_last_point(sandbox, code, n, remark):
    session = sandbox.session(durable=True)
    session.run("import asyncio, time\nawait asyncio.sleep(0)\nopen('kept', 'w').write('a')")
    outcome = session.run(code, functions={"look": lambda: None}, cpu_time="500ms")
    assert (outcome.limit, outcome.state_lost) == ("cpu_time", False)
    assert remark in outcome.summary
    for each in sandbox.load_session(session.dump()), session:
        assert each.run("n, open('kept').read()").value == (n, "a")


def test_a_runaway_thread_or_task_does_not_run_again(sandbox):
    session = sandbox.session(durable=True)
    session.run(f"import asyncio, threading\ndef spin(n=0):\n {SPIN}\nasync def task(): spin()")
    for code in "threading.Thread(target=spin).start()", "await asyncio.gather(task())":
        assert session.run(f"kept = 1\n{code}", cpu_time="500ms").limit == "cpu_time"
        assert session.run("kept, await asyncio.sleep(0)").value == (1, None)


def test_a_stop_during_a_tool_keeps_all_before_it_and_repeats_no_call(sandbox):
    session, cancel, calls = sandbox.session(durable=True), CancelHandle(), []

    def refund(n):
        calls.append(n)
        return cancel.cancel() if n == 2 else n

    code = "done = []\nfor n in range(5): done.append(refund(n))"
    outcome = session.run(code, functions=[refund], cancel=cancel)
    assert (outcome.summary, outcome.state_lost) == ("Error: the run was cancelled", False)
    for each in sandbox.load_session(session.dump()), session:
        assert each.run("done, n").value == ([0, 1], 2)
    assert calls == [0, 1, 2]


def test_too_much_output_keeps_all_before_the_write_that_passed_the_limit(sandbox):
    session = sandbox.session(durable=True)
    assert session.run("for n in range(99): print('abc')", max_output=40).limit == "max_output"
    assert sandbox.load_session(session.dump()).run("n").value == 10


def test_a_session_whose_worker_was_lost_comes_back():
    with Sandbox("script", isolation="process", max_memory="32MiB", timeout=PATIENCE) as sandbox:
        session = sandbox.session(durable=True)
        session.run("n = 1", files={"kept": "a"})
        grow = "while True: hog.append('x' * 99999 + str(n)); print()"
        outcome = session.run("n = 2\nhog = []\n" + grow)
        assert (outcome.limit, outcome.state_lost) == ("max_memory", False)
        assert session.run("n, hog, open('kept').read()").value == (2, [], "a")
