"""`Reward` on this machine. `src/completion/tests.rs` has the many forms of a reply."""

import gzip
import json
import os
import pickle
import re
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pytest
from snipbox.ray import LackWarning, Reward

ROOT = Path(__file__).parents[3]
ADD = "def add(a, b):\n    return a + b"
FENCED = f"```python\n{ADD}\n```"
TEST = "assert add(1, 2) == 3"
CALL = {"call": "add", "args": [1, 2], "expect": 3}
UNITTEST = """
import unittest
class Sums(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(1, 2), 3)
if __name__ == '__main__':
    unittest.main()
"""


@pytest.fixture
def reward():
    return Reward(timeout=120)


def test_each_form_of_tests_passes_the_right_program_alone(reward):
    table = {"inputs": [[1, 2], [2, 2]], "outputs": [[3], [4]], "fn_name": "add"}
    forms = [
        TEST,
        UNITTEST,
        "from solution import add\ndef test_add():\n    assert add(1, 2) == 3",
        CALL,
        [TEST, CALL, {"code": TEST, "call": None}],
        table,
        {"inputs": ["1\n2"], "outputs": ["3"], "fn_name": "add"},
        {"tests": [{**CALL, "expect": 3.001}], "tolerance": 0.01, "checker": None},
    ]
    forms += [json.dumps(form) for form in forms] + [[json.dumps(CALL)], numpy.array([TEST])]
    reply = f"{FENCED}\nUse it so:\n```python\nprint(add(int(input()), 2))\n```"
    assert reward([reply] * len(forms), forms) == [1.0] * len(forms)
    for wrong in ["", ADD.replace("+", "-"), "def add(a, b): exit(0)"]:
        assert reward([wrong] * len(forms), forms) == [0.0] * len(forms)


def test_programs_that_read_stdin(reward):
    forms = [
        [{"stdin": text, "expect_stdout": text * 2} for text in "ab"],
        {"inputs": ["a\n", ["b"]], "outputs": ["aa\n", ["bb"]], "fn_name": None},
    ]
    assert reward(["print(input() * 2)"] * 2, forms) == [1.0, 1.0]
    assert reward(["print('aa')"] * 2, forms) == [0.0, 0.0]
    assert Reward(partial=True, timeout=120)(["print('bb')"] * 2, forms) == [0.5, 0.5]
    given = {"inputs": {"n": 2}, "files": {"a": "x"}, "expect_stdout": "xx"}
    assert reward(["print(open('a').read() * n)"], [given]) == [1.0]


def test_only_what_the_assistant_said_counts(reward):
    def said(content, role="assistant"):
        return {"role": role, "content": content}

    def text(it):
        return {"type": "text", "text": it}

    draft = {"type": "reasoning", "text": FENCED.replace("+", "-")}
    right = [
        [said(FENCED)],
        said(FENCED),
        [said([text(FENCED), draft])],
        [said([text(FENCED[:20]), text(FENCED[20:]), text("Done.")])],
        [text(FENCED)],
        [said("x = ("), said("Again.", "user"), said(FENCED), said("3", "tool"), said(None)],
    ]
    wrong = [[], [said(None)], [said(FENCED, "tool")], [said(FENCED, "user"), said("Yes.")]]
    scores = reward(right + wrong, [TEST] * len(right + wrong))
    assert scores == [1.0] * len(right) + [0.0] * len(wrong)
    with pytest.raises(TypeError, match="a completion is text"):
        reward([[1, 2]], [TEST])


def test_no_completion_ends_the_training(reward):
    garbage = [
        "'\ud800'",
        "\0",
        "if False: \\",
        "(" * 100_000,
        "#" * 20_000_000,
        "1" + "+1" * 50_000,
    ]
    assert reward(garbage, [TEST] * len(garbage)) == [0.0] * len(garbage)


@pytest.mark.parametrize("expected", [{"expect_stdout": "1"}, {"expect_stdout": ""}, {}])
@pytest.mark.parametrize("checker", ["int(actual) == 1", "eval(actual) == 1"])
def test_an_answer_that_trips_the_checker_gets_nothing_and_one_warning(reward, expected, checker):
    task = {"tests": [{"stdin": "", **expected}], "checker": checker}
    programs = ["print('x')", "", "print('__import__(\"socket\")')", "print(1)"]
    with pytest.warns(RuntimeWarning, match="the checker gave no verdict") as caught:
        assert [reward(programs, [task] * 4) for _ in range(2)] == [[0.0, 0.0, 0.0, 1.0]] * 2
    assert len(caught) == 1


@pytest.mark.parametrize("expected", [{"expect_stdout": "1"}, {}])
@pytest.mark.parametrize(
    "checker",
    ["int(stdin) == int(actual)", "1 +", "right = actual == '1'", "n = int(actual)\nimport socket"],
)
def test_a_broken_checker_raises(reward, expected, checker):
    with pytest.raises(ValueError, match="checker"):
        reward(["print(1)"], [{"tests": [{"stdin": "a", **expected}], "checker": checker}])


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ([], "1 completions, but 0 tests"),
        ([[]], "no tests"),
        ([" "], "no tests"),
        ([None], "no tests"),
        ([{}], "no tests"),
        (["[]"], "no tests"),
        ([{"inputs": [], "outputs": []}], "no tests"),
        ([{"inputs": ["1"], "outputs": []}], "1 `inputs`, but 0 `outputs`"),
        (['{"inputs": ['], "invalid JSON"),
        (["x = 1"], "check"),
        (["def check(candidate):\n    assert candidate(1, 2) == 3"], "entry_point"),
        ([{"stdin": "1"}], "expect_stdout"),
        ([{"expect_stdout": None}], "null"),
        ([{"input": "1", "expect_stdout": "1"}], "input"),
        ([{"code": ADD, "tests": [TEST]}], "the model writes it"),
    ],
)
def test_tests_that_check_nothing_are_refused(reward, tests, message):
    with pytest.raises(ValueError, match=message):
        reward([ADD], tests)


