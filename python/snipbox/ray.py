"""Grades programs on a Ray cluster. Each Ray worker keeps one warm sandbox."""

from __future__ import annotations

import functools
import json
import math
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from . import Allowlist, Sandbox, SandboxOptions, TaskOutcome
from ._adapters import AnyAllowlist, at_least, confined, needs_extra
from ._adapters.rewards import Checks, Completion, Tests, checks_of, passes, program_of

with needs_extra("ray"):
    import ray
    from ray import cloudpickle

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Grader", "Reward"]

_TASK_COLUMNS = ("code", "stdin", "expect_stdout", "inputs", "files")
_RESULT_COLUMNS = ("passed", "status", "summary", "stdout", "stderr", "value", "duration_ms")
# A Ray task costs about as much as a small program, so it takes several.
_MAX_CHUNK = 16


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
    """A callable for `Dataset.map_batches`, which runs the program in each row.

    It reads the columns `code`, `stdin`, `expect_stdout`, `inputs` and `files`, of which only the
    first is needed. It keeps all columns, and adds `passed`, `status`, `summary`, `stdout`,
    `stderr`, `value` (as JSON) and `duration_ms`.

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
        columns = {name: _plain(batch[name]) for name in _TASK_COLUMNS if name in names}
        tasks = (_task(dict(zip(columns, row))) for row in zip(*columns.values()))
        outcomes = _warm_sandbox(self._pickled_config).run_many(tasks, jobs=self._jobs)
        rows = [_result(outcome) for outcome in outcomes]
        added = {name: [row[at] for row in rows] for at, name in enumerate(_RESULT_COLUMNS)}
        if is_arrow:
            batch = batch.drop_columns([name for name in added if name in names])
            for name, column in added.items():
                batch = batch.append_column(name, [column])
            return batch
        return {**batch, **added} if isinstance(batch, Mapping) else batch.assign(**added)


class Reward:
    """A reward function: 1.0 for each completion that passes all of its tests, or else 0.0.

    Once `ray.init` has been called, the work is spread over the cluster. Before that, or with
    `local`, it is done on this machine. `allowlist` and `options` are those of `Sandbox`; the
    defaults are `script` and `process`.
    """

    def __init__(
        self,
        allowlist: AnyAllowlist = "script",
        *,
        local: bool = False,
        **options: Unpack[SandboxOptions],
    ) -> None:
        # Trainers log each reward under its function's name.
        self.__name__ = "passes_tests"
        self._is_local = local
        self._pickled_config = _pickled_config(allowlist, options)

    def __call__(
        self, completions: Sequence[Completion], tests: Sequence[Tests], **_columns: object
    ) -> list[float]:
        """`tests[i]` is for `completions[i]`. Other keywords, which trainers pass, are ignored."""
        if isinstance(completions, str) or isinstance(tests, str | Mapping):
            raise TypeError("completions and tests must be lists, with an item for each completion")
        if len(completions) != len(tests):
            raise ValueError(f"there are {len(completions)} completions, but {len(tests)} tests")
        pairs = [
            (program_of(_plain(completion)), checks_of(_plain(own)))
            for completion, own in zip(completions, tests)
        ]
        if self._is_local or not ray.is_initialized():
            sandbox = _warm_sandbox(self._pickled_config)
            with ThreadPoolExecutor(os.cpu_count()) as threads:
                return list(threads.map(lambda pair: float(passes(sandbox, *pair)), pairs))
        cores = max(int(ray.cluster_resources().get("CPU", 1)), 1)
        size = min(len(pairs) // (4 * cores) + 1, _MAX_CHUNK)
        chunks = [pairs[start : start + size] for start in range(0, len(pairs), size)]
        scores = ray.get([_score_remotely.remote(self._pickled_config, chunk) for chunk in chunks])
        return [score for chunk in scores for score in chunk]


def _score(config: bytes, pairs: list[tuple[str, Checks]]) -> list[float]:
    return [float(passes(_warm_sandbox(config), *pair)) for pair in pairs]


_score_remotely = ray.remote(_score)


def _plain(value: Any) -> Any:
    """Turns the arrays of NumPy, pandas and Arrow into lists, at any depth."""
    if hasattr(value, "to_pylist"):
        return value.to_pylist(maps_as_pydicts="strict")
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _task(row: dict[str, Any]) -> dict[str, Any]:
    """Drops the missing values with which a table gives each row the keys of all rows."""
    task = {name: value for name, value in row.items() if not _is_missing(value)}
    for name in ("inputs", "files"):
        if isinstance(task.get(name), str):
            # Other text stays as it is, and so fails its own task alone.
            with suppress(ValueError, RecursionError):
                task[name] = json.loads(task[name])
    if isinstance(files := task.get("files"), dict):
        task["files"] = {path: text for path, text in files.items() if not _is_missing(text)}
    return task


def _is_missing(value: object) -> bool:
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ == "NAType"


def _result(outcome: TaskOutcome) -> tuple[bool, str, str, str, str, str, float]:
    """Each column has one type, whatever the programs do, or Ray could not join the blocks."""
    value = "null"
    if outcome.value is not None:
        value = json.dumps(json.loads(outcome.to_json(), parse_int=_integer)["value"])
    summary = outcome.failure.message if outcome.failure else outcome.summary
    return (
        outcome.passed,
        outcome.status,
        summary,
        outcome.stdout,
        outcome.stderr,
        value,
        float(outcome.duration_ms),
    )


def _integer(digits: str) -> int | str:
    """CPython refuses to convert a longer one, so that stays text."""
    return int(digits) if len(digits) <= 4300 else digits
