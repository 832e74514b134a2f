"""A sandbox's settings, a run's keywords, and sessions."""

import asyncio
import datetime
import signal
import threading
from pathlib import Path, PurePath

import pytest
import snipbox
from snipbox import Allowlist, Sandbox


def test_the_default_is_the_tightest():
    sandbox = Sandbox()
    assert (sandbox.allowlist.name, sandbox.isolation) == ("minimal", "in-process")
    outcome = sandbox.run("open('/etc/passwd')")
    assert (outcome.status, outcome.error.type) == ("denied", "NameError")
    assert [denial.name for denial in outcome.denials] == ["open"]


def test_run_restricted_code_prints_and_sums_up(capsys):
    assert snipbox.run_restricted_code("print('Hello, world!')") == "Code executed successfully"
    assert capsys.readouterr().out == "Hello, world!\n"
    assert snipbox.run_restricted_code("open('x')") == "Error: name 'open' is not defined"


def test_inputs_stdin_and_files(anywhere):
    code = "import sys\nopen('out.txt', 'w').write(open('a/in.csv').read() + input() + word)\n"
    code += "print('note', file=sys.stderr)"
    outcome = anywhere.run(code, inputs={"word": "é"}, stdin="x\n", files={"a/in.csv": b"a,b\n"})
    assert (outcome.status, outcome.stderr) == ("ok", "note\n")
    assert outcome.files == [{"path": "out.txt", "size": 7}]
    assert outcome.read("out.txt") == outcome.read("/sandbox/out.txt") == "a,b\nxé".encode()
    with pytest.raises(FileNotFoundError, match="out.txt"):
        outcome.read("other.txt")


def test_a_workspace_and_a_mount(level, tmp_path):
    work, data = tmp_path / "work", tmp_path / "data"
    work.mkdir(), data.mkdir()
    (data / "in.txt").write_text("tea")
    sandbox = Sandbox("script", isolation=level, workspace=work, mounts={data: "/data"}, timeout=60)
    outcome = sandbox.run("with open('out', 'w') as out: out.write(open('/data/in.txt').read())")
    assert outcome.read("out") == (sandbox.workspace / "out").read_bytes() == b"tea"
    assert sandbox.run("open('/data/in.txt', 'w')").error.type == "OSError"
    sandbox.close()
    assert (work / "out").exists()


@pytest.mark.parametrize(
    "now", ["2031-05-06T07:00:00Z", "2031-05-06T09:00:00+02:00", datetime.datetime(2031, 5, 6, 7)]
)
def test_seed_and_now(local, now):
    code = "import random, time\nrandom.random(), time.strftime('%F %H')"
    first, again, other = (local.run(code, seed=seed, now=now).value for seed in (1, 1, 2))
    assert first == again != other
    assert first[1] == "2031-05-06 07"


@pytest.mark.parametrize(
    ("limit", "amount", "code"),
    [
        ("timeout", 0.05, "while True: pass"),
        ("timeout", datetime.timedelta(milliseconds=50), "while True: pass"),
        ("cpu_time", "50ms", "while True: pass"),
        ("max_memory", "8MiB", "rows = []\nwhile True: rows.append([0] * 1000)"),
        ("max_output", 3, "print('Hello')"),
        ("max_source", 3, "12345"),
        ("max_host_calls", 2, "while True: tool()"),
    ],
)
def test_each_limit(sandbox, limit, amount, code):
    outcome = sandbox.run(code, functions={"tool": int}, **{limit: amount})
    assert (outcome.status, outcome.limit) == ("limit", limit)


def test_the_settings_of_a_worker():
    options = {"runs_per_worker": 5, "warm": False, "seccomp": False, "executor": False}
    sandbox = Sandbox(isolation="process", timeout=120, **options)
    assert [sandbox.run(code).status for code in ("kept = 1", "kept")] == ["ok", "error"]
    with pytest.raises(snipbox.Error, match="/no/such/worker"):
        Sandbox(isolation="process", worker="/no/such/worker").run("1")


def test_a_run_cannot_loosen_a_limit():
    assert Sandbox(max_output=3).run("print('Hello')", max_output=100).limit == "max_output"


