"""Keeps a formatter from exposing `time.localtime`, and a file handler from exposing `open`.

It also keeps a module that makes a logger as it loads from using the snippet's logger class.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(logging: Any) -> None:
    from _snipbox import record_global, start_time

    members, set_class = vars(logging), logging.setLoggerClass

    def setLoggerClass(klass: type) -> None:
        record_global(members, "_loggerClass")
        set_class(klass)

    def localtime(seconds: float | None = None, /) -> object:
        return logging.time.localtime(seconds)

    class StartTime:
        """The module outlives a run, so `relativeCreated` counts from the run's start."""

        def __rsub__(self, now: int) -> int:
            return now - start_time()

    logging._startTime = StartTime()
    logging.Formatter.converter = staticmethod(localtime)
    logging.open = lambda *arguments, **keywords: open(*arguments, **keywords)  # noqa: SIM115
    logging.setLoggerClass = setLoggerClass
    # `Handler.handleError` reads `__path__`, which the library's packages lack.
    logging.__path__ = ["<frozen>"]
