"""Releases the locks and semaphores that the tasks of a stopped run were holding."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(locks: Any) -> None:
    from _entered import note_entry, note_exit  # type: ignore[import-not-found]

    def release(lock: Any) -> None:
        lock.release()

    async def __aenter__(self: Any) -> None:
        await self.acquire()
        note_entry(self, release)

    async def __aexit__(self: Any, *details: object) -> None:
        note_exit(self)
        self.release()

    mixin = locks._ContextManagerMixin
    mixin.__aenter__, mixin.__aexit__ = __aenter__, __aexit__