def test_output_arrives_while_the_snippet_runs(sandbox):
    cancel, pieces = snipbox.CancelHandle(), []

    def on_output(stream, text):
        pieces.append((stream, text))
        if text.endswith("\n"):
            cancel.cancel()

    outcome = sandbox.run("print('ready')\nwhile True: pass", on_output=on_output, cancel=cancel)
    assert (outcome.status, outcome.stdout) == ("cancelled", "ready\n")
    assert {stream for stream, _ in pieces} == {"stdout"}
    assert "".join(text for _, text in pieces) == "ready\n"


def test_run_async_awaits_an_output_callback(local):
    pieces = []

    async def send(_stream, text):
        await asyncio.sleep(0)
        pieces.append(text)

    asyncio.run(local.run_async("print(1)\nprint(2)", on_output=send))
    assert "".join(pieces) == "1\n2\n"


def test_a_lone_surrogate_is_the_snippets_affair(local):
    assert local.run("ord('\ud800')").value == 0xD800
    assert local.run("\ud800").error.type == "SyntaxError"


def test_a_failing_output_callback_stops_the_run(sandbox):
    with pytest.raises(ZeroDivisionError):
        sandbox.run("print(1)\nwhile True: pass", on_output=lambda *_: 1 / 0)
    assert sandbox.run("1").value == 1


def test_a_session_s_files_are_written_and_read(anywhere):
    with anywhere.session() as session:
        session.write("in/é.txt", "é")
        session.run("with open('copy', 'wb') as out: out.write(open('in/é.txt', 'rb').read())")
        assert session.read(PurePath("copy")) == "é".encode()
        with pytest.raises(FileNotFoundError, match='cannot read "absent"'):
            session.read("absent")
        with pytest.raises(IsADirectoryError):
            session.write("in", b"")
        with pytest.raises(ValueError, match="cannot hold"):
            session.write("../out", b"")
        with pytest.raises(TypeError, match="str or bytes, not int"):
            session.write("out", 3)


def test_ctrl_c_keeps_a_session(anywhere):
    with anywhere.session() as session:
        with pytest.raises(KeyboardInterrupt):
            code = "kept = 1\nprint()\nwhile True: pass"
            session.run(code, on_output=lambda *_: signal.default_int_handler(2, None))
        assert session.run("kept").value == 1


def test_a_session_keeps_its_state_until_memory_runs_out(anywhere):
    with anywhere.session() as session:
        session.run("total = 40")
        assert session.run("total += 2\n1 / 0").status == "error"
        assert session.run("total").value == 42
        assert not session.run("while True: pass", timeout=0.05).state_lost
        assert session.run("total").value == 42
        assert session.run("bytes(1 << 50)").state_lost
        assert session.run("total").error.type == "NameError"
    with pytest.raises(snipbox.Error, match="session is closed"):
        session.run("1")


def test_a_session_resets_and_takes_one_run_at_a_time(local):
    session = local.session()
    outcome = session.run("kept = 1\nagain()", functions={"again": lambda: session.run("1")})
    assert "still running" in str(outcome.error.cause)
    session.reset()
    assert session.run("kept").error.type == "NameError"


def test_a_collected_session_frees_its_worker():
    sandbox = Sandbox(isolation="process", max_workers=1)
    for number in range(3):
        assert sandbox.session().run(str(number)).value == number


def test_closing_ends_sessions_and_can_be_repeated(level):
    with Sandbox(isolation=level) as sandbox:
        session = sandbox.session()
        session.run("1")
    sandbox.close()
    for closed in (sandbox, session):
        with pytest.raises(snipbox.Error, match="closed"):
            closed.run("1")


