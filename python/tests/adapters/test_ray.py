"""Only `ray_cluster.py` starts Ray, and only in a namespace from which nothing can be reached."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy
import pandas
import pyarrow
import pytest
import snipbox
from ray.data.block import BlockAccessor
from snipbox.ray import Grader

FORMS = ["numpy", "pandas", "pyarrow"]
ROWS = [
    {"id": 0, "code": "assert input() == '41'", "stdin": "41\n"},
    {"id": 1, "code": "exit()\nassert False"},
    {"id": 2, "code": "{'sum': sum(xs), 'big': 10 ** 30}", "inputs": {"xs": [1, 2]}},
    {"id": 3, "code": "open('a').read()", "files": {"a": "A"}},
    {"id": 4, "code": "open('b').read()", "files": {"b": "B"}},
    {"id": 5, "code": "while True: print(1)"},
    {"id": 6, "code": None},
    {"id": 7, "code": "import socket"},
]
ADD = "def add(a, b):\n    return a + b"


def grade(rows, form):
    batch = pyarrow.Table.from_struct_array(pyarrow.array(rows))
    if form == "pandas":
        batch = batch.to_pandas()
    elif form == "numpy":
        batch = {name: numpy.array(batch[name]) for name in batch.column_names}
    graded = Grader(max_output=1000, timeout=120)(batch)
    assert type(graded) is type(batch)
    return graded.to_pandas() if form == "pyarrow" else pandas.DataFrame(graded)


@pytest.mark.parametrize("form", FORMS)
def test_a_batch_in_each_form(form):
    table = grade(ROWS, form)
    assert list(table.id) == list(range(8))
    assert list(table.passed) == [True, False, True, True, True, False, False, False]
    assert list(table.status) == ["ok"] * 5 + ["limit", "failure", "denied"]
    values = [None, {"sum": 3, "big": 10**30}, "A", "B"]
    assert [json.loads(value) for value in table.value[1:5]] == values
    assert "code" in table.summary[6]


def test_inputs_as_json_text_may_differ_from_row_to_row():
    batch = {"code": ["repr(x)"] * 3, "inputs": ['{"x": 1}', '{"x": [0.5]}', "{"]}
    graded = Grader(timeout=120)(batch)
    assert graded["value"] == ['"1"', '"[0.5]"', "null"]
    assert graded["status"] == ["ok", "ok", "failure"]


def test_a_batch_needs_code():
    with pytest.raises(ValueError, match=r"column `code`, and has \['text'\]"):
        Grader()({"text": ["1"]})


def test_each_case_gets_its_verdict():
    lines = (Path(__file__).parents[3] / "tests/grading/verdicts.jsonl").read_text().splitlines()
    cases = [case for case in map(json.loads, lines) if "code" in case]
    assert len(cases) > 15
    for case in cases:
        want = case.pop("want")
        graded = Grader(timeout=120)({key: [it] for key, it in case.items()})
        verdict = "pass" if graded["passed"][0] else "fail"
        assert ("refuse" if graded["status"] == ["failure"] else verdict) == want, case["id"]


@pytest.mark.parametrize("form", FORMS)
def test_tests_of_all_kinds_share_a_table(form):
    call = {"call": "add", "args": [1, 2], "expect": 3}
    rows = [
        {"code": ADD, "tests": [call, {"code": "assert add(1, 1) == 3"}]},
        {"code": ADD, "tests": [{**call, "args": [0.1, 0.2], "expect": 0.3}], "tolerance": 1e-9},
        {"code": "print(open('a').read())", "tests": [{"files": {"a": "1"}, "expect_stdout": "1"}]},
        {
            "code": "print(1)",
            "tests": [{"files": {"b": ""}, "expect_stdout": "2"}],
            "checker": "True",
        },
        {"code": "print(1)", "expect_stdout": "1", "limits": {"max_recursion": 100}},
        {"code": "import numpy", "expect_stdout": "", "limits": {"cpu_time": "1m"}},
        {"code": "print(1)"},
    ]
    table = grade(rows, form)
    assert list(table.score) == [0.5, 1, 1, 1, 1, 0, 0]
    assert [test["passed"] for test in json.loads(table.test_results[0])] == [True, False]
    assert table.tests[0][0]["call"] == "add"
    assert table.cpu_ms[0] > 0 and table.peak_memory[0] > 0
    assert [it["name"] for it in json.loads(table.lacked[5])] == ["numpy"]
    assert table.status[6] == "failure" and "gap in the column `expect_stdout`" in table.reason[6]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("function", "argument", "expect", "neighbour"),
    [
        ("len(range(it))", 2, 2, 0.5),
        ("len(it)", {"a": 1}, 1, {"b": 1}),
        ("len(it)", {"a": 1}, 2, {"b": 1}),
    ],
)
def test_no_verdict_rests_on_what_a_table_changed(form, function, argument, expect, neighbour):
    tests = [[{"call": "f", "args": [it], "expect": expect}] for it in (argument, neighbour)]
    code = f"def f(it): return {function}"
    table = grade([{"code": code, "tests": it} for it in tests], form)
    assert table.status[0] == "failure" and "JSON text" in table.reason[0]
    table = grade([{"code": code, "tests": json.dumps(it)} for it in tests], form)
    assert (table.status[0], table.passed[0]) == ("ok", eval(function, {"it": argument}) == expect)


@pytest.mark.parametrize(
    "name",
    [
        "expected_stdout",
        "ExpectStdout",
        "expected_output",
        "stdout",
        "test",
        "test_list",
        "stdn",
        "tolerence",
    ],
)
def test_a_column_that_looks_like_a_misspelt_key_is_a_failure(name):
    graded = Grader()({"code": ["1", "1"], name: ["2", None]})
    assert graded["status"] == ["failure"] * 2
    assert repr(name) in graded["summary"][0]


def test_other_columns_pass_through_and_results_can_be_graded_again():
    others = ["task_id", "prompt", "text", "model", "source", "split", "test_id", "output", "node"]
    batch = {"code": ["print(1)"], "expect_stdout": ["1"], **{key: ["x"] for key in others}}
    grader = Grader(timeout=120)
    assert grader(grader(batch))["passed"] == [True]
    assert grader(grader({"code": ["print(1)"]}))["passed"] == [True]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "tests",
    [
        [["assert n == 1"], None],
        [["assert n == 1"], ["assert n == 2"]],
        [[{"call": "f", "args": [1], "expect": 1}], [{"call": "f", "args": [], "expect": 1}] * 2],
    ],
)
def test_ray_can_store_the_tests_that_come_back(form, tests):
    table = pyarrow.table({"code": ["n = 1"] * 2, "tests": tests})
    graded = Grader(timeout=120)(BlockAccessor.for_block(table).to_batch_format(form))
    stored = BlockAccessor.for_block(BlockAccessor.batch_to_block(graded)).to_arrow()
    assert stored["tests"].type == table["tests"].type
    assert stored["tests"].to_pylist() == tests


def test_a_cluster_that_loses_a_node(tmp_path):
    # Its own process ids too, so that nothing of Ray's outlives the test.
    alone = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        alone.append("--map-root-user")
    alone += ["sh", "-c", 'ip link set lo up && "$@"', "sh"]
    if subprocess.run([*alone, "true"], check=False).returncode != 0 and "CI" not in os.environ:
        pytest.skip("needs `ip`, and the right to make a network namespace")
    # The path of Ray's sockets must be short, which pytest's folders are not.
    with tempfile.TemporaryDirectory() as short:
        source = str(Path(snipbox.__file__).parents[1])
        result = subprocess.run(
            [*alone, sys.executable, Path(__file__).with_name("ray_cluster.py")],
            cwd=tmp_path,
            env={**os.environ, "HOME": short, "RAY_TMPDIR": short, "PYTHONPATH": source},
            capture_output=True,
            text=True,
            timeout=900,
            check=False,
        )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-6000:]
    report = json.loads((tmp_path / "report.json").read_text())

    rows = report["rows"]
    assert sorted(row["id"] for row in rows) == list(range(60))
    for row in rows:
        assert (row["stdout"], row["passed"]) == (f"{row['id'] ** 2}\n", row["id"] % 7 != 0)
    # These were graded on the node that died, and so a second time.
    assert report["lost"]
    assert {row["node"] for row in rows if row["id"] in report["lost"]} == {report["survivor"]}
    assert {row["sandboxes_built"] for row in rows} == {1}
    assert max(row["batches_served"] for row in rows) > 1
    assert report["rewards"] == [1.0, 0.0] * 10
    assert report["sandboxes_on_driver"] == 0
    assert report["examples_run"] == 1
    assert report["lacked"] == {"numpy": 10}
    assert "no tests" in report["refusal"]
