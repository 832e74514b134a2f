"""Durable sessions: pausing, saving, giving up workers, and the journal's bounds."""

import asyncio
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import snipbox
from constants import PATIENCE
from snipbox import Pause, Sandbox


def reloaded(sandbox, session):
    return sandbox.load_session(session.dump())


def forged(saved, old, new):
    assert old in saved
    body = saved[:-4].replace(old, new, 1)
    return body + zlib.crc32(body).to_bytes(4, "little")


def asks_first(*args, **kwargs):
    raise Pause({"why": "a person must agree"})


def test_a_paused_session_goes_on_in_another_process(sandbox, tmp_path, output_of):
    calls = []
    session = sandbox.session(durable=True)
    session.write("in.csv", "a,b\n")
    session.run("total = price() * 2", functions={"price": lambda: calls.append(1) or 60})
    step = session.start("print('asking')\nok = approve(total)\nok", functions=["approve"])
    assert step.session is session
    (tmp_path / "saved").write_bytes(step.dump())
    program = """
        import snipbox
        step = snipbox.Sandbox("script", timeout=120).load(open("saved", "rb").read())
        outcome = step.resume(True)
        print(step.args, outcome.value, repr(outcome.stdout), outcome.state_lost)
        print(step.session.run("total, ok").value, step.session.read("in.csv"))
    """
    assert output_of(program) == "(120,) True 'asking\\n' False\n(120, True) b'a,b\\n'\n"
    assert calls == [1]


def test_what_was_approved_is_what_runs_once(sandbox):
    paid = []
    session = sandbox.session(durable=True)
    session.run("queue = [['ada', 5], ['bob', 9000]]")
    code = "[pay(queue.pop(0), urgent=True) for _ in range(2)]"
    step = session.start(code, functions={"pay": asks_first})
    for who in ["ada", 5], ["bob", 9000]:
        step = sandbox.load(step.dump(), functions={"pay": asks_first})
        assert (step.args, step.note) == ((who,), {"why": "a person must agree"})
        step.args[0][1] = 0
        step = step.retry(lambda order, urgent: paid.append(order) or order[0])
    assert (step.value, paid) == (["ada", "bob"], [["ada", 5], ["bob", 9000]])


@pytest.mark.parametrize("saves", [False, True])
def test_gathered_calls_overlap_and_then_pause_one_after_another(sandbox, saves):
    async def main():
        asked, both = [], asyncio.Barrier(2)

        async def look(n):
            await both.wait()
            asked.append(n)
            return n

        async def pay(n):
            asked.append(n)
            raise Pause(n)

        async def really_pay(n):
            return -n

        tools = {"look": look, "pay": pay}
        code = """import asyncio
await asyncio.gather(pay(1), look(2), pay(3), look(4), return_exceptions=True)"""
        step = await sandbox.session(durable=True).start_async(code, functions=tools)
        assert [(it.name, it.args, it.note) for it in step.waiting] == [
            ("pay", (1,), 1),
            ("pay", (3,), 3),
        ]
        step = sandbox.load(step.dump(), functions=tools) if saves else step
        step = await step.retry_async(really_pay)
        step = sandbox.load(step.dump(), functions=tools) if saves else step
        assert (step.args, step.note, len(step.waiting)) == ((3,), 3, 1)
        outcome = await step.throw_async(PermissionError("no"))
        assert outcome.value[:2] + outcome.value[3:] == [-1, 2, 4]
        assert "PermissionError" in repr(outcome.value[2])
        assert sorted(asked) == [1, 2, 3, 4]

    asyncio.run(main())


def test_a_retry_may_pause_again_and_needs_a_tool(local):
    step = local.session(durable=True).start("pay(1)", functions={"pay": asks_first}).retry()
    step = local.load(step.dump())
    with pytest.raises(ValueError, match="no tool pay"):
        step.retry()
    assert asyncio.run(step.resume_async(7)).value == 7


@pytest.mark.parametrize("saves", [False, True])
def test_an_abandoned_pause_keeps_what_came_before_its_call(sandbox, saves):
    code = "log = [1]\ntry:\n log.append(2); ask(); log.append(3)\nfinally:\n log.append(4)"
    step = sandbox.session(durable=True).start(code, functions=["ask"])
    step = sandbox.load(step.dump()) if saves else step
    for use in step.session.dump, lambda: step.session.run("1"):
        with pytest.raises(snipbox.Error, match="abandon"):
            use()
    step.abandon()
    for session in step.session, reloaded(sandbox, step.session):
        outcome = session.run("log")
        assert (outcome.value, outcome.state_lost) == ([1, 2], False)


