"""Accepts each name of the C locale, and refuses any other with CPython's message."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(locale: Any) -> None:
    class Error(Exception):
        __module__, __qualname__ = "locale", "Error"

    def setlocale(category: int, name: str | None = None, /) -> str:
        if name not in (None, "", "C", "POSIX", "C.UTF-8", "C.utf8"):
            raise Error("unsupported locale setting")
        return name if name and "." in name else "C"

    locale._setlocale, locale.Error = setlocale, Error
