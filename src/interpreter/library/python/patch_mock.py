"""Checks the name that an autospec pastes into source: a `str` subclass can be any text."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(mock: Any) -> None:
    from _entered import exit_after_stop  # type: ignore[import-not-found]

    exit_after_stop(mock._patch)
    exit_after_stop(mock._patch_dict)

    def run_template(text: str, names: dict[str, object]) -> None:
        # The source that `mock` generates has three lines, and the name is on the first.
        first, *rest = text.split("\n")
        name = first.removeprefix("async ").removeprefix("def ").removesuffix("(*args, **kwargs):")
        if len(rest) != 2 or not name.isidentifier():
            raise TypeError("a mocked function's name must be an identifier")
        exec(text, names)

    mock.exec = run_template
