"""As much of Expat as `ElementTree` and `minidom` use. It parses once it has the whole document."""

from __future__ import annotations

import re

import _snipbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

version_info = (2, 6, 0)

# Words in the message of `xml.rs`'s parser, and Expat's code and message for that error.
FAULTS = [
    ("closing tag", 7, "mismatched tag"),
    ("no root", 3, "no element found"),
    ("end of stream", 3, "no element found"),
    ("outside the root", 9, "junk after document element"),
    ("redefined", 8, "duplicate attribute"),
    ("entity", 11, "undefined entity"),
    ("unbound", 27, "unbound prefix"),
    ("", 4, "not well-formed (invalid token)"),
]


class ExpatError(Exception):
    __module__ = "xml.parsers.expat"
    code = lineno = offset = 0


error = ExpatError


class model:
    XML_CTYPE_EMPTY, XML_CTYPE_ANY, XML_CTYPE_MIXED = 1, 2, 3


class errors:
    pass


def in_utf8(data: bytes, encoding: str | None) -> bytes:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        encoding = "utf-16"
    declared = re.match(rb"<\?xml[^>]*encoding=[\"']([\w.-]+)", data)
    encoding = encoding or (declared[1].decode() if declared else "utf-8")
    return data if encoding.lower() == "utf-8" else data.decode(encoding).encode()


class XMLParserType:
    namespace_prefixes = ordered_attributes = False

    def __init__(self, encoding: str | None = None, namespace_separator: str | None = None) -> None:
        self._encoding, self._separator = encoding, namespace_separator
        self._pieces: list[bytes] = []
        self._declared: list[list[tuple[str, str]]] = []
        self.intern: dict[str, str] = {}

    def GetReparseDeferralEnabled(self) -> bool:
        return False

    def SetReparseDeferralEnabled(self, flag: bool, /) -> None:
        pass

    def Parse(self, data: Any, isfinal: bool = False, /) -> int:
        if isinstance(data, str) and data:
            self._encoding = "utf-8"
        self._pieces.append(data.encode() if isinstance(data, str) else bytes(memoryview(data)))
        if isfinal:
            document, self._pieces = in_utf8(b"".join(self._pieces), self._encoding), []
            self._is_blank = not document.strip()
            for kind, *details in _snipbox.xml_events(document.removeprefix(b"\xef\xbb\xbf")):
                getattr(self, "_on_" + kind)(*details)
        return 1

    def _tell(self, handler: str, *details: object) -> None:
        function = getattr(self, handler + "Handler", None)
        if function is not None:
            function(*details)

    def _name(self, parts: tuple[str | None, str, str | None]) -> str:
        uri, local, prefix = parts
        if self._separator is None:
            return f"{prefix}:{local}" if prefix else local
        return self._separator.join(filter(None, (uri, local, self.namespace_prefixes and prefix)))  # type: ignore[arg-type,unused-ignore]

    def _on_start(self, tag: Any, attributes: list[Any], declared: list[tuple[str, str]]) -> None:
        pairs = [(self._name(name), value) for name, value in attributes]
        if self._separator is None:
            pairs[:0] = [(f"xmlns:{prefix}".rstrip(":"), uri) for prefix, uri in declared]
            declared = []
        self._declared.append(declared)
        self._has_root = True
        for prefix, uri in declared:
            self._tell("StartNamespaceDecl", prefix or None, uri or None)
        flat = [part for pair in pairs for part in pair]
        self._tell(
            "StartElement", self._name(tag), flat if self.ordered_attributes else dict(pairs)
        )

    def _on_end(self, tag: Any) -> None:
        self._tell("EndElement", self._name(tag))
        for prefix, _ in reversed(self._declared.pop()):
            self._tell("EndNamespaceDecl", prefix or None)

    def _on_text(self, text: str) -> None:
        self._tell("CharacterData", text.replace("\r\n", "\n"))

    def _on_cdata(self, text: str) -> None:
        self._tell("StartCdataSection")
        self._on_text(text)
        self._tell("EndCdataSection")

    def _on_comment(self, text: str) -> None:
        self._tell("Comment", text)

    def _on_instruction(self, target: str, data: str) -> None:
        self._tell("ProcessingInstruction", target, data)

    def _on_doctype(self, text: str) -> None:
        heading = text.removeprefix("<!DOCTYPE").split("[")[0].rstrip(">")
        ids = [quoted[1:-1] for quoted in re.findall("\"[^\"]*\"|'[^']*'", heading)]
        system, public = [*reversed(ids), None, None][:2]
        self._tell("StartDoctypeDecl", "".join(heading.split()[:1]), system, public, False)

    def _on_error(self, message: str, line: int, column: int) -> None:
        message = "no root" if self._is_blank else message.lower()
        _, code, fault = next(fault for fault in FAULTS if fault[0] in message)
        if hasattr(self, "_has_root") and not self._declared:
            code, fault = 9, "junk after document element"
        elif code == 9:
            code, fault = 2, "syntax error"
        raised = ExpatError(f"{fault}: line {line}, column {column}")
        raised.code, raised.lineno, raised.offset = code, line, column
        raise raised


ParserCreate = XMLParserType