def test_a_write_to_the_workspace_happens_once(level, tmp_path):
    with Sandbox("script", isolation=level, timeout=PATIENCE, workspace=tmp_path) as sandbox:
        session = sandbox.session(durable=True)
        session.run("log = open('log', 'a')\nlog.write('1')")
        step = reloaded(sandbox, session).start("log.write('2'); ask()", functions=["ask"])
        step = sandbox.load(step.dump())
        step.resume()
        reloaded(sandbox, step.session).run("log.write('3')").raise_for_status()
    assert (tmp_path / "log").read_text() == "123"


@pytest.mark.parametrize("durable", [False, True])
def test_max_written_keeps_the_session_and_what_was_written(level, tmp_path, durable):
    with Sandbox("script", isolation=level, timeout=PATIENCE, workspace=tmp_path) as sandbox:
        session = sandbox.session(durable=durable)
        code = "log = open('log', 'wb', buffering=0)\nfor n in range(9): log.write(b'%d' % n * 100)"
        outcome = session.run(code, max_written=450)
        assert (outcome.limit, outcome.state_lost) == ("max_written", False)
        session = reloaded(sandbox, session) if durable else session
        assert session.run("log.write(b'!' * 400); n", max_written=450).value == 4
    assert (tmp_path / "log").read_text() == "".join(digit * 100 for digit in "0123!!!!")


def test_the_steady_clock_never_goes_back(sandbox):
    session = sandbox.session(durable=True)
    session.run("import time\ntime.sleep(0.2)\nfirst = time.monotonic()")
    assert reloaded(sandbox, session).run("time.monotonic() >= first").value is True


def test_a_dump_grows_by_little_more_than_the_code(local):
    session = local.session(durable=True)
    session.run("n = 0")
    first = session.dump()
    for _ in range(100):
        session.run("n += 1; print('x' * 1000)")
    saved = session.dump()
    assert len(saved) - len(first) < 100 * 150
    assert first[18:-40] in saved
    assert local.load_session(saved).dump() == saved


def test_many_more_users_than_workers():
    options = {"isolation": "process", "max_workers": 2, "timeout": PATIENCE}
    with Sandbox(**options) as sandbox, ThreadPoolExecutor(8) as threads:
        sessions, calls = [sandbox.session(durable=True) for _ in range(24)], []

        def note(user):
            calls.append(user)
            return user

        def begin(user):
            sessions[user].run(f"mine = note({user})", functions=[note]).raise_for_status()
            return sessions[user].start("mine += ask()", functions=["ask"])

        def end(step):
            step.resume(100).raise_for_status()
            return step.session.run("mine").value

        steps = list(threads.map(begin, range(24)))
        assert list(threads.map(end, steps)) == list(range(100, 124))
        assert sorted(calls) == list(range(24))


def test_a_full_pool_is_busy_and_loses_nothing():
    with Sandbox(isolation="process", max_workers=1, max_wait="1ms", timeout=PATIENCE) as sandbox:
        step = sandbox.session(durable=True).start("x = 1\nx + ask()", functions=["ask"])
        step.dump()
        holder = sandbox.session()
        until_free(lambda: holder.run("1"))
        with pytest.raises(snipbox.Busy, match="max_wait"):
            step.resume(1)
        holder.close()
        assert until_free(lambda: step.resume(2)).value == 3


def until_free(call):
    """A worker that was given up counts until its process is gone."""
    for _ in range(PATIENCE * 100):
        try:
            return call()
        except snipbox.Busy:
            pass
    pytest.fail("no worker came free")


