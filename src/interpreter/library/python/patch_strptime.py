"""Its warning about a day without a year reads `__file__`, which the library's modules lack."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(strptime: Any) -> None:
    strptime.__file__ = "<frozen>/_strptime.py"
