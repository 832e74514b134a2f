"""No signal ever comes, but `asyncio` and `unittest` ask about Ctrl-C."""

from __future__ import annotations

SIGINT, SIG_DFL, SIG_IGN = 2, 0, 1


def default_int_handler(number: int, frame: object, /) -> None:
    raise KeyboardInterrupt


def getsignal(number: int, /) -> int:
    return SIG_IGN


def signal(number: int, handler: object, /) -> int:
    return SIG_IGN
