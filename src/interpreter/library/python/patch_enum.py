"""Keeps `pickle_by_enum_name` from exposing `getattr`, and `Flag` from exposing `repr`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(enum: Any) -> None:
    def member_by_name(cls: Any, name: str) -> Any:
        return cls[name]

    def pickle_by_enum_name(self: Any, proto: int) -> Any:
        return member_by_name, (self.__class__, self._name_)

    enum.pickle_by_enum_name = pickle_by_enum_name
    enum.Flag._numeric_repr_ = staticmethod("{!r}".format)