def test_a_snippet_that_overfills_the_journal_is_undone_and_says_so():
    with Sandbox("script", isolation="process", max_memory="32MiB", timeout=PATIENCE) as sandbox:
        session, tools = sandbox.session(durable=True), {"big": lambda: "x" * (1 << 20)}
        session.run("n = 0\nfor _ in range(20): n += len(big())", functions=tools)
        for outcome in (
            session.run("for _ in range(20): n += len(big())", functions=tools),
            session.run("n = 0", inputs={"data": b"x" * (13 << 20)}),
        ):
            assert (outcome.limit, outcome.state_lost) == ("max_memory", False)
            assert "journal" in outcome.summary
            assert "as it was before this snippet" in outcome.summary
        assert session.run("n").value == 20 << 20
        with pytest.raises(snipbox.Error, match="journal is larger"):
            Sandbox(isolation="process", max_memory="16MiB").load_session(session.dump())


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"pay(11)", b"pay(12)"), (b"print(22)", b"print(23)"), (b"33 + x", b"34 + x")],
)
def test_a_session_that_diverges_runs_nothing_and_says_that_its_state_is_lost(sandbox, old, new):
    session, calls = sandbox.session(durable=True), []
    session.run("x = pay(11); print(22); 33 + x", functions={"pay": lambda n: n})
    idle = sandbox.load_session(forged(session.dump(), old, new))
    step = sandbox.load(forged(session.start("ask()", functions=["ask"]).dump(), old, new))
    for session, go_on in [
        (idle, lambda: idle.run("act()", functions={"act": lambda: calls.append(1)})),
        (step.session, lambda: step.retry(lambda: calls.append(1))),
    ]:
        with pytest.raises(snipbox.Diverged, match="<snippet-1>"):
            go_on()
        for each in reloaded(sandbox, session), session:
            outcome = each.run("x")
            assert (outcome.error.type, outcome.state_lost) == ("NameError", True)
            assert each.run("1").state_lost is False
    assert calls == []


def test_a_saved_session_widens_no_allowlist(local):
    session = local.session(durable=True)
    session.run("import os")
    with pytest.raises(snipbox.Diverged, match="os"):
        Sandbox(timeout=PATIENCE).load_session(session.dump()).run("os")


def test_a_changed_library_module_diverges_if_it_was_imported(level, tmp_path):
    def sandbox_with(rate):
        (tmp_path / "rates.py").write_text(f"RATE = {rate}")
        return Sandbox(isolation=level, timeout=PATIENCE, libraries=[tmp_path])

    session = sandbox_with(2).session(durable=True)
    session.run("price = 10")
    before = session.dump()
    session.run("import rates\nprice *= rates.RATE")
    assert reloaded(sandbox_with(2), session).run("price").value == 20
    changed = sandbox_with(3)
    assert changed.load_session(before).run("price").value == 10
    with pytest.raises(snipbox.Diverged, match="library module"):
        reloaded(changed, session).run("price")


def test_a_forged_runaway_is_stopped_in_its_replay():
    sandbox = Sandbox(cpu_time="100ms", timeout=PATIENCE)
    session = sandbox.session(durable=True)
    session.run("while 0: pass").raise_for_status()
    with pytest.raises(snipbox.Diverged, match="cpu_time"):
        sandbox.load_session(forged(session.dump(), b"while 0", b"while 1")).run("1")


def test_a_forked_child_rebuilds_the_session(output_of):
    program = """
        import os, warnings, snipbox
        warnings.simplefilter("ignore")
        session = snipbox.Sandbox(isolation="process", timeout=120).session(durable=True)
        session.run("x = 1")
        if (child := os.fork()) == 0:
            print(session.run("x + 1").value, flush=True)
            os._exit(0)
        os.waitpid(child, 0)
        print(session.run("x").value)
    """
    assert output_of(program) == "2\n1\n"


def test_mistakes_are_named(local):
    plain, durable = local.session(), local.session(durable=True)
    for call in plain.dump, lambda: plain.start("ask()", functions=["ask"]):
        with pytest.raises(ValueError, match="durable"):
            call()
    assert "cannot pause" in durable.run("ask()", functions={"ask": asks_first}).summary
    with pytest.raises(snipbox.Error, match="load_session"):
        local.load(durable.dump())
    with pytest.raises(snipbox.Error, match="give it to `load`"):
        local.load_session(durable.start("ask()", functions=["ask"]).dump())
    durable.reset()
    assert durable.durable
    assert len(durable.dump()) < 40


def test_docker_refuses(docker_image, local):
    with Sandbox(isolation="docker", image=docker_image) as docker:
        saved = local.session(durable=True).dump()
        for call in lambda: docker.session(durable=True), lambda: docker.load_session(saved):
            with pytest.raises(ValueError, match="durable session.*use in-process or process"):
                call()
