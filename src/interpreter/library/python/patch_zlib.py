"""Inflates and deflates in steps, so that a limit can stop either."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(zlib: Any) -> None:
    from _operator import index

    most_in, most_out = 1 << 16, 1 << 20
    native_inflater, native_compress, deflater = zlib.decompressobj, zlib.compress, zlib.compressobj

    class Decompress:
        __qualname__ = "Decompress"

        def __init__(self, inflater: Any, tail: bytes = b"", unused: bytes = b"") -> None:
            self._inflater, self.unconsumed_tail, self.unused_data = inflater, tail, unused

        @property
        def eof(self) -> Any:
            return self._inflater.eof

        def copy(self) -> Decompress:
            return Decompress(self._inflater.copy(), self.unconsumed_tail, self.unused_data)

        def __copy__(self) -> Decompress:
            return self.copy()

        def __deepcopy__(self, memo: object) -> Decompress:
            return self.copy()

        def decompress(self, data: Any, /, max_length: int = 0) -> bytes:
            data, left = memoryview(as_bytes(data)), index(max_length) or float("inf")
            if left < 0:
                raise ValueError("max_length must be non-negative")
            parts = []
            # The native object copies the input that it has not used, so feed it a little at a
            # time.
            while left > 0 and not self.eof:
                piece, wanted = data[:most_in], min(left, most_out)
                parts.append(self._inflate(piece, wanted))
                unread = self._inflater.unused_data if self.eof else self._inflater.unconsumed_tail
                data, left = data[len(piece) - len(unread) :], left - len(parts[-1])
                if not data and len(parts[-1]) < wanted:
                    break
            if self.eof:
                self.unused_data, data = self.unused_data + data, b""
            self.unconsumed_tail = bytes(data)
            return b"".join(parts)

        def _inflate(self, piece: memoryview, wanted: float) -> Any:
            try:
                return self._inflater.decompress(piece, wanted)
            except zlib.error as error:
                if not str(error).startswith("Error "):
                    error.args = (f"Error -3 while decompressing data: {error}",)
                raise

        def flush(self, length: int = zlib.DEF_BUF_SIZE, /) -> bytes:
            if index(length) <= 0:
                raise ValueError("length must be greater than zero")
            return self.decompress(self.unconsumed_tail)

    def as_bytes(data: Any) -> Any:
        try:
            view = memoryview(data)
        except TypeError:
            raise TypeError(f"a bytes-like object is required, not {type(data).__name__!r}") from None
        return view.cast("B") if view.nbytes else b""

    def decompressobj(wbits: int = zlib.MAX_WBITS, zdict: Any = b"") -> Decompress:
        inflater = native_inflater(wbits) if zdict == b"" else native_inflater(wbits, zdict)
        return Decompress(inflater)

    def decompress(data: Any, /, wbits: int = zlib.MAX_WBITS, bufsize: int = 0) -> bytes:
        data = as_bytes(data)
        if index(bufsize) < 0:
            raise ValueError("bufsize must be non-negative")
        try:
            inflater = decompressobj(wbits)
        except ValueError:
            refusal = "Error -2 while preparing to decompress data: inconsistent stream state"
            raise zlib.error(refusal) from None
        whole = inflater.decompress(data)
        if not inflater.eof:
            raise zlib.error("Error -5 while decompressing data: incomplete or truncated stream")
        return whole

    def compress(data: Any, /, level: int = -1, wbits: int = zlib.MAX_WBITS) -> Any:
        if len(as_bytes(data)) <= most_out:
            return native_compress(data, level, wbits)
        native_compress(b"", level, wbits)  # It refuses bad settings in its own way.
        steps = deflater(level, zlib.DEFLATED, wbits)
        return steps.compress(data) + steps.flush()

    zlib.compress, zlib.decompress, zlib.decompressobj = compress, decompress, decompressobj
