import itertools
import json
import pickle
import threading
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pytest
from snipbox import Sandbox

VERDICTS = Path(__file__).parents[2] / "tests/grading/verdicts.jsonl"


def test_each_task_has_one_result_in_order(sandbox):
    tasks = [
        {"id": "echo", "code": "print(int(input()) + 1)", "stdin": "41\n", "expect_stdout": "42"},
        {"id": 1, "code": "print(open(f).read())", "inputs": {"f": "a"}, "files": {"a": "x"}},
        {"id": [2], "code": "print(1)", "expect_stdout": "2", "stdin": None},
        "f",
    ]
    results = [(it.id, it.passed, it.status, it.stdout) for it in sandbox.run_many(tasks, jobs=2)]
    assert results == [
        ("echo", True, "ok", "42\n"),
        (1, True, "ok", "x\n"),
        ([2], False, "ok", "1\n"),
        (None, False, "error", ""),
    ]


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (5, "a str or a dict"),
        ({"id": 1}, "needs the key `code`"),
        ({"code": None}, "`code` must be a str, not null"),
        ({"code": "1", "expected": "2"}, "no key 'expected'"),
        ({"code": "1", "expect_stdout": 2}, "`expect_stdout` must be a str"),
        ({"code": "1", "expect_stdout": None}, "`expect_stdout` is null"),
        ({"code": "1", "tests": None}, "`tests` is null"),
        ({"code": "1", "tests": ["assert f()", {}]}, "tests[1]: a test needs"),
        ({"code": "1", "inputs": {"x": object()}}, "not plain data"),
        ({"code": "1", "inputs": {"a b": 1}}, "cannot name an input"),
    ],
)
def test_a_bad_task_costs_only_its_result(local, task, message):
    before, bad, after = local.run_many(["1", task, "3"])
    assert (before.value, after.value) == (1, 3)
    assert (bad.status, bad.passed, bad.failure.kind) == ("failure", False, "task")
    assert message in bad.failure.message
    assert list(json.loads(bad.to_json())) == ["id", "passed", "failure"]


def test_a_runaway_costs_only_its_result(level):
    sandbox = Sandbox(isolation=level, cpu_time=0.2, timeout=120)
    assert [it.limit for it in sandbox.run_many(["while True: pass", "1"])] == ["cpu_time", None]


@pytest.mark.parametrize("task", ["1", None], ids=["good", "bad"])
def test_tasks_are_taken_as_they_are_needed(local, task):
    results = local.run_many(itertools.repeat(task), jobs=1)
    assert [it.passed for it in itertools.islice(results, 30)] == [task == "1"] * 30
    results.close()


def test_a_slow_task_does_not_idle_the_other_job():
    reached = threading.Event()
    sandbox = Sandbox(functions={"wait": lambda: reached.wait(100), "go": reached.set}, timeout=120)
    first, *rest = sandbox.run_many(["wait()", *["1"] * 50, "go()"], jobs=2)
    assert (first.value, len(rest)) == (True, 51)


def test_a_failing_source_loses_no_result(local):
    def tasks():
        yield from ["1", "2"]
        raise OSError("the disk is gone")

    results = local.run_many(tasks())
    assert [next(results).value, next(results).value] == [1, 2]
    with pytest.raises(OSError, match="disk"):
        next(results)


def test_leaving_early_stops_tasks_that_need_the_gil():
    sandbox = Sandbox(functions={"tool": int}, timeout="1h")
    results = sandbox.run_many(["1", *["while True: tool()"] * 4], jobs=2)
    assert next(results).value == 1
    del results
    assert sandbox.run("2").value == 2


def test_bad_arguments_are_refused_at_once(local):
    with pytest.raises(TypeError, match="put it in a list"):
        local.run_many("print(1)")
    with pytest.raises(ValueError, match="jobs"):
        local.run_many([], jobs=0)


def test_each_shared_case_gets_its_verdict(sandbox):
    tasks = [json.loads(line) for line in VERDICTS.read_text().splitlines()]
    wanted = {task["id"]: task.pop("want") for task in tasks}
    scores = {task["id"]: task.pop("score") for task in tasks if "score" in task}
    results = list(sandbox.run_many(tasks))
    got = {it.id: "refuse" if it.failure else "pass" if it.passed else "fail" for it in results}
    assert got == wanted
    assert {it.id: it.score for it in results if it.id in scores} == scores


@pytest.mark.parametrize("fail_fast", [False, True])
def test_a_result_has_each_test_and_what_the_level_lacked(local, fail_fast):
    code = "def f(n):\n  if n: import socket\n  return n"
    tests = [{"call": "f", "args": [n], "expect": n} for n in (0, 1, 0)]
    [result] = local.run_many([{"code": code, "tests": tests}], fail_fast=fail_fast)
    assert [it.status for it in result.tests] == ["ok", "denied", None if fail_fast else "ok"]
    assert (result.passed, result.score) == (False, (1 if fail_fast else 2) / 3)
    assert result.reason == result.tests[1].reason
    assert "socket" in result.reason
    assert [it.name for it in result.lacked] == ["socket"]
    line = json.loads(result.to_json())
    assert (line["tests"], line["lacked"]) == (result.tests, result.lacked)
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_task_takes_pythons_own_values(local):
    @dataclass
    class Point:
        x: int

    pairs = [
        ("{2, 1.0, (3, 'a')}", {1, 2, (3, "a")}, True),
        ("{1, 2}", {1, 3}, False),
        ("{(1, 2): b'x'}", {(1, 2): b"x"}, True),
        ("{'1': 0}", {1: 0}, False),
        ("'x'", b"x", False),
        ("{'a': 2}", Counter("aa"), True),
        ("{'x': 1}", Point(1), True),
    ]
    limits = {"timeout": timedelta(minutes=1), "cpu_time": 60.5, "max_output": 99}
    tasks = [
        {"code": f"f = lambda: {code}", "tests": ({"call": "f", "expect": it},), "limits": limits}
        for code, it, _ in pairs
    ]
    results = [(it.status, it.passed) for it in local.run_many(tasks)]
    assert results == [("ok", passes) for *_, passes in pairs]


def test_tests_too_large_to_copy_are_refused_and_never_cut():
    vast = "x" * 100_000
    for _ in range(40):
        vast = [vast, vast]
    tests = [{"call": "f", "expect": 1}, {"call": "f", "expect": vast}]
    [result] = Sandbox(max_memory="4MiB").run_many([{"code": "f = lambda: 1", "tests": tests}])
    assert (result.passed, result.failure.kind) == (False, "limit")


def test_a_checker_that_cannot_read_one_answer_is_told_from_a_broken_one(local):
    task = {"code": "print('many')", "expect_stdout": "4"}
    tasks = [{**task, "checker": checker} for checker in ("int(actual) == 4", "int(actual) / 0")]
    assert [it.failure.kind for it in local.run_many(tasks)] == ["checker", "task"]


def test_every_test_has_the_tools():
    calls = []
    sandbox = Sandbox(functions={"note": calls.append}, timeout=120)
    tests = [{"call": "f", "args": [n], "expect": None} for n in range(3)]
    [result] = sandbox.run_many([{"code": "def f(n): note(n)", "tests": tests}])
    assert (result.passed, calls) == (True, [0, 1, 2])
