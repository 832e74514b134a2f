"""What a snippet can cost its caller, in memory, descriptors and time, is bounded."""

import gc
import time

import pytest
from snipbox import Opaque, Sandbox, _values

PEAK = """
        import sys, snipbox

        def peak_mebibytes() -> int:
            with open("/proc/self/status") as status:
                return int(status.read().split("VmHWM:")[1].split()[0]) >> 10
"""
MANY_DATES = "import datetime\nmany = [datetime.date(2001, 1, 1)] * 5000\n"


@pytest.mark.parametrize(
    ("make", "limit"),
    [("os.link('f', f'd/{n}')", "None"), ("open(f'd/{n}', 'w').close()", "max_memory")],
)
def test_listing_files_with_long_paths(output_of, level, make, limit):
    program = f"""{PEAK}
        sandbox = snipbox.Sandbox("script", isolation=sys.argv[1], max_memory="24MiB", timeout=120)
        sandbox.run("import os")
        before = peak_mebibytes()
        outcome = sandbox.run(
            "import os\\nos.mkdir('d'); open('f', 'w').close()\\n"
            f"for n in range(50_000): {{sys.argv[2]}}\\n"
            "deep = '/'.join(['x' * 250] * 16); os.makedirs(deep); os.rename('d', deep + '/d')"
        )
        print(outcome.limit, peak_mebibytes() - before)
    """
    found, growth = output_of(program, level, make).split()
    assert found == limit
    assert int(growth) < 120


def test_listing_dockers_files_with_long_paths(output_of, docker_image):
    program = f"""{PEAK}
        sandbox = snipbox.Sandbox(
            "script", isolation="docker", image=sys.argv[1], max_memory="128MiB", timeout=120
        )
        before = peak_mebibytes()
        outcome = sandbox.run(
            "import os\\nos.mkdir('d'); open('f', 'w').close()\\n"
            "for n in range(50_000): os.link('f', f'd/{{n}}')\\n"
            "deep = '/'.join(['x' * 250] * 16); os.makedirs(deep); os.rename('d', deep + '/d')"
        )
        print(len(outcome.files), len(sandbox.run("1").files), peak_mebibytes() - before)
    """
    first, second, growth = map(int, output_of(program, docker_image).split())
    assert (first, second) == (10_000, 0)
    assert growth < 150


def test_sessions_that_hoard_files_leave_some_for_the_host_and_for_others(output_of, level):
    program = """
        import resource, sys, snipbox

        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        HOARD = "files = []\\ntry:\\n while 1: files.append(open('f', 'a'))\\nexcept OSError as e: n = e.errno"

        def hoard() -> tuple[snipbox.Session, tuple[int, int]]:
            session = sandbox.session()
            return session, session.run(HOARD + "\\nlen(files), n").value

        sandbox = snipbox.Sandbox("script", isolation=sys.argv[1], workspace=".", timeout=120)
        hoards = [hoard() for _ in range(8)]
        print([held for _, held in hoards] == [(253, 24)] + [(4, 24)] * 7)
        own = [open("f") for _ in range(600)]
        print(sandbox.run("import shutil\\nshutil.copy('f', 'g')").status)
        for session, _ in hoards:
            session.close()
        print(hoard()[1])
    """
    assert output_of(program, level) == "True\nok\n(253, 24)\n"


@pytest.mark.parametrize("isolation", ["in-process", "process", "docker"])
def test_a_full_disk_is_the_sandboxs_error_and_keeps_the_session(output_of, request, isolation):
    program = """
        import os, resource, sys, snipbox

        os.mkdir("work")
        image = {"image": sys.argv[2]} if sys.argv[2:] else {"workspace": "work"}
        sandbox = snipbox.Sandbox(isolation=sys.argv[1], timeout=120, **image)
        session = sandbox.session()
        session.run("kept = 1")
        # This stands in for a full disk, which only root could make.
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, resource.RLIM_INFINITY))
        files = {"large": bytes(1 << 17)}
        try:
            session.run("1", files=files)
        except snipbox.Error as error:
            print("File too large" in str(error))
        [task] = sandbox.run_many([{"code": "1", "files": files}])
        print(task.failure.kind, session.run("kept").value)
    """
    image = [request.getfixturevalue("docker_image")] if isolation == "docker" else []
    assert output_of(program, isolation, *image) == "True\nsandbox 1\n"


@pytest.fixture
def slow_rebuilding(monkeypatch):
    """Makes `MANY_DATES` take longer to rebuild than any timeout here."""
    rebuild = _values.rebuild

    def slowly(type_name: str, fields: list, is_key: bool) -> object:
        time.sleep(0.005)
        return rebuild(type_name, fields, is_key)

    monkeypatch.setattr(_values, "rebuild", slowly)


def test_a_result_that_outlasts_the_timeout_is_a_limit(slow_rebuilding, local):
    outcome = local.run(MANY_DATES + "print(1)\nmany", timeout=3)
    assert (outcome.status, outcome.limit, outcome.value) == ("limit", "timeout", None)
    assert (outcome.stdout, "rebuilding the result" in outcome.summary) == ("1\n", True)
    [task] = Sandbox("script", timeout=3).run_many([MANY_DATES + "many"])
    assert (task.passed, task.status, task.value) == (True, "ok", None)


def test_arguments_that_outlast_the_timeout_reach_no_tool(slow_rebuilding):
    calls = []
    sandbox = Sandbox("script", functions={"tool": calls.append}, timeout=3)
    code = MANY_DATES + "tool(many)"
    outcomes = [sandbox.run(code), *sandbox.run_many([code])]
    assert ([it.limit for it in outcomes], calls) == (["timeout"] * 2, [])
    paused = sandbox.start(MANY_DATES + "ask(1, many)", functions=["ask"])
    assert (paused.args[0], paused.args[1].type_name) == (1, "list")


def test_a_missing_zone_is_looked_for_once(local, monkeypatch):
    asked, real = [], _values.ZoneInfo
    monkeypatch.setattr(_values, "ZoneInfo", lambda key: asked.append(key) or real(key))
    code = """
import datetime, zoneinfo
zone = zoneinfo.ZoneInfo.no_cache("UTC")
zone._key = "Not/There"
[datetime.datetime(2001, 1, 1, tzinfo=zone)] * 100"""
    assert {type(it) for it in local.run(code).value} == {Opaque}
    assert asked == ["Not/There"]


def test_a_decimal_is_never_compared_with_a_huge_int(local):
    code = """
from decimal import Decimal
huge = 1 << 5000
{huge, Decimal(1)}, {(huge,): 1, (Decimal(1),): 2}, {huge: Decimal(1)}, {2**70, Decimal(1)}"""
    kinds = [type(it) for it in local.run(code).raise_for_status().value]
    assert kinds == [Opaque, Opaque, dict, set]


def test_a_tools_exceptions_do_not_keep_large_arguments():
    alive = []

    class Refused(Exception):
        pass

    def tool(number: int, data: list[str]) -> None:
        gc.collect()
        alive.append(sum(type(it) is Refused for it in gc.get_objects()))
        raise Refused(number)

    code = (
        "for n in range(6):\n try: tool(n, ['x' * 100_000])\n except Exception: pass\ntool(6, [])"
    )
    outcome = Sandbox("standard", functions=[tool], timeout=120).run(code)
    assert alive == [0, 1, 1, 1, 1, 1, 1]
    assert outcome.error.cause.args == (6,)
