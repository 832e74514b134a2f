"""No colours. The real module takes longer to load than all of `unittest`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

COLORIZE = False


class Plain:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self if name in ("argparse", "syntax", "traceback", "unittest") else ""


ANSIColors = Plain()


def can_colorize(*, file: object = None) -> bool:
    return False


def get_theme(*args: object, **options: object) -> Plain:
    return ANSIColors


get_colors = get_theme


def decolor(text: str) -> str:
    return text
