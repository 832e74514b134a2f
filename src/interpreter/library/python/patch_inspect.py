"""`linecache` has the snippet's source, though no file does."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(inspect: Any) -> None:
    inspect.getsourcefile = inspect.getfile
