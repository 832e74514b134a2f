"""Takes a run to its end, or to a pause, on the calling thread."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._background import BackgroundCalls
    from ._options import OnOutput
    from ._snipbox import Run, _LastEvent
    from ._tools import Calls


def drive(run: Run, calls: Calls, on_output: OnOutput | None) -> _LastEvent:
    background: BackgroundCalls | None = None
    try:
        while True:
            if background and background.jobs:
                event = background.wait()
            else:
                event = run.wait(on_output is not None)
            if event[0] == "call":
                _, call, name, args, kwargs = event
                # An async tool gives a coroutine in place of the tuple.
                answer = calls.begin(name, args, kwargs)
                if isinstance(answer, tuple):
                    run.answer(call, answer)
                    continue
                if background is None:
                    # It imports asyncio, which takes longer than the rest of the package.
                    from ._background import BackgroundCalls

                    background = BackgroundCalls(run)
                background.start(call, answer)
            elif event[0] == "output":
                if on_output is not None:
                    on_output(event[1], event[2])
            elif event[0] == "withdrawn":
                if background is not None:
                    background.withdraw(event[1])
            else:
                return event
    finally:
        run.close()
        if background is not None:
            background.close()
