"""Serves source lines from the snippet's text, since no file holds any."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(linecache: Any) -> None:
    from _snipbox import source_text

    def getlines(filename: object, module_globals: object = None) -> list[str]:
        text = source_text(filename)
        return [line + "\n" for line in text.removesuffix("\n").split("\n")] if text else []

    linecache.getlines = getlines
