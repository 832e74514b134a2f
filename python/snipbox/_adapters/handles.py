"""Stands in for objects that cannot enter a sandbox, such as the images that tools return."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from typing import Any

from .._values import can_send


class Handles:
    """A snippet holds such an object as a string, which is the object again in a tool's hands."""

    def __init__(self) -> None:
        self._objects: dict[str, object] = {}

    def hide(self, value: Any, on_kept: Callable[[object], None] = lambda _: None) -> Any:
        if can_send(value) and not _is_media(value):
            return value
        if isinstance(value, dict):
            return {key: self.hide(item, on_kept) for key, item in value.items()}
        if isinstance(value, list | tuple):
            items = (self.hide(item, on_kept) for item in value)
            return list(items) if isinstance(value, list) else tuple(items)
        # The random part keeps a text from a tool or a web page from passing for a handle.
        handle = f"<{type(value).__name__} {secrets.token_hex(4)}, which only tools can use>"
        self._objects[handle] = value
        on_kept(value)
        return handle

    def reveal(self, value: Any) -> Any:
        if not self._objects:
            return value
        if isinstance(value, str):
            return self._objects.get(value, value)
        if isinstance(value, dict):
            return {key: self.reveal(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.reveal, value))
        return value


def _is_media(value: object) -> bool:
    """smolagents' `AgentAudio` is a `str`, whose text is not its sound."""
    return isinstance(value, str) and hasattr(value, "samplerate")
