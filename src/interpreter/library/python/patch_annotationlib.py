"""Looks an annotation's names up in the snippet's builtins, not the library's."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(annotationlib: Any) -> None:
    from _snipbox import snippet_builtins

    class Builtins:
        __slots__ = ()

        def __getattr__(self, name: str) -> object:
            granted = snippet_builtins()
            if name == "__dict__":
                return granted
            if name not in granted:
                raise AttributeError(name)
            return granted[name]

    annotationlib.builtins = Builtins()
