"""Stands in for a module that needs the host, but that the library imports even when unused.

Each name in it is a class that can be a base or a default, but raises if it is called.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ()


class Absent:
    def __new__(cls, *args: object, **kwargs: object) -> Any:
        raise PermissionError(f"{cls.__name__} needs the host, which a snippet cannot reach")


def getfqdn(name: str = "") -> str:
    """For `email`'s message ids."""
    return name or "localhost"


def __getattr__(name: str) -> type:
    if name.startswith("__"):
        raise AttributeError(name)
    return type(f"{__name__}.{name}", (Absent,), {})
