"""Scores a model's completion with the grader."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .. import Error, Sandbox, TaskOutcome, _snipbox
from . import as_source
from .tables import is_missing, plain

Completion = str | Mapping[str, Any] | Sequence[Mapping[str, Any]]
Test = str | Mapping[str, Any]
Tests = Test | Sequence[Test]
# A completion's place in its call, its text, and its row of the dataset.
Sample = tuple[int, str, dict[str, Any]]

FIELDS, TEST_FIELDS, SETTINGS = _snipbox.problem_fields()
# Programs choose the names, so there could be any number of them.
_MAX_NAMES = 1000
_MAX_HINTS = 5


class Score(NamedTuple):
    value: float
    # The hint for each thing that the program was refused, if it failed.
    lacked: dict[str, str]
    # Why the checker gave no verdict on the program's answer, if it gave none.
    unjudged: str = ""


def text_of(completion: object) -> str:
    """The text itself, or else what the assistant said last."""
    if isinstance(completion, str):
        return as_source(completion)
    messages = [completion] if isinstance(completion, Mapping) else completion
    if not isinstance(messages, list | tuple) or not all(
        isinstance(it, Mapping) and it.keys() & {"role", "content", "text"} for it in messages
    ):
        raise TypeError(f"a completion is text or a list of chat messages, not {completion!r:.80}")
    if not any(it.keys() & {"role", "content"} for it in messages):
        return _text_of_content(messages)
    # What a tool or the user said is not the model's work.
    own = (it for it in reversed(messages) if it.get("role") in ("assistant", "model", None))
    return next(filter(None, (_text_of_content(it.get("content")) for it in own)), "")


def _text_of_content(content: Any) -> str:
    if not isinstance(content, list | tuple):
        return "" if content is None else text_of(content)
    parts = ({"text": part} if isinstance(part, str) else part for part in content)
    texts = (it for it in parts if it.get("type") in ("text", "output_text", None))
    # A part may end within a line of code, so only a fence is given a line of its own.
    pieces = (it.get("text") or "" for it in texts)
    return as_source("".join(f"{it}\n" if it.endswith(("```", "~~~")) else it for it in pieces))


def samples_of(completions: Any, columns: Mapping[str, Any]) -> list[Sample]:
    """Pairs each completion with its item of each column that the grader reads."""
    if isinstance(completions, str):
        raise TypeError("completions must be a list, even of one")
    names = {name for name, column in columns.items() if column is not None}
    if names.isdisjoint(TEST_FIELDS):
        raise TypeError(
            f"the tests are missing: give them as one of {TEST_FIELDS}, which a trainer takes "
            f"from the dataset's column of that name. There are only {sorted(names)}"
        )
    rows: list[dict[str, Any]] = [{} for _ in completions]
    for name in names.intersection(["tests", *SETTINGS] if "tests" in names else FIELDS):
        column = plain(columns[name])
        if not isinstance(column, list | tuple):
            raise TypeError(f"{name} must be a list, with an item for each completion")
        if len(column) != len(rows):
            raise ValueError(f"there are {len(rows)} completions, but {len(column)} {name}")
        for row, item in zip(rows, column):
            if not is_missing(item):
                row[name] = item
    # A chat, which may hold pictures, is nothing that code could continue.
    prompts = plain(columns.get("prompts", columns.get("prompt")))
    if isinstance(prompts, list | tuple) and len(prompts) == len(rows):
        for row, prompt in zip(rows, prompts):
            row["prompt"] = as_source(prompt) if isinstance(prompt, str) else None
    return [(at, text_of(plain(it)), row) for at, (it, row) in enumerate(zip(completions, rows))]


def score(
    sandbox: Sandbox, samples: list[Sample], *, partial: bool, jobs: int | None
) -> list[Score]:
    outcomes = sandbox.run_many(_tasks(samples), jobs=jobs, fail_fast=not partial)
    return [_score_of(outcome, partial) for outcome in outcomes]


def _tasks(samples: list[Sample]) -> Iterator[dict[str, Any]]:
    for at, text, row in samples:
        try:
            yield {**_snipbox.task_for(text, row), "id": at}
        except ValueError as error:
            raise _bad_tests(at, error) from None


def _bad_tests(at: int, cause: object) -> ValueError:
    return ValueError(f"completion {at} cannot be graded: {cause}")


def _score_of(outcome: TaskOutcome, partial: bool) -> Score:
    if outcome.failure:
        # A checker that trips over a program's garbage must not end the training.
        if outcome.failure.kind == "checker":
            return Score(0.0, {}, outcome.failure.message)
        if outcome.failure.kind == "sandbox":
            raise Error(f"a test could not be run: {outcome.failure.message}")
        raise _bad_tests(outcome.id, outcome.failure.message)
    lacked = {} if outcome.passed else {it.name: it.hint for it in outcome.lacked}
    return Score(outcome.score if partial else float(outcome.passed), lacked)


def warn_of_checker(scores: Iterable[Score]) -> bool:
    """Whether it did. Without an expected answer, a broken checker can look like a bad answer."""
    cause = next(filter(None, (it.unjudged for it in scores)), "")
    if cause:
        message = (
            f"a completion got 0.0 unjudged; if its answer was sound, mend the checker: {cause}"
        )
        warnings.warn(_snipbox.escape_controls(message), RuntimeWarning, stacklevel=4)
    return bool(cause)


class LackWarning(UserWarning):
    """Programs failed, and needed something that the allowlist or the isolation level lacks."""

    __module__ = "snipbox.ray"


def count_lacks(counts: Counter[str], scores: Iterable[Score]) -> None:
    """Adds to `counts`, and warns of each name that is new there."""
    hints: dict[str, str] = {}
    for it in scores:
        for name, hint in it.lacked.items():
            if name not in counts and len(counts) >= _MAX_NAMES:
                continue
            if name not in counts:
                hints[name] = hint
            counts[name] += 1
    if hints:
        names = sorted(hints, key=lambda name: -counts[name])
        listed = ", ".join(f"{name:.200} ({counts[name]})" for name in names[:30])
        lines = [f"programs lost reward, perhaps only for what this sandbox lacks: {listed}"]
        lines += [f"  {hints[name]}" for name in names[:_MAX_HINTS]]
        warnings.warn(_snipbox.escape_controls("\n".join(lines)), LackWarning, stacklevel=4)
