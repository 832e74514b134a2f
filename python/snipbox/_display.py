"""An outcome at a prompt and in a notebook. A snippet's text stays text in both."""

from __future__ import annotations

import base64
import html
import posixpath
import reprlib
from typing import Any, Protocol

from ._data import File
from ._errors import Error
from ._snipbox import escape_controls

# In an <img>, an SVG runs no script and loads nothing.
_IMAGE_TYPES = {
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}
_MAX_IMAGE_BYTES = 16 << 20
_MAX_FILES = 100
_MAX_TEXT = 100_000


class Displayable(Protocol):
    """What a notebook needs of an outcome."""

    stdout: str
    stderr: str
    value: Any
    duration_ms: float
    files: list[File]

    @property
    def status(self) -> str: ...

    def read(self, path: str) -> bytes: ...

    def _failure_text(self) -> str: ...


class _ShortRepr(reprlib.Repr):
    def __init__(self, items: int, characters: int) -> None:
        super().__init__()
        self.maxlist = self.maxtuple = self.maxset = self.maxfrozenset = self.maxdict = items
        self.maxstring = self.maxother = self.maxlong = characters
        self.maxlevel = 3

    def repr_int(self, x: int, level: int) -> str:
        # CPython refuses to print one of more than 4,300 digits.
        bits = x.bit_length()
        return super().repr_int(x, level) if bits < 10_000 else f"<int of {bits} bits>"

    def repr_dict(self, x: dict[object, object], level: int) -> str:
        # The base class would sort the keys.
        if x and level <= 0:
            return "{...}"
        pairs = zip(range(self.maxdict), x.items())
        parts = [f"{self.repr1(k, level - 1)}: {self.repr1(v, level - 1)}" for _, (k, v) in pairs]
        return "{" + ", ".join(parts + ["..."] * (len(x) > self.maxdict)) + "}"


short = _ShortRepr(items=8, characters=120).repr
_long = _ShortRepr(items=50, characters=2000).repr


def as_html(outcome: Displayable) -> str:
    parts = [
        _block(outcome.stdout),
        _block(outcome.stderr, "color:#b8860b"),
        _block("" if outcome.value is None else _long(outcome.value)),
        _block("" if outcome.status == "ok" else outcome._failure_text(), "color:#d33"),
    ]
    bytes_left, listed = _MAX_IMAGE_BYTES, []
    for file in outcome.files[:_MAX_FILES]:
        image = _image(outcome, file.path) if file.size <= bytes_left else None
        if image:
            parts.append(image)
            bytes_left -= file.size
        else:
            listed.append(f"{file.path} ({file.size:,} bytes)")
    if len(outcome.files) > _MAX_FILES:
        listed.append(f"and {len(outcome.files) - _MAX_FILES:,} more files")
    footer = "\n".join([*listed, f"{outcome.status} in {outcome.duration_ms:.1f} ms"])
    return f"<div>{''.join(parts)}{_block(footer, 'opacity:.6')}</div>"


def _block(text: str, style: str = "") -> str:
    if len(text) > _MAX_TEXT:
        half = _MAX_TEXT // 2
        text = f"{text[:half]}\n[{len(text) - _MAX_TEXT:,} characters left out]\n{text[-half:]}"
    return text and f'<pre style="{style}">{html.escape(escape_controls(text))}</pre>'


def _image(outcome: Displayable, path: str) -> str | None:
    kind = _IMAGE_TYPES.get(posixpath.splitext(path)[1].lower())
    try:
        data = kind and base64.b64encode(outcome.read(path)).decode()
    except Error:
        return None
    return data and f'<img alt="{html.escape(path)}" src="data:{kind};base64,{data}">'
