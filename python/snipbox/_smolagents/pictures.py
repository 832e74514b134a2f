"""The pictures of one step, for the model to see."""

from __future__ import annotations

import contextlib
import io

from PIL import Image

from .._adapters.tool_files import ToolFiles


class Pictures:
    def __init__(self) -> None:
        self.images: list[Image.Image] = []
        self.from_tools = ToolFiles(pictures=True)

    def add(self, data: bytes) -> None:
        self.images.append(Image.open(io.BytesIO(data)))

    def add_result(self, tool: str, result: object) -> None:
        if not isinstance(result, Image.Image):
            return
        # smolagents sends every picture as PNG. What could not be written is refused below.
        png = io.BytesIO()
        with contextlib.suppress(OSError, ValueError):
            result.save(png, "PNG")
        if self.from_tools.admit_picture(tool, png.getvalue()):
            self.add(png.getvalue())
