"""Replaces `FileIO` with that of `stand_in_files.py`, which is loaded on first use."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(io: Any) -> None:
    def on_demand(name: str) -> type:
        if name != "FileIO":
            raise AttributeError(f"module 'io' has no attribute {name!r}")
        from _files import FileIO  # type: ignore[import-not-found]

        return io.RawIOBase.register(FileIO)  # type: ignore[no-any-return]

    del io.FileIO
    io.__getattr__ = on_demand
