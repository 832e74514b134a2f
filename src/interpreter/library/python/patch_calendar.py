"""The module copies its enums' members to itself through `sys.modules`, which hides it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(calendar: Any) -> None:
    vars(calendar).update(calendar.Month.__members__ | calendar.Day.__members__)
