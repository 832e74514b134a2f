"""There is one temporary folder, so there is no need to try several."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(tempfile: Any) -> None:
    tempfile._get_default_tempdir = lambda: "/tmp"
