"""The agent's variables, and which of them the session does not have yet."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from .. import Outcome
from .._adapters.schemas import is_variable_name


class Inputs:
    """The code changes a copy, so to send a variable again is to undo its work."""

    def __init__(self) -> None:
        self.unsent: dict[str, Any] = {}
        self._values: dict[str, Any] = {}
        self._digests: dict[str, object] = {}

    def add(self, variables: Mapping[str, Any]) -> None:
        """smolagents gives them all before each run, and only a changed one is sent again."""
        # No code could refer to any other name.
        for name in filter(is_variable_name, variables):
            value, digest = variables[name], _digest(variables[name])
            if self._digests.get(name) != digest or self._values[name] is not value:
                self.unsent[name] = self._values[name] = value
                self._digests[name] = digest

    def renew(self, names: Iterable[str]) -> None:
        """The user has given these again, so they count as changed."""
        for name in names:
            self._digests.pop(name, None)

    def after(self, outcome: Outcome) -> None:
        if outcome.state_lost:
            self.unsent = dict(self._values)
        # These limits refuse a snippet before it has its inputs.
        elif outcome.limit not in ("max_source", "max_memory"):
            self.unsent = {}


def _digest(value: object) -> object:
    try:
        return hashlib.sha256(ascii(value).encode()).digest()
    except Exception:
        return object()
