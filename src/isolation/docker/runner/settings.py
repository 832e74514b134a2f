"""What `../runner.rs` tells the runner. Only type checkers read this file."""

from __future__ import annotations

from typing import TypedDict


class LibraryModule(TypedDict):
    path: str
    source: str


class Libraries(TypedDict):
    modules: dict[str, LibraryModule]


class Grants(TypedDict):
    unrestricted: bool
    builtins: list[str]
    modules: list[str]
    denied: list[str]
    libraries: Libraries


class Setup(TypedDict):
    grants: Grants
    always_guarded: list[str]
    guarded_unless_own: list[str]
    reaches_stdin: bool
    mounts: list[str]
    session: bool
    max_recursion: int
    max_depth: int
    node_cost: int
    size_budget: int
