"""Sets `__file__`, which library modules lack, for the warning about a day without a year."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(strptime: Any) -> None:
    strptime.__file__ = "<frozen>/_strptime.py"
