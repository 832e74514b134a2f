"""Text with no globals of its own would run in the module's."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(timeit: Any) -> None:
    timeit._globals = dict