def test_each_case_gets_its_verdict(reward):
    lines = (ROOT / "tests/grading/verdicts.jsonl").read_text().splitlines()
    # A task with only code has no tests for a completion.
    cases = [
        it
        for it in map(json.loads, lines)
        if "code" in it and it.keys() & {"tests", "expect_stdout"}
    ]
    assert len(cases) > 15
    for case in cases:
        name, want, code = case.pop("id"), case.pop("want"), case.pop("code")
        task = {key: it for key, it in case.items() if key != "score"}
        if "tests" not in task:
            own = ("stdin", "expect_stdout")
            task["tests"] = [{key: task.pop(key) for key in own if key in task}]
        try:
            with warnings.catch_warnings(action="ignore", category=LackWarning):
                verdict = {1.0: "pass", 0.0: "fail"}[reward([code], [task])[0]]
        except ValueError:
            verdict = "refuse"
        assert verdict == want, name


def test_humaneval_scores_164_with_its_solutions_and_0_with_empty_bodies(reward):
    if "SNIPBOX_HUMANEVAL" not in os.environ:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs SNIPBOX_HUMANEVAL")
    with gzip.open(os.environ["SNIPBOX_HUMANEVAL"]) as file:
        rows = list(map(json.loads, file))
    prompts, bodies, tests, names = (
        [row[key] for row in rows]
        for key in ("prompt", "canonical_solution", "test", "entry_point")
    )
    solutions = [prompt + body for prompt, body in zip(prompts, bodies)]
    assert sum(reward(solutions, tests, entry_point=names)) == 164
    assert sum(reward(prompts, tests, entry_point=names)) == 0


def test_trl_s_call(reward):
    def call(**columns):
        # These are the keywords of `GRPOTrainer._calculate_rewards`.
        return reward(
            completion_ids=[[1], [2]], trainer_state=object(), log_metric=print, **columns
        )

    assert reward.__name__ == "passes_tests"
    chats = [[{"role": "user", "content": "Add."}]] * 2
    columns = {"test_list": [[TEST]] * 2, "code": [ADD] * 2, "task_id": [1, 1]}
    assert call(prompts=chats, completions=[FENCED, ""], **columns) == [1.0, 0.0]
    check = "def check(candidate):\n    assert candidate(1, 2) == 3"
    columns = {"prompts": ['def add(a, b):\n    """Adds."""\n'] * 2, "entry_point": ["add"] * 2}
    for name in ("test", "tests"):
        scores = call(completions=["    return a + b", ""], **columns, **{name: [check] * 2})
        assert scores == [1.0, 0.0]
    # Code in a prompt earns nothing.
    for name in ("test", "tests"):
        scores = call(prompts=[ADD + "\n"] * 2, completions=["", ADD], **{name: [TEST] * 2})
        assert scores == [0.0, 1.0]
    assert reward([ADD], [TEST], prompts=["a", "b"], code=object(), test=1) == [1.0]
    with pytest.raises(TypeError, match="the tests are missing.*'answer'"):
        call(prompts=chats, completions=["", ""], answer=[TEST] * 2)


def test_verl_s_call(reward):
    compute_score = pickle.loads(pickle.dumps(reward.compute_score))

    def call(text):
        return compute_score(
            data_source="apps",
            solution_str=text,
            ground_truth="def check(candidate):\n    assert candidate(1, 2) == 3",
            extra_info={"entry_point": "add", "num_turns": None, "index": numpy.int64(1)},
            reward_router_address="",
        )

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(call, [FENCED, ""] * 4)) == [1.0, 0.0] * 4
    assert compute_score("apps", ADD, json.dumps([CALL])) == 1.0


def test_it_tells_what_failed_programs_lacked(reward):
    harmless = f"try: import scipy\nexcept ImportError: pass\n{ADD}"
    programs = [f"import numpy\n{ADD}", f"import numpy\n{ADD}", harmless]
    with pytest.warns(LackWarning, match=r"numpy \(2\)\n.*Docker"):
        assert reward(programs, [TEST] * 3) == [0.0, 0.0, 1.0]
    with warnings.catch_warnings(action="error"):
        reward(programs, [TEST] * 3)
    assert reward.lacked == {"numpy": 4}


def test_the_manual_s_examples():
    section = (ROOT / "docs/batch.md").read_text().split("\n## Rewards\n")[1].split("\n## ")[0]
    plain, trl, verl = re.findall(r"^```python\n(.*?)^```$", section, re.DOTALL | re.MULTILINE)
    exec(plain, {})
    names = {}
    exec(verl, names)
    assert names["compute_score"]("any", FENCED, TEST, None) == 1.0
    # TRL needs PyTorch, so only what the example gives to its trainer is run.
    exec(re.search(r"^from snipbox.*", trl, re.MULTILINE)[0], names)
    function = eval(re.search(r"reward_funcs=(.*),$", trl, re.MULTILINE)[1], names)
    rows = eval(re.search(r"from_list\((.*?)\)\n\n", trl, re.DOTALL)[1])
    assert function(completions=[FENCED], tests=[rows[0]["tests"]]) == [1.0]
