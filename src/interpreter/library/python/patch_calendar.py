"""Defines `JANUARY`, `MONDAY` and the rest, since `enum` cannot reach the module to do so."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(calendar: Any) -> None:
    vars(calendar).update(calendar.Month.__members__ | calendar.Day.__members__)
    # Wrap the method: it is a function of `enum`, which need not be granted.
    show = calendar.Month.__repr__
    calendar.Month.__repr__ = calendar.Day.__repr__ = lambda member: show(member)
