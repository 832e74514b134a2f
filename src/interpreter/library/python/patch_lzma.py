"""Counts the memory of compressors and decompressors, which the C library allocates unseen.

Each one holds untouched blocks of about the size that it has come to use.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(native: Any) -> None:
    compressor, decompressor = native.LZMACompressor, native.LZMADecompressor
    # The dictionary size of each preset, in MiB. No larger one is accepted.
    dictionaries = 1, 1, 2, 4, 4, 8, 8, 16, 32, 64

    def dictionary_size(preset: Any, filters: Any) -> int:
        sizes = [dictionaries[min((6 if preset is None else preset) & 31, 9)] << 20]
        for it in filters or ():
            sizes.append(it.get("dict_size") or dictionary_size(it.get("preset"), None))
        if max(sizes) > dictionaries[-1] << 20:
            raise native.LZMAError("Memory usage limit exceeded")
        return max(sizes)

    def copy_of(filters: Any) -> Any:
        return filters if filters is None else [dict(it) for it in filters]

    class Coder:
        def __init__(self, make: Any, dictionary: int, fixed: int, for_each_byte: int) -> None:
            self._blocks, self._left, self._for_each_byte = (
                [bytes(fixed)],
                dictionary,
                for_each_byte,
            )
            self._native = make()

        def __getattr__(self, name: str) -> Any:
            return getattr(self._native, name)

        def _grow(self, length: int) -> None:
            if length := min(length, self._left):
                self._left -= length
                self._blocks.append(bytes(length * self._for_each_byte))

    class LZMACompressor(Coder):
        def __init__(
            self, format: int = 1, check: int = -1, preset: Any = None, filters: Any = None
        ) -> None:
            filters = copy_of(filters)
            size = dictionary_size(preset, filters)
            make = lambda: compressor(format=format, check=check, preset=preset, filters=filters)
            super().__init__(make, size, min(size * 2, 64 << 20), 9)

        def compress(self, data: Any, /) -> Any:
            self._grow(memoryview(data).nbytes)
            return self._native.compress(data)

    class LZMADecompressor(Coder):
        def __init__(
            self, format: int = 0, memlimit: int | None = None, filters: Any = None
        ) -> None:
            filters, most = copy_of(filters), (dictionaries[-1] + 2) << 20
            dictionary_size(None, filters)
            options = (
                {"filters": filters}
                if format == native.FORMAT_RAW
                else {"memlimit": min(memlimit or most, most)}
            )
            super().__init__(lambda: decompressor(format=format, **options), most, 64 << 10, 1)

        def decompress(self, data: Any, max_length: int = -1) -> Any:
            output = self._native.decompress(data, max_length)
            self._grow(len(output))
            return output

    native.LZMACompressor, native.LZMADecompressor = LZMACompressor, LZMADecompressor
