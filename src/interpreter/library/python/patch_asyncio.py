"""Task names start anew in each run."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(tasks: Any) -> None:
    from _thread import Counter  # type: ignore[attr-defined]

    tasks._task_name_counter = Counter(1).__next__
