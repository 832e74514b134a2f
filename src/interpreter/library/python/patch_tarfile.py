"""Hides the real `zlib`, which a compressed stream would keep as an attribute."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(tarfile: Any) -> None:
    import zlib
    from types import SimpleNamespace

    def hidden(name: str) -> object:
        member = getattr(zlib, name)
        if isinstance(member, (int, type)):
            return member
        return lambda *arguments: member(*arguments)

    names = "DEFLATED", "DEF_MEM_LEVEL", "MAX_WBITS", "compressobj", "crc32", "decompressobj", "error"
    tarfile.__substitutes__ = {"zlib": SimpleNamespace(**{name: hidden(name) for name in names})}
