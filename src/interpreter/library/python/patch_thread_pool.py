"""Ends a worker when its queue is empty, since it cannot block. Later work gets a new worker."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(pools: Any) -> None:
    from _thread import Counter  # type: ignore[attr-defined]

    from _unseen import watch_thread_futures  # type: ignore[import-not-found]

    watch_thread_futures(pools._base.Future)
    executor = pools.ThreadPoolExecutor
    add_worker = executor._adjust_thread_count

    def work(executor_link: Any, context: Any, items: Any) -> None:
        try:
            context.initialize()
        except Exception:
            pools._base.LOGGER.critical("Exception in initializer:", exc_info=True)
            if (owner := executor_link()) is not None:
                owner._initializer_failed()
            return
        while not items.empty():
            if (item := items.get_nowait()) is not None:
                item.run(context)

    def replace_workers(self: Any) -> None:
        self._threads = {
            thread for thread in self._threads if not thread._os_thread_handle.has_ended
        }
        add_worker(self)

    def cancel_queued_work() -> None:
        for items in list(pools._threads_queues.values()):
            while not items.empty():
                if (item := items.get_nowait()) is not None:
                    item.future._done_callbacks.clear()
                    item.future.cancel()
                    item.future.set_running_or_notify_cancel()

    pools._after_stop = cancel_queued_work
    pools._worker, executor._adjust_thread_count = work, replace_workers
    executor._counter = Counter(0).__next__
