"""Suspends a mock of `os.environ.get` while a module loads, like one of `os.getenv`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(os: Any) -> None:
    from _snipbox import record_global

    environment = os.environ

    def set_attribute(self: object, name: str, value: object) -> None:
        if self is environment:
            record_global(vars(self), name)
        object.__setattr__(self, name, value)

    type(environment).__setattr__ = set_attribute  # type: ignore[assignment]
