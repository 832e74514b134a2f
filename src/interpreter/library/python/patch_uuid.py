"""The hardware address is the host's, so a node is random."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(uuid: Any) -> None:
    uuid._GETTERS = []
