"""The difference between two dumps of a session, so that saving every turn takes linear space."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator

_BLOCK = 256
# A dump grows at its end, so few blocks change. Each one that did costs a search of the rest.
_MAX_MISSES = 32
_CHECKSUM = struct.Struct("<I")
# The start and the length of a stretch of the old bytes, and how many new bytes come before it.
_PIECE = struct.Struct("<QQQ")
_DAMAGED = "a saved session is damaged, or an earlier part of it is missing"


def difference(old: bytes, new: bytes) -> bytes:
    """What `patched` needs, beside `old`, to make `new`."""
    parts, done = [_CHECKSUM.pack(zlib.crc32(new))], 0
    for start, at, length in [*_common_stretches(old, new), (0, len(new), 0)]:
        parts += [_PIECE.pack(start, length, at - done), new[done:at]]
        done = at + length
    return b"".join(parts)


def patched(old: bytes, delta: bytes) -> bytes:
    parts, at, done = [], _CHECKSUM.size, 0
    while at + _PIECE.size <= len(delta):
        start, length, added = _PIECE.unpack_from(delta, at)
        # Stretches never overlap, so a forged delta cannot multiply the size.
        if length and start < done:
            raise ValueError(_DAMAGED)
        at, done = at + _PIECE.size + added, max(done, start + length)
        parts += [delta[at - added : at], old[start : start + length]]
    new = b"".join(parts)
    if at != len(delta) or not delta.startswith(_CHECKSUM.pack(zlib.crc32(new))):
        raise ValueError(_DAMAGED)
    return new


def _common_stretches(old: bytes, new: bytes) -> Iterator[tuple[int, int, int]]:
    """Where each starts in `old` and in `new`, and its length."""
    start = done = misses = 0
    while start + _BLOCK <= len(old) and misses < _MAX_MISSES:
        at = new.find(old[start : start + _BLOCK], done)
        if at < 0:
            start, misses = start + _BLOCK, misses + 1
            continue
        length, stride = _BLOCK, 1 << 16
        while stride:
            more = old[start + length : start + length + stride]
            if more and new.startswith(more, at + length):
                length += len(more)
            else:
                stride //= 2
        yield start, at, length
        start, done = start + length, at + length
