"""Threads for blocking tools under `run_async`.

The loop's own executor has only a few, and a call that waited for one would use up its run's time.
"""

from __future__ import annotations

import asyncio
import contextvars
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# By process: a fork has none of its parent's threads.
_pools: dict[int, ThreadPoolExecutor] = {}


async def in_thread(function: Callable[..., T], /, *args: object) -> T:
    """Like `asyncio.to_thread`, but it starts a thread when none is idle."""
    pid = os.getpid()
    pool = _pools.get(pid) or _pools.setdefault(
        pid, ThreadPoolExecutor(sys.maxsize, "snipbox-tool")
    )
    context = contextvars.copy_context()
    return await asyncio.wrap_future(pool.submit(lambda: context.run(function, *args)))
