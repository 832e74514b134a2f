"""An executor's settings in a saved agent's `executor_kwargs`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from .. import Sandbox
from .._adapters import AnyAllowlist
from .allowlists import as_files, from_files

_PRESETS = ("minimal", "standard", "stdlib", "script", "unrestricted")


def as_json(given: AnyAllowlist | None, sandbox: Sandbox) -> dict[str, Any]:
    """A preset is saved by its name. A file may be another where the agent is loaded."""
    is_preset = given is None or given in _PRESETS
    allowlist = given if is_preset else {"files": as_files(sandbox.allowlist)}
    return {"allowlist": allowlist, **_plain(sandbox._options)}


def from_json(settings: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(saved := settings.get("allowlist"), Mapping):
        return dict(settings)
    return {**settings, "allowlist": from_files(saved["files"])}


def _plain(value: object) -> Any:
    match value:
        case Mapping():
            return {_plain(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case os.PathLike():
            return os.fspath(value)
        case timedelta():
            return value.total_seconds()
        case datetime():
            return value.isoformat()
    return value
