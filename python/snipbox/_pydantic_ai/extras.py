"""What a snippet's tools give the model and the application, beside their values."""

from __future__ import annotations

import asyncio
import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import (
    BinaryContent,
    ImageUrl,
    ToolCallPart,
    ToolReturn,
    UserContent,
    is_multi_modal_content,
)

from .._adapters.tool_files import ToolFiles
from .._result_types import Verbatim
from .internals import OwnedContent


class Extras:
    def __init__(self, pictures: bool) -> None:
        self.shows_pictures = pictures
        self._files = ToolFiles(pictures)
        self._data: set[bytes] = set()
        #: The pictures and documents in the tools' values.
        self.files: list[OwnedContent] = []
        #: From each `ToolReturn`: its `content`, `metadata` and `tools`.
        self.content: list[OwnedContent] = []
        self.metadata: list[dict[str, Any]] = []
        self.revealed: list[str] = []

    def notes(self) -> list[str]:
        return self._files.notes()

    def without_file_data(self, value: object) -> str | None:
        """How to show a value that is a file which the model gets anyway, or a list of those."""

        def brief(it: object) -> object:
            if not isinstance(it, dict) or not isinstance(data := it.get("data"), bytes):
                return it
            return Verbatim(f"<a file of {len(data)} bytes>") if data in self._data else it

        if not isinstance(value, list | tuple):
            return None if brief(value) is value else repr(brief(value))
        items = [brief(it) for it in value]
        is_plain = all(isinstance(it, Verbatim | str) for it in items)
        return repr(items) if is_plain and any(isinstance(it, Verbatim) for it in items) else None

    async def take(self, call: ToolCallPart, owner: str | None, result: Any) -> Any:
        """Gives the value for the code. `owner` is the id of the tool's capability."""
        if isinstance(result, ToolReturn):
            content = [result.content] if isinstance(result.content, str) else result.content
            if content := await self._admitted(call.tool_name, list(content or ())):
                self.content.append((owner, content))
            if result.metadata is not None:
                named = {"tool_name": call.tool_name, "tool_call_id": call.tool_call_id}
                self.metadata.append({**named, "metadata": result.metadata})
            self.revealed += result.tools or ()
            result = result.return_value
        if files := await self._admitted(call.tool_name, list(_files_in(result))):
            self.files.append((owner, files))
            self._data |= {it.data for it in files if isinstance(it, BinaryContent)}
        return result

    async def with_checked_content(self, tool: str, result: Any) -> Any:
        """For a call whose `ToolReturn.content` Pydantic AI itself sends to the model."""
        if not isinstance(result, ToolReturn) or isinstance(result.content, str | None):
            return result
        # A list of the same class still knows whose authority its items have.
        own = result.content
        content = copy.copy(own) if isinstance(own, list) else list(own)
        content[:] = [*await self._admitted(tool, list(own)), *self.notes()]
        return replace(result, content=content or None)

    async def _admitted(self, tool: str, items: list[UserContent]) -> list[UserContent]:
        if not any(map(is_multi_modal_content, items)):
            return items
        checked = await asyncio.to_thread(lambda: [self._checked(tool, it) for it in items])
        return [it for it in checked if it is not None]

    def _checked(self, tool: str, item: UserContent) -> UserContent | None:
        if isinstance(item, BinaryContent) and item.is_image:
            mime_type = self._files.admit_picture(tool, item.data)
            return None if mime_type is None else replace(item, media_type=mime_type)
        if isinstance(item, ImageUrl) and not self.shows_pictures:
            self._files.refuse(f"A picture's URL from {tool}: not shown.")
            return None
        if not is_multi_modal_content(item):
            return item
        identity = item.data if isinstance(item, BinaryContent) else repr(item).encode()
        return item if self._files.admit(tool, identity) else None


def _files_in(value: object) -> Iterator[UserContent]:
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        if is_multi_modal_content(value):
            yield value
        elif isinstance(value, dict | list | tuple) and id(value) not in seen:
            seen.add(id(value))
            pending += reversed(list(value.values() if isinstance(value, dict) else value))
