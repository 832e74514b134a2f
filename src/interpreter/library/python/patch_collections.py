"""Registers the views of `OrderedDict`, which here are not subclasses of a dict's views."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(collections: Any) -> None:
    abc, empty = collections._collections_abc, collections.OrderedDict()
    abc.KeysView.register(type(empty.keys()))
    abc.ItemsView.register(type(empty.items()))
    abc.ValuesView.register(type(empty.values()))
