"""Grades programs, and rewards a model for them, on this machine or on a Ray cluster."""

from __future__ import annotations

import functools
import json
import os
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import Allowlist, Failure, Sandbox, SandboxOptions, TaskOutcome
from ._adapters import AnyAllowlist, at_least, confined, needs_extra, rewards
from ._adapters.rewards import Completion, LackWarning, Sample, Score, Tests
from ._adapters.tables import USE_JSON_TEXT, Row, plain, rows_of

with needs_extra("ray"):
    import ray
    from ray import cloudpickle

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Grader", "LackWarning", "Reward"]

# A Ray task costs about as much as a small program, so it takes several.
_MAX_CHUNK = 16
# verl scores on many threads at once, and a program that waits for a core runs out of time.
_CORES = threading.Semaphore(
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
)


def _pickled_config(allowlist: AnyAllowlist, options: SandboxOptions) -> bytes:
    """What a worker builds its sandbox from. An allowlist's file is read here, on the driver."""
    if not isinstance(allowlist, Allowlist):
        allowlist = Allowlist(allowlist)
    dumps: Callable[[object], bytes] = cloudpickle.dumps
    return dumps((allowlist, confined(options)))


@functools.lru_cache(maxsize=4)
def _warm_sandbox(config: bytes) -> Sandbox:
    allowlist, options = cloudpickle.loads(config)
    return Sandbox(allowlist, **options)


class Grader:
    """A callable for `Dataset.map_batches`, which grades the task in each row.

    Each key of a task is a column, of which only `code` is needed. It keeps all columns, and adds
    `passed`, `score`, `reason`, `status`, `summary`, `stdout`, `stderr`, `duration_ms`, `cpu_ms`
    and `peak_memory`, and as JSON text `value`, `test_results` and `lacked`.

    `allowlist` and `options` are those of `Sandbox`; the defaults are `script` and `process`. Each
    Ray worker runs `jobs` programs at once.
    """

    def __init__(
        self,
        allowlist: AnyAllowlist = "script",
        *,
        jobs: int = 1,
        **options: Unpack[SandboxOptions],
    ) -> None:
        self._jobs = at_least(1, "jobs", jobs)
        self._pickled_config = _pickled_config(allowlist, options)

    def __call__(self, batch: Any) -> Any:
        """Takes a batch as a dict of arrays or as a pandas or Arrow table, and gives the same."""
        is_arrow = hasattr(batch, "column_names")
        names = batch.column_names if is_arrow else list(batch)
        if "code" not in names:
            raise ValueError(f"the dataset needs a column `code`, and has {names}")
        # Unless the rows were graded before, a column `stdout` holds what is expected.
        results = _RESULT_COLUMNS.keys() - (set() if "passed" in names else {"stdout"})
        rows = rows_of(batch, [name for name in names if name not in results])
        outcomes = self._grade(rows)
        added = {name: list(map(cell, outcomes)) for name, cell in _RESULT_COLUMNS.items()}
        if "tests" in names and isinstance(batch, Mapping):
            # Ray would pickle the nested arrays that it made, and then crash in writing them.
            added["tests"] = plain(batch["tests"])
        if is_arrow:
            batch = batch.drop_columns([name for name in added if name in names])
            for name, column in added.items():
                batch = batch.append_column(name, [column])
            return batch
        return {**batch, **added} if isinstance(batch, Mapping) else batch.assign(**added)

    def _grade(self, rows: list[Row]) -> list[TaskOutcome]:
        tasks = (task for row in rows for task in (row.task, row.original) if task is not None)
        outcomes = iter(list(_warm_sandbox(self._pickled_config).run_many(tasks, jobs=self._jobs)))
        graded = []
        for row in rows:
            outcome = _failure(row.fault) if row.task is None else next(outcomes)
            graded.append(outcome if row.original is None else _agreed(outcome, next(outcomes)))
        return graded


def _failure(message: str) -> TaskOutcome:
    return TaskOutcome("failure", message, failure=Failure(kind="task", message=message))


def _agreed(as_stored: TaskOutcome, as_original: TaskOutcome) -> TaskOutcome:
    """A row that can be read in two ways has a verdict only if both give the same."""
    if as_stored.failure and as_original.failure:
        return as_stored
    if as_stored.failure or as_original.failure or as_stored.score != as_original.score:
        return _failure(f"the verdict depends on what the row held at first: {USE_JSON_TEXT}")
    if not as_stored.passed:
        # The row may have been a mixture of the two.
        as_stored.reason = f"{as_stored.reason}. If that is wrong, note that {USE_JSON_TEXT}"
    return as_stored


