"""Wraps `Message.walk`, a function of `email.iterators`, which need not be granted."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(message: Any) -> None:
    parts_of = message.Message.walk

    def walk(self: object) -> object:
        return parts_of(self)

    message.Message.walk = walk
