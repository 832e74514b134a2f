"""What a model is given for an outcome. `src/reply` writes it, as it does for the MCP server."""

from __future__ import annotations

import sys
from typing import Literal, NamedTuple

from .. import Outcome, _snipbox


class Reply(NamedTuple):
    text: str
    #: The MIME type and the bytes of each.
    pictures: list[tuple[str, bytes]]


def reply(
    outcome: Outcome,
    max_bytes: int,
    parts: Literal["all", "logs", "failure"] = "all",
    preface: str | None = None,
    value: str | None = None,
) -> Reply:
    """`outcome` must come from an `agent_sandbox`. The rest are Rust's `ReplyOptions`."""
    assert outcome._native is not None
    native, sandbox = outcome._native
    # The value of a tool's `Finish` never enters the sandbox, so Rust does not have it.
    is_finished = outcome.finished_by is not None and outcome.value is not None
    value = repr(printable(outcome.value)) if is_finished and parts == "all" else value
    return Reply(*native.reply(sandbox, min(max_bytes, sys.maxsize), parts, preface, value))


def picture(data: bytes) -> tuple[str, bytes] | str:
    """The MIME type and the bytes of a picture that a model may be sent, or else why it may not."""
    try:
        return _snipbox.picture_type(data), data
    except ValueError as error:
        return str(error)


def printable(value: object) -> object:
    """`value`, or a note if it holds an int of over 4,300 digits, which CPython will not print."""
    try:
        repr(value)
    except ValueError:
        return "<a value with an int too long to print>"
    return value
