"""A `Pdb` that does nothing, since `doctest` always creates one."""

from __future__ import annotations


class Pdb:
    def __init__(self, **options: object) -> None:
        pass

    def reset(self) -> None:
        pass

    def set_trace(self, *args: object, **options: object) -> None:
        raise RuntimeError("a snippet has no debugger")


set_trace = None
