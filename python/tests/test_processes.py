"""Pickling, forks, signals and the interpreter's exit."""

import pickle
import signal
from pathlib import Path

import pytest
from snipbox import Sandbox


def test_a_pickle_carries_the_allowlist_and_the_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("work").mkdir()
    Path("own.toml").write_text(
        "builtins = ['print']\nmodules = ['math']\ndeny = ['math.pi']\nlimits.max_output = '4B'"
    )
    original = Sandbox("own.toml", functions={"size": len}, workspace="work", max_source=40)
    saved = pickle.dumps(original)
    Path("own.toml").unlink()
    monkeypatch.chdir("/")
    copy = pickle.loads(saved)
    assert (repr(copy), copy.workspace) == (repr(original), tmp_path / "work")
    assert copy.run("import math\nsize([math.e])").value == 1
    assert copy.run("import math\nmath.pi").error == original.run("import math\nmath.pi").error
    assert [copy.run(code).limit for code in ("print(12345)", "1" * 41)] == [
        "max_output",
        "max_source",
    ]
    with pytest.raises(TypeError, match="Session"):
        pickle.dumps(copy.session())


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes(output_of, level, method):
    program = """
        import multiprocessing, sys, warnings, snipbox

        async def double(n):
            return 2 * n

        sandbox = snipbox.Sandbox(isolation=sys.argv[1], functions=[double], timeout=120)

        def inherited(code):
            return sandbox.run(code)

        if __name__ == "__main__":
            warnings.filterwarnings("ignore", ".*multi-threaded")
            session = sandbox.session()
            session.run("kept = await double(4)")
            with multiprocessing.get_context(sys.argv[2]).Pool(2) as pool:
                codes = ["await double(1)", "await double(2)"]
                print([it.value for it in pool.map(inherited, codes) + pool.map(sandbox.run, codes)])
            print(session.run("kept").value)
    """
    assert output_of(program, level, method) == "[2, 4, 2, 4]\n8\n"


def test_a_child_that_exits_leaves_its_parents_session(output_of, level):
    program = """
        import os, sys, warnings, snipbox

        warnings.filterwarnings("ignore", ".*multi-threaded")
        session = snipbox.Sandbox(isolation=sys.argv[1], timeout=120).session()
        session.run("kept = 1")
        if os.fork() == 0:
            sys.exit(0 if session.run("2").state_lost else 1)
        print(os.wait()[1], session.run("kept").value)
    """
    assert output_of(program, level) == "0 1\n"


@pytest.mark.parametrize(
    "call",
    [
        "sandbox.run(SPIN)",
        "sandbox.run('await hang()')",
        "asyncio.run(sandbox.run_async(SPIN))",
        "list(sandbox.run_many([SPIN]))",
    ],
)
def test_ctrl_c_stops_a_run(python, level, call):
    program = f"""
        import asyncio, signal, sys, snipbox

        signal.signal(signal.SIGINT, signal.default_int_handler)
        SPIN = "ready()\\nwhile True: pass"

        def ready():
            print("ready", flush=True)

        async def hang():
            ready()
            await asyncio.Event().wait()

        sandbox = snipbox.Sandbox(isolation=sys.argv[1], functions=[ready, hang], timeout="1h")
        try:
            {call}
        except KeyboardInterrupt:
            print(sandbox.run("'still usable'").value)
    """
    process = python(program, level)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=120) == ("still usable\n", "")


def test_the_interpreter_exits_with_everything_open(output_of, level):
    program = """
        import sys, threading, snipbox

        began = threading.Semaphore(0)
        tools = {"began": began.release, "tool": int}
        sandbox = snipbox.Sandbox(isolation=sys.argv[1], functions=tools, timeout="1h")
        session = sandbox.session()
        session.run("1")
        paused = sandbox.start("ask()", functions=["ask"])
        spins = ["began()\\nwhile True: pass", "began()\\nwhile True: tool()"]
        results = sandbox.run_many(["1", spins[1]], jobs=2)
        next(results)
        for spin in spins:
            threading.Thread(target=sandbox.run, args=[spin], daemon=True).start()
        print([began.acquire() for _ in range(3)])
    """
    assert output_of(program, level) == "[True, True, True]\n"


@pytest.mark.parametrize(
    "work",
    [
        "list(sandbox.run_many(['while True: busy()'] * 9, jobs=3))",
        "list(sandbox.run_many(['forever()']))",
        "next(results := sandbox.run_many(['1', 'forever()'])), threading.Event().wait()",
        "list(sandbox.run_many(iter(forever, None)))",
        "sandbox.run('forever()')",
        "sandbox.run('1', inputs={'slow': Slow()})",
        "sandbox.run('slow()', functions={'slow': Slow})",
        "setattr(snipbox._values, 'Opaque', forever), sandbox.run('len')",
    ],
)
def test_the_interpreter_exits_while_a_daemon_thread_runs_python_for_us(output_of, work):
    program = f"""
        import threading, time, snipbox, snipbox._values

        began = threading.Event()

        def busy() -> None:
            began.set()
            time.sleep(0.001)

        def forever(*_: object) -> None:
            while True:
                busy()

        class Slow:
            model_dump = forever

        class Lingering:
            # The thread asks for the GIL while Python finalizes.
            def __del__(self, sleep: object = time.sleep) -> None:
                sleep(0.1)

        time.lingering = Lingering()
        sandbox = snipbox.Sandbox(isolation="process", functions=[busy, forever], timeout="1h")
        threading.Thread(target=lambda: ({work}), daemon=True).start()
        print(began.wait())
    """
    assert output_of(program) == "True\n"


def test_dockers_folder_goes_at_exit(output_of, docker_image):
    program = """
        import sys, snipbox

        sandbox = snipbox.Sandbox("script", isolation="docker", image=sys.argv[1], timeout=120)
        sandbox.itself = session = sandbox.session()
        session.run("open('a', 'w').close()").raise_for_status()
        print(sandbox.workspace, end="")
    """
    folder = Path(output_of(program, docker_image))
    assert folder.is_absolute()
    assert not folder.exists()


def test_it_loads_after_numpy_and_libgomp_and_without_asyncio(output_of):
    program = """
        import ctypes, sys, numpy

        ctypes.CDLL("libgomp.so.1")
        import snipbox

        for level in ("in-process", "process"):
            print(snipbox.Sandbox(isolation=level).run("6 * 7").value)
        print("asyncio" in sys.modules)
    """
    assert output_of(program) == "42\n42\nFalse\n"
