"""A compressed stream would keep the real `zlib` as an attribute."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(tarfile: Any) -> None:
    def used_members(_: object) -> object:
        import zlib
        from types import SimpleNamespace

        names = "DEFLATED", "DEF_MEM_LEVEL", "MAX_WBITS", "compressobj", "crc32", "decompressobj"
        return SimpleNamespace(**{name: getattr(zlib, name) for name in names})

    tarfile._Stream.zlib = property(used_members, lambda stream, module: None)
