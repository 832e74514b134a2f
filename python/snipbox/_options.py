"""The types of the keywords that many calls share. `None` always means the default.

They restate the table in `src/config/table.rs`, and a test holds them to it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict

from ._snipbox import CancelHandle

Isolation: TypeAlias = Literal["in-process", "process", "docker"]
Functions: TypeAlias = Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]]
OnOutput: TypeAlias = Callable[[str, str], object]
StrPath: TypeAlias = str | PathLike[str]
#: Seconds, or text such as "500ms".
Time: TypeAlias = float | timedelta | str
#: Bytes, or text such as "64MiB".
Size: TypeAlias = int | str


class _Shared(TypedDict, total=False):
    timeout: Time | None
    cpu_time: Time | None
    max_memory: Size | None
    max_output: Size | None
    max_source: Size | None
    max_written: Size | None
    max_recursion: int | None
    max_host_calls: int | Literal["none"] | None
    seed: int | None
    now: datetime | str | None


class RunOptions(_Shared, total=False):
    """The keywords of one run. Of each limit it gets the lower of its own and the sandbox's."""

    inputs: Mapping[str, Any] | None
    stdin: str | bytes | None
    files: Mapping[str, str | bytes] | None
    filename: str | None
    cancel: CancelHandle | None


class SandboxOptions(_Shared, total=False):
    """The keywords of a sandbox. A limit overrides the allowlist's."""

    isolation: Isolation | None
    workspace: StrPath | None
    mounts: Mapping[Any, str] | None
    libraries: Sequence[StrPath] | None
    executor: bool | None
    # Process isolation only.
    max_workers: int | None
    max_wait: Time | None
    runs_per_worker: int | None
    seccomp: bool | None
    warm: bool | None
    worker: StrPath | None
    # Docker only.
    image: str | None
    python: str | None
    cpus: float | None
    max_processes: int | None
    runtime: str | None
    docker_program: StrPath | None
    pull: bool | None


def names(given: Iterable[str], keyword: str) -> list[str]:
    """Refuses a lone string, which would be taken letter by letter."""
    listed = list(given)
    if isinstance(given, str) or not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{keyword} must be a list of names, not {given!r}")
    return listed
