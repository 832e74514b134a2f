"""Decides which of the pictures and other files that a snippet's tools return go to the model."""

from __future__ import annotations

import hashlib
import threading

from .replies import picture

# A loop can call a tool a thousand times, and the model APIs take few files in a request.
_MAX_FILES = 8


class ToolFiles:
    """The files of one reply. Checking a picture can take a second, so use a thread."""

    def __init__(self, pictures: bool) -> None:
        self._sends_pictures = pictures
        self._lock = threading.Lock()
        self._sent: set[bytes] = set()
        self._refused: list[str] = []

    def admit(self, tool: str, data: bytes) -> bool:
        """Whether to send this file. One that was sent already is not sent again."""
        digest = hashlib.sha256(data).digest()
        with self._lock:
            if digest in self._sent:
                return False
            if len(self._sent) == _MAX_FILES:
                self.refuse(f"A file from {tool}: not shown; the most is {_MAX_FILES}.")
                return False
            self._sent.add(digest)
            return True

    def admit_picture(self, tool: str, data: bytes) -> str | None:
        """The picture's true MIME type, if it is to be sent."""
        checked = picture(data) if self._sends_pictures else "not shown"
        if isinstance(checked, str):
            self.refuse(f"A picture of {len(data)} bytes from {tool}: {checked}.")
            return None
        return checked[0] if self.admit(tool, data) else None

    def refuse(self, note: str) -> None:
        self._refused.append(note)

    def notes(self) -> list[str]:
        """What the model is told of the files that it does not get."""
        more = len(self._refused) - _MAX_FILES
        return self._refused[:_MAX_FILES] + [f"{more} more files are not shown."] * (more > 0)
