"""What is kept of a thread: in its checkpointer, where no model or client sees it, or in memory."""

from __future__ import annotations

import copy
import hashlib
import threading
import uuid
from collections import OrderedDict
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple, empty_checkpoint

from .._adapters.deltas import difference, patched
from .modes import Mode

Checkpointer = BaseCheckpointSaver[Any]
Record = dict[str, Any]

# The next format takes another prefix, and still reads this one.
_NAMESPACE = "snipbox-1-"
_MAX_IN_MEMORY = 30_000


class Memory:
    """Small records, of which the oldest are forgotten."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._records: OrderedDict[object, Any] = OrderedDict()

    def get(self, key: object) -> Any:
        with self._lock:
            return self._records.get(key)

    def put(self, key: object, record: object) -> None:
        with self._lock:
            self._records[key] = record
            self._records.move_to_end(key)
            if len(self._records) > _MAX_IN_MEMORY:
                self._records.popitem(last=False)


class Records:
    """Each key is a namespace of the thread, as a subgraph has, and its record the last checkpoint.

    So the records are deleted and copied with the thread, and no other thread can name them.
    """

    def __init__(
        self, memory: Memory, checkpointer: Checkpointer | None, thread: str | None, mode: Mode
    ) -> None:
        self.checkpointer, self.thread = checkpointer, thread
        self._memory, self._mode = memory, mode

    async def get(self, *key: object) -> Record | None:
        if self.checkpointer is None:
            return cast(Record | None, copy.copy(self._memory.get((self.thread, key))))
        saved = await self.checkpoint(self._config(key))
        return saved.checkpoint["channel_values"]["record"] if saved else None

    async def put(self, record: Record, *key: object) -> None:
        if (saver := self.checkpointer) is None:
            return self._memory.put((self.thread, key), record)
        config = self._config(key)
        last = await self.checkpoint(config)
        checkpoint = empty_checkpoint()
        # The last is the one with the greatest id, and the clocks of replicas differ.
        number = uuid.UUID(last.checkpoint["id"]).int + 1 if last else 1
        checkpoint["id"] = str(uuid.UUID(int=number))
        previous = last.checkpoint["channel_versions"]["record"] if last else None
        versions = {"record": saver.get_next_version(previous, None)}
        checkpoint["channel_values"], checkpoint["channel_versions"] = {"record": record}, versions
        metadata: Any = {"source": "update", "step": -1, "parents": {}}
        await self._mode.call(saver.put, saver.aput, config, checkpoint, metadata, versions)

    async def checkpoint(self, config: RunnableConfig) -> CheckpointTuple | None:
        assert self.checkpointer is not None
        return await self._mode.call(
            self.checkpointer.get_tuple, self.checkpointer.aget_tuple, config
        )

    async def save_dump(self, token: str, dump: bytes, base: tuple[str, bytes] | None) -> None:
        """Saves only what differs from `base`, an earlier dump with its token."""
        parent, old = base or (None, b"")
        delta = await self._mode.block(difference, old, dump)
        await self.put({"parent": parent, "delta": delta}, "dump", token)

    async def load_dump(self, token: str) -> bytes | None:
        """None if a part of it is missing or damaged."""
        deltas: dict[str, bytes] = {}
        at: str | None = token
        while at is not None:
            if at in deltas or (record := await self.get("dump", at)) is None:
                return None
            deltas[at], at = record["delta"], record["parent"]
        return await self._mode.block(_joined, list(deltas.values()))

    def _config(self, key: tuple[object, ...]) -> RunnableConfig:
        namespace = f"{_NAMESPACE}{key[0]}-{digest(*key)}"
        return {"configurable": {"thread_id": self.thread, "checkpoint_ns": namespace}}


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _joined(deltas: list[bytes]) -> bytes | None:
    dump = b""
    try:
        for delta in reversed(deltas):
            dump = patched(dump, delta)
    except ValueError:
        return None
    return dump
