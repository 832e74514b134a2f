"""Decides whether a model's completion passes its tests."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .. import Error, Sandbox
from . import as_source

Completion = str | Sequence[Mapping[str, Any]]
Test = str | Mapping[str, Any]
Tests = Test | Sequence[Test]

_FENCE = re.compile(r"[ \t]*```[ \t]*([\w+#-]*)")
_PYTHON = ("py", "python", "python3")
_CASE_KEYS = {"stdin", "expect_stdout", "inputs", "files"}
_END = "the tests ran to their end"


@dataclass(frozen=True)
class Checks:
    # Code that runs after the program, with its variables.
    scripts: list[str]
    # Batch tasks, each without its `code`.
    cases: list[dict[str, Any]]


def program_of(completion: Completion) -> str:
    """The last fenced block of Python, or else the whole text. Of a chat, the last message's."""
    text: object = completion
    if isinstance(completion, list | tuple) and completion and isinstance(completion[-1], Mapping):
        text = completion[-1].get("content") or ""
    if not isinstance(text, str):
        raise TypeError(f"a completion is text or a list of chat messages, not {completion!r:.80}")
    blocks: list[tuple[str, list[str]]] = []
    is_inside = False
    for line in text.split("\n"):
        fence = _FENCE.fullmatch(line.rstrip())
        if fence and not is_inside:
            blocks.append((fence[1].lower(), []))
        elif is_inside and not fence:
            blocks[-1][1].append(line)
        is_inside ^= fence is not None
    # A block without a language often shows the output of one that has it.
    named = [lines for language, lines in blocks if language in _PYTHON]
    bare = [lines for language, lines in blocks if not language]
    return textwrap.dedent("\n".join((named or bare)[-1])) if named or bare else text


def checks_of(tests: Tests) -> Checks:
    checks = Checks([], [])
    for test in tests if isinstance(tests, list | tuple) else [tests]:
        if isinstance(test, str) and test.strip():
            checks.scripts.append(test)
        elif isinstance(test, Mapping) and isinstance(test.get("expect_stdout"), str):
            if unknown := set(test) - _CASE_KEYS:
                raise ValueError(f"a test has the keys {sorted(_CASE_KEYS)}, not {sorted(unknown)}")
            checks.cases.append(dict(test))
        else:
            raise ValueError(f"a test is code, or a dict with `expect_stdout`, not {test!r:.80}")
    if not checks.scripts and not checks.cases:
        raise ValueError("a completion has no tests, so that anything would pass")
    return checks


def passes(sandbox: Sandbox, program: str, checks: Checks) -> bool:
    program = as_source(program)
    if checks.scripts and not _passes_scripts(sandbox, program, checks.scripts):
        return False
    tasks = ({**case, "code": program} for case in checks.cases)
    for outcome in sandbox.run_many(tasks, jobs=1) if checks.cases else ():
        if outcome.failure:
            raise Error(f"a test could not be run: {outcome.failure.message}")
        if not outcome.passed:
            return False
    return True


def _passes_scripts(sandbox: Sandbox, program: str, scripts: list[str]) -> bool:
    """The tests are a snippet apart, so the program cannot read them, quote them or skip them."""
    with sandbox.session() as session:
        if session.run(program).status != "ok":
            return False
        tests = "\n".join(scripts)
        if "unittest" in tests:
            session.run(_KEEP_UNITTEST_FROM_EXITING)
        # `exit(0)` in a function under test has the status "ok" too, but leaves no value.
        return bool(session.run(f"{tests}\n{_END!r}").value == _END)


def _keep_unittest_from_exiting() -> None:
    """Runs in the sandbox. `unittest.main` exits, which could not be told from a program's exit."""
    import unittest

    main = unittest.main

    def checked(*args: Any, **kwargs: Any) -> object:
        program = main(*args, **{**kwargs, "exit": False})
        if not program.result.wasSuccessful() or not program.result.testsRun:
            raise AssertionError("the unit tests did not pass")
        return program

    unittest.main = checked  # type: ignore[assignment]


_KEEP_UNITTEST_FROM_EXITING = f"from __future__ import annotations\n{inspect.getsource(_keep_unittest_from_exiting)}_keep_unittest_from_exiting()"
