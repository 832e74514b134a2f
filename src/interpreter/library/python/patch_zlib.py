"""Inflates in steps, so that a limit can stop a small input that grows without end."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(zlib: Any) -> None:
    step = 1 << 20
    native_inflater = zlib.decompressobj

    class Decompress:
        def __init__(self, inflater: Any) -> None:
            self._inflater = inflater

        def __getattr__(self, name: str) -> Any:
            return getattr(self._inflater, name)

        def decompress(self, data: Any, /, max_length: int = 0) -> bytes:
            if max_length < 0:
                raise ValueError("max_length must be non-negative")
            parts, left = [], max_length or float("inf")
            while left > 0:
                wanted = min(left, step)
                parts.append(self._inflater.decompress(data, wanted))
                left -= wanted
                data = self._inflater.unconsumed_tail
                if len(parts[-1]) < wanted or self._inflater.eof:
                    break
            return b"".join(parts)

        def flush(self, length: int = 0, /) -> bytes:
            tail = self._inflater.unconsumed_tail
            return (self.decompress(tail) if tail else b"") + bytes(self._inflater.flush())

    def decompressobj(wbits: int = zlib.MAX_WBITS, zdict: Any = None) -> Decompress:
        options = {} if zdict is None else {"zdict": zdict}
        return Decompress(native_inflater(wbits, **options))

    def decompress(data: Any, /, wbits: int = zlib.MAX_WBITS, bufsize: int = 0) -> bytes:
        inflater = decompressobj(wbits)
        whole = inflater.decompress(data)
        if not inflater.eof:
            raise zlib.error("Error -5 while decompressing data: incomplete or truncated stream")
        return whole

    zlib.decompress, zlib.decompressobj = decompress, decompressobj
