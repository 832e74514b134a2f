"""Makes `getnode` random, to hide the host's hardware address."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(uuid: Any) -> None:
    uuid._GETTERS = []