def test_threads_run_side_by_side(sandbox):
    meeting, values = threading.Barrier(3, timeout=100), {}

    def work(number):
        functions = {"meet": meeting.wait}
        values[number] = sandbox.run(
            "meet()\nn * 2", inputs={"n": number}, functions=functions
        ).value

    threads = [threading.Thread(target=work, args=(number,)) for number in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert values == {0: 0, 1: 2, 2: 4}


def test_the_gil_is_free_while_a_snippet_computes(sandbox):
    cancel, began = snipbox.CancelHandle(), threading.Event()

    def stop():
        began.wait()
        # Only the lack of a holder lets this go on after each sleep.
        for _ in range(20):
            threading.Event().wait(0.005)
        cancel.cancel()

    threading.Thread(target=stop).start()
    outcome = sandbox.run(
        "began()\nwhile True: pass", functions={"began": began.set}, cancel=cancel
    )
    assert outcome.status == "cancelled"


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"allowlist": "stdlb"}, snipbox.AllowlistError, "did you mean 'stdlib'"),
        ({"allowlist": ["math"]}, TypeError, "a preset's name or a path"),
        ({"allowlist": "unrestricted"}, snipbox.AllowlistError, "isolation='docker'"),
        ({"isolation": "thread"}, ValueError, "'in-process', 'process' or 'docker'"),
        ({"timeot": 1}, TypeError, "unexpected keyword argument 'timeot'"),
        ({"timeout": 0}, ValueError, "timeout cannot be zero"),
        ({"timeout": -1}, ValueError, "timeout must be seconds"),
        ({"timeout": float("nan")}, ValueError, "timeout must be seconds"),
        ({"timeout": True}, TypeError, "not bool"),
        ({"timeout": "5"}, ValueError, "write 5s"),
        ({"max_memory": 64}, ValueError, "max_memory must be at least"),
        ({"max_memory": 1.5}, TypeError, "whole number of bytes"),
        ({"image": "python"}, ValueError, "image needs isolation='docker'"),
        ({"seccomp": False}, ValueError, "seccomp needs isolation='process'"),
        ({"isolation": "process", "max_workers": 0}, ValueError, "above zero"),
        ({"workspace": "/no/such/folder"}, ValueError, "/no/such/folder"),
        ({"mounts": ["data"]}, TypeError, "mounts must be a dict"),
        ({"seed": -1}, ValueError, "seed must be"),
        ({"now": "noon"}, ValueError, "now must be"),
        ({"functions": len}, TypeError, "a list or a dict"),
        ({"functions": ["approve"]}, TypeError, "only `start` takes names"),
        ({"functions": [lambda: 1]}, ValueError, "has no name"),
        ({"functions": [len, len]}, ValueError, "two functions are called len"),
        ({"functions": {"class": len}}, ValueError, "keyword"),
    ],
)
def test_a_bad_setting_is_named(keywords, error, message):
    with pytest.raises(error, match=message):
        Sandbox(**keywords)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"code": b"1"}, TypeError, "code must be a str, not bytes"),
        ({"input": {}}, TypeError, "unexpected keyword argument 'input'"),
        ({"inputs": {"a b": 1}}, ValueError, "cannot name an input"),
        ({"inputs": {1: 1}}, TypeError, "a key of inputs must be a str"),
        ({"on_output": 3}, TypeError, "on_output must be a function"),
        ({"on_output": asyncio.sleep}, TypeError, "only run_async can await it"),
        ({"stdin": 5}, TypeError, "stdin must be a str or bytes"),
        ({"files": {"a": [1]}}, TypeError, r"files\['a'\] must be a str or bytes"),
        ({"files": {"../a": ""}}, ValueError, r"\.\./a"),
        ({"cancel": threading.Event()}, TypeError, "CancelHandle"),
    ],
)
def test_a_bad_argument_is_named(local, keywords, error, message):
    with pytest.raises(error, match=message):
        local.run(**{"code": "1", **keywords})


def test_allowlists_from_names_files_and_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "script").write_text("builtins = ['sum']")
    assert Allowlist(tmp_path / "script").builtins == Allowlist("./script").builtins == ["sum"]
    assert "os" in Allowlist("script").modules
    with pytest.warns(UserWarning, match="write './script'"):
        assert "os" in Allowlist.from_toml("extends = 'script'").modules
    assert snipbox.suggest("1", extends=Path("script")).extends == "./script"
    assert Sandbox(Allowlist.from_toml("builtins = ['abs']")).run("abs(-1)").value == 1
    widened = Allowlist(allow=["sum"], allow_modules=["math.pi"])
    assert Sandbox(widened).run("import math\nsum([math.pi]) > 3").value is True
    with pytest.raises(TypeError, match="list of names"):
        Allowlist(allow="sum")


def test_sandboxed_agent(docker_image):
    agent = snipbox.SandboxedAgent(image=docker_image, timeout=120, cpus=2)
    assert agent.execute_file_operation("open('a.txt', 'w').write('x'); print('done')") == "done\n"
    assert (agent.sandbox_dir / "a.txt").read_text() == "x"
    with pytest.raises(snipbox.SnippetError, match="FileNotFoundError"):
        agent.execute_file_operation("open('b.txt')")
    agent.cleanup()
    agent.cleanup()
    assert not agent.sandbox_dir.exists()
