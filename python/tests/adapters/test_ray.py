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
from snipbox.ray import Grader, Reward

ROWS = [
    {"id": 0, "code": "print(int(input()) + 1)", "stdin": "41\n", "expect_stdout": "42\n"},
    {"id": 1, "code": "print(0)", "expect_stdout": "1"},
    {"id": 2, "code": "{'sum': sum(xs), 'big': 10 ** 30}", "inputs": {"xs": [1, 2]}},
    {"id": 3, "code": "open('a').read()", "files": {"a": "A"}},
    {"id": 4, "code": "open('b').read()", "files": {"b": "B"}},
    {"id": 5, "code": "while True: print(1)"},
    {"id": 6, "code": None},
    {"id": 7, "code": "import socket"},
]
ADD = "def add(a, b):\n    return a + b"
TEST = "assert add(1, 2) == 3"
UNITTEST = """
import unittest
class Sums(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(1, 2), 3)
if __name__ == '__main__':
    unittest.main()
"""


@pytest.mark.parametrize("form", ["numpy", "pandas", "pyarrow"])
def test_a_batch_in_each_form(form):
    batch = pyarrow.Table.from_struct_array(pyarrow.array(ROWS))
    if form == "pandas":
        batch = batch.to_pandas()
    elif form == "numpy":
        batch = {name: numpy.array(batch[name]) for name in batch.column_names}
    graded = Grader(max_output=1000, timeout=120)(batch)
    assert type(graded) is type(batch)
    table = graded.to_pandas() if form == "pyarrow" else pandas.DataFrame(graded)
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


def test_rewards():
    cases = [{"stdin": text, "expect_stdout": text * 2} for text in "ab"]
    chat = [{"role": "assistant", "content": f"So:\n```python\n{ADD}\n```\nIt prints\n```\n3\n```"}]
    right = [
        (ADD, TEST),
        (ADD, [TEST, "assert add(2, 2) == 4"]),
        (chat, TEST),
        ("```python\nwrong\n```\nOr:\n  ```py\r\n  add = int.__add__\n", TEST),
        (f"{ADD}\nexit()", TEST),
        (ADD, UNITTEST),
        ("print(input() * 2)", cases),
    ]
    wrong = [
        (ADD.replace("+", "-"), TEST),
        (ADD, [TEST, "assert add(2, 2) == 5"]),
        (ADD.replace("+", "-"), UNITTEST),
        ("exit(0)", TEST),
        ("def add(a, b): exit(0)", TEST),
        ("def add(a, b): exit(0)", UNITTEST),
        ("if False: \\", TEST),
        ("'\ud800'", TEST),
        ("", TEST),
        ("print('aa')", cases),
    ]
    completions, tests = zip(*right, *wrong)
    scores = Reward(timeout=120)(completions=completions, tests=tests, prompts=["ignored"])
    assert scores == [1.0] * len(right) + [0.0] * len(wrong)


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ([], "1 completions, but 0 tests"),
        ([[]], "no tests"),
        ([" "], "a test is code"),
        ([{"stdin": "1"}], "with `expect_stdout`"),
        ([{"input": "1", "expect_stdout": "1"}], r"not \['input'\]"),
    ],
)
def test_tests_that_check_nothing_are_refused(tests, message):
    with pytest.raises(ValueError, match=message):
        Reward()([ADD], tests)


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
    assert report["examples_run"] == 2
