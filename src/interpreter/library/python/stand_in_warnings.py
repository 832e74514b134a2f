"""`warnings` without frames. The real one reads and writes its callers' globals."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ACTIONS = ("all", "always", "default", "error", "ignore", "module", "once")
QUIET = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)

rules: list[tuple[str, str, type[Warning]]] = []
shown: set[tuple[type, str]] = set()
logs: list[list[WarningMessage]] = []


class WarningMessage:
    def __init__(self, message: Warning) -> None:
        self.message, self.category = message, type(message)


def filterwarnings(
    action: str,
    message: str = "",
    category: type[Warning] = Warning,
    module: str = "",
    lineno: int = 0,
    append: bool = False,
) -> None:
    if action not in ACTIONS:
        raise ValueError(f"invalid action: {action!r}")
    rules.insert(len(rules) if append else 0, (action, message, category))
    shown.clear()


def simplefilter(
    action: str, category: type[Warning] = Warning, lineno: int = 0, append: bool = False
) -> None:
    filterwarnings(action, category=category, append=append)


def resetwarnings() -> None:
    rules.clear()


def action_for(warning: Warning) -> str:
    for action, pattern, category in rules:
        if isinstance(warning, category) and (not pattern or starts_with(pattern, str(warning))):
            return action
    return "ignore" if isinstance(warning, QUIET) else "default"


def starts_with(pattern: str, text: str) -> bool:
    import re

    return re.match(pattern, text, re.IGNORECASE) is not None


def warn(message: Any, category: Any = None, *details: object, **options: object) -> None:
    warning = message if isinstance(message, Warning) else (category or UserWarning)(message)
    action, key = action_for(warning), (type(warning), str(warning))
    if action == "error":
        raise warning
    if action == "ignore" or (action not in ("all", "always") and key in shown):
        return
    shown.add(key)
    if logs:
        logs[-1].append(WarningMessage(warning))
    else:
        sys.stderr.write(f"{type(warning).__name__}: {warning}\n")


def _deprecated(name: str, message: str = "{name!r} is deprecated", **details: object) -> None:
    warn(f"{name} is deprecated", DeprecationWarning)


class catch_warnings:
    def __init__(
        self, *, record: bool = False, action: str | None = None, category: type[Warning] = Warning
    ) -> None:
        self._record, self._action, self._category = record, action, category

    def __enter__(self) -> list[WarningMessage] | None:
        self._saved = list(rules), list(logs)
        shown.clear()
        if self._action is not None:
            simplefilter(self._action, self._category)
        if not self._record:
            return None
        logs.append([])
        return logs[-1]

    def __exit__(self, *details: object) -> None:
        rules[:], logs[:] = self._saved
