import itertools
import json
import threading

import pytest
from snipbox import Sandbox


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
        ({"id": 1}, "needs the key 'code'"),
        ({"code": None}, "code must be a str"),
        ({"code": "1", "expected": "2"}, "no key 'expected'"),
        ({"code": "1", "expect_stdout": 2}, "expect_stdout must be a str"),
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
