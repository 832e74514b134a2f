"""The module copies its flags to itself through `sys.modules`, which hides it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(re: Any) -> None:
    vars(re).update(re.RegexFlag.__members__)
