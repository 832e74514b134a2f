"""Imports a name that the snippet has chosen, under the snippet's allowlist."""

from __future__ import annotations

import _snipbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def import_module(name: str, package: str | None = None) -> Any:
    return _snipbox.__import__(name, fromlist=["*"])
