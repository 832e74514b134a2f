"""Tracebacks of the snippet's own frames, laid out as the embedded interpreter does."""

from __future__ import annotations

import builtins
import itertools

from .exception_info import clip, message_of, traceback_entries
from .libraries import LIBRARY
from .script import WORKSPACE
from .stdlib import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .sources import Sources

# The file name of code that `eval` or `exec` compiled.
EVALUATED_TEXT = "<string>"

FRAMES_AT_EACH_END = 30
REPEATS_SHOWN = 3

# Causes, contexts and members of groups, in all.
MAX_RELATED = 16

CAUSE = "The above exception was the direct cause of the following exception"
CONTEXT = "During handling of the above exception, another exception occurred"


def format_traceback(error: BaseException, sources: Sources) -> str:
    writer = _Writer(sources)
    writer.add(error)
    return "".join(line + "\n" for line in writer.lines)


class _Writer:
    def __init__(self, sources: Sources) -> None:
        self.lines: list[str] = []
        self._sources = sources
        self._seen: set[int] = set()

    def add(self, error: BaseException) -> None:
        self._seen.add(id(error))
        earlier, link = error.__cause__, CAUSE
        if earlier is None and not error.__suppress_context__:
            earlier, link = error.__context__, CONTEXT
        if earlier is not None and self._may_show(earlier):
            self.add(earlier)
            self.lines += ["", link + ":", ""]
        self._add_frames(self._frames(error))
        if isinstance(error, SyntaxError) and error.lineno:
            text = error.text or load("linecache").getline(str(error.filename), error.lineno)
            self.lines.append(_format_frame(error.filename, error.lineno, "", text))
        self.lines.append(": ".join(filter(None, (_full_name(type(error)), message_of(error)))))
        notes = getattr(error, "__notes__", None)
        if isinstance(notes, list):
            self.lines += [clip(note) for note in notes[:MAX_RELATED] if isinstance(note, str)]
        if isinstance(error, getattr(builtins, "BaseExceptionGroup", ())):
            for number, member in enumerate(getattr(error, "exceptions", ()), 1):
                if self._may_show(member):
                    self.lines.append(f"---------------- {number} ----------------")
                    self.add(member)

    def _may_show(self, related: BaseException) -> bool:
        return len(self._seen) <= MAX_RELATED and id(related) not in self._seen

    def _frames(self, error: BaseException) -> list[str]:
        frames: list[str] = []
        for entry in traceback_entries(error):
            code, number = entry.tb_frame.f_code, entry.tb_lineno or 0
            if source := self._sources.source_of(code):
                text = source.line(number)
            elif code.co_filename.startswith((WORKSPACE + "/", LIBRARY + "/")):
                text = load("linecache").getline(code.co_filename, number, entry.tb_frame.f_globals)
            elif code.co_filename == EVALUATED_TEXT and frames:
                text = ""
            else:
                continue
            frames.append(
                _format_frame(code.co_filename, number, f", in {clip(code.co_name)}", text)
            )
        return frames

    def _add_frames(self, frames: list[str]) -> None:
        if frames:
            self.lines.append("Traceback (most recent call last):")
        runs = [list(run) for _, run in itertools.groupby(frames)]
        hidden = range(FRAMES_AT_EACH_END, len(runs) - FRAMES_AT_EACH_END)
        for index, run in enumerate(runs):
            if index not in hidden:
                self.lines += run[:REPEATS_SHOWN]
                if (more := len(run) - REPEATS_SHOWN) > 0:
                    self.lines.append(f"  [Previous line repeated {more} more times]")
            elif index == hidden.start:
                self.lines.append(f"  [{sum(len(runs[at]) for at in hidden)} frames left out]")


def _format_frame(filename: object, line: int, function: str, text: str) -> str:
    entry = f'  File "{clip(str(filename))}", line {line}{function}'
    return f"{entry}\n    {clip(text.strip())}" if text.strip() else entry


def _full_name(kind: type) -> str:
    prefix = "" if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}."
    return clip(prefix + kind.__qualname__)
