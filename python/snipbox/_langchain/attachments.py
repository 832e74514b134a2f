"""What a snippet's tools have for the model and for the application."""

from __future__ import annotations

import base64
from typing import Any

from langchain_core.messages import ToolMessage

from .._adapters.tool_files import ToolFiles


class Attachments:
    def __init__(self, shows_pictures: bool) -> None:
        self.shows_pictures = shows_pictures
        self.pictures: list[dict[str, Any]] = []
        self.artifacts: list[dict[str, Any]] = []
        self._notes: list[str] = []
        self._files = ToolFiles(shows_pictures)

    def note(self, text: str) -> None:
        self._notes.append(text)

    def notes(self) -> list[str]:
        return [*self._notes, *self._files.notes()]

    def add_pictures(self, tool: str, message: ToolMessage) -> None:
        for block in message.content_blocks:
            if block["type"] == "image":
                self._add_picture(tool, dict(block))

    def save(self) -> dict[str, Any]:
        return {"pictures": self.pictures, "artifacts": self.artifacts, "notes": self.notes()}

    def load(self, saved: dict[str, Any]) -> None:
        self.artifacts, self._notes = list(saved["artifacts"]), list(saved["notes"])
        for block in saved["pictures"]:
            self._add_picture("a tool", block)

    def _add_picture(self, tool: str, block: dict[str, Any]) -> None:
        if "base64" not in block:
            # It is a link, which the model's provider follows.
            if self.shows_pictures and self._files.admit(tool, repr(block).encode()):
                self.pictures.append(block)
            return
        try:
            data = base64.b64decode(block["base64"])
        except (TypeError, ValueError):
            data = b""
        if mime_type := self._files.admit_picture(tool, data):
            self.pictures.append(image_block(mime_type, data))


def image_block(mime_type: str, data: bytes) -> dict[str, Any]:
    return {"type": "image", "base64": base64.b64encode(data).decode(), "mime_type": mime_type}
