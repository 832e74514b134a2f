"""Numbers tasks anew in each run, and lets `sleep(0)` yield without `types.coroutine`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class YieldOnce:
    def __await__(self) -> Any:
        yield


def patch(tasks: Any) -> None:
    from _thread import Counter  # type: ignore[attr-defined]

    tasks._task_name_counter = Counter(1).__next__
    tasks.__sleep0 = YieldOnce
