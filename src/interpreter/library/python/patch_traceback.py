"""A traceback shows only the snippet's frames, with no carets."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(traceback: Any) -> None:
    def walk_tb(entry: Any) -> Any:
        while entry is not None:
            frame = entry.tb_frame
            if not frame.is_library:
                yield frame, entry.tb_lineno
            entry = entry.tb_next

    def walk_with_positions(entry: Any) -> Any:
        return ((frame, (line, None, None, None)) for frame, line in walk_tb(entry))

    walk_all = traceback.walk_stack

    def walk_stack(frame: Any) -> Any:
        frames = walk_all(frame or traceback.sys._getframe())
        return ((frame, line) for frame, line in frames if not frame.is_library)

    traceback.walk_tb, traceback.walk_stack = walk_tb, walk_stack
    traceback._walk_tb_with_full_positions = walk_with_positions
