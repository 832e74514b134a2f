"""How `mock.patch` finds its target. The real one would try each attribute as a module first."""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def resolve_name(name: str) -> Any:
    path, *parts = name.replace(":", ".").split(".")
    if not all(part.isidentifier() for part in (path, *parts)):
        raise ValueError(f"invalid format: {name!r}")
    found = import_module(path)
    for part in parts:
        path += "." + part
        is_unloaded = not hasattr(found, part) and hasattr(found, "__path__")
        found = import_module(path) if is_unloaded else getattr(found, part)
    return found
