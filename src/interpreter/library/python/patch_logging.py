"""A formatter would hand out `time.localtime`, granted or not."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(logging: Any) -> None:
    def localtime(seconds: float | None = None, /) -> object:
        return logging.time.localtime(seconds)

    logging.Formatter.converter = staticmethod(localtime)
