"""The members of `sys` that are made on first use."""

from __future__ import annotations

import sys

import _snipbox


def displayhook(value: object, /) -> None:
    if value is not None:
        sys.stdout.write(repr(value) + "\n")


def excepthook(kind: object, error: BaseException, traceback: object, /) -> None:
    from traceback import print_exception

    print_exception(error)


def member(name: str) -> object:
    if name == "argv":
        return [_snipbox.script_name()]
    members = {"path": ["/sandbox"], "displayhook": displayhook, "excepthook": excepthook}
    return members[name.strip("_")]
