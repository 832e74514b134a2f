"""Wraps the content handlers, which a policy exposes and which need not be granted."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(contentmanager: Any) -> None:
    def hidden(handler: Any) -> object:
        return lambda *arguments, **keywords: handler(*arguments, **keywords)

    manager = contentmanager.raw_data_manager
    for handlers in manager.get_handlers, manager.set_handlers:
        handlers.update({key: hidden(handler) for key, handler in handlers.items()})
