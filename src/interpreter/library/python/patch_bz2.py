"""Decompresses in steps, so that a limit can stop a small input that grows without end."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(native: Any) -> None:
    decompressor = native.BZ2Decompressor

    class BZ2Decompressor:
        def __init__(self) -> None:
            self._native = decompressor()

        def __getattr__(self, name: str) -> Any:
            return getattr(self._native, name)

        def decompress(self, data: Any, max_length: int = -1) -> bytes:
            parts, left = [], max_length if max_length >= 0 else float("inf")
            while True:
                wanted = min(left, 1 << 20)
                parts.append(self._native.decompress(data, wanted))
                data, left = b"", left - wanted
                if not left or len(parts[-1]) < wanted or self._native.eof:
                    return b"".join(parts)

    native.BZ2Decompressor = BZ2Decompressor