class Reward:
    """A reward function: 1.0 for each completion that passes all of its tests, or else 0.0.

    With `partial` it gives the share of tests passed. Tests that are faulty, or check nothing,
    raise `ValueError`.

    Once `ray.init` has been called, the work is spread over the cluster. Before that, or with
    `local`, it is done on this machine. `allowlist` and `options` are those of `Sandbox`; the
    defaults are `script` and `process`.
    """

    def __init__(
        self,
        allowlist: AnyAllowlist = "script",
        *,
        partial: bool = False,
        local: bool = False,
        **options: Unpack[SandboxOptions],
    ) -> None:
        # Trainers log each reward under its function's name.
        self.__name__ = "passes_tests"
        #: For each module or name that the sandbox lacks, how many programs needed it and failed.
        self.lacked: Counter[str] = Counter()
        self._is_partial = partial
        self._is_local = local
        self._has_warned_of_checker = False
        self._pickled_config = _pickled_config(allowlist, options)

    def __call__(
        self,
        completions: Sequence[Completion],
        tests: Sequence[Tests] | None = None,
        **columns: Any,
    ) -> list[float]:
        """TRL's call. `tests` and each of `columns` have an item for each completion.

        `entry_point`, `tolerance`, `checker` and `limits` are those of a task. A completion may
        continue its item of `prompts`. Without `tests`, a benchmark's own columns give them.
        """
        samples = rewards.samples_of(completions, {**columns, "tests": tests})
        config, partial = self._pickled_config, self._is_partial
        if self._is_local or not ray.is_initialized():
            return self._values(_score(config, samples, partial, jobs=None))
        cores = max(int(ray.cluster_resources().get("CPU", 1)), 1)
        size = min(len(samples) // (4 * cores) + 1, _MAX_CHUNK)
        chunks = [samples[start : start + size] for start in range(0, len(samples), size)]
        scores = ray.get([_score_remotely.remote(config, chunk, partial, 1) for chunk in chunks])
        return self._values([score for chunk in scores for score in chunk])

    def compute_score(
        self,
        data_source: object,
        solution_str: str,
        ground_truth: Tests,
        extra_info: Mapping[str, Any] | None = None,
        **_others: object,
    ) -> float:
        """verl's call. `ground_truth` has the tests, and `extra_info` may have `entry_point`.

        It is done on this machine, since verl spreads the work itself.
        """
        extra = {name: [it] for name, it in (extra_info or {}).items()}
        samples = rewards.samples_of([solution_str], {**extra, "tests": [ground_truth]})
        with _CORES:
            scores = _score(self._pickled_config, samples, self._is_partial, jobs=1)
        return self._values(scores)[0]

    def _values(self, scores: list[Score]) -> list[float]:
        rewards.count_lacks(self.lacked, scores)
        if not self._has_warned_of_checker:
            self._has_warned_of_checker = rewards.warn_of_checker(scores)
        return [score.value for score in scores]


def _score(config: bytes, samples: list[Sample], partial: bool, jobs: int | None) -> list[Score]:
    return rewards.score(_warm_sandbox(config), samples, partial=partial, jobs=jobs)


_score_remotely = ray.remote(_score)


def _value_as_json(outcome: TaskOutcome) -> str:
    if outcome.value is None:
        return "null"
    return json.dumps(json.loads(outcome.to_json(), parse_int=_integer)["value"])


def _integer(digits: str) -> int | str:
    """CPython refuses to convert a longer one, so that stays text."""
    return int(digits) if len(digits) <= 4300 else digits


# Each column has one type, whatever the programs do, or Ray could not join the blocks.
_RESULT_COLUMNS: dict[str, Callable[[TaskOutcome], object]] = {
    "passed": lambda it: it.passed,
    "score": lambda it: float(it.score),
    "reason": lambda it: it.failure.message if it.failure else it.reason or "",
    "status": lambda it: it.status,
    "summary": lambda it: it.failure.message if it.failure else it.summary,
    "stdout": lambda it: it.stdout,
    "stderr": lambda it: it.stderr,
    "value": _value_as_json,
    "duration_ms": lambda it: float(it.duration_ms),
    "cpu_ms": lambda it: float(it.cpu_ms or 0),
    "peak_memory": lambda it: it.peak_memory or 0,
    # Not `tests`, which is the task's own column.
    "test_results": lambda it: json.dumps([dict(test) for test in it.tests]),
    "lacked": lambda it: json.dumps([dict(denial) for denial in it.lacked]),
}
