"""What the caller's side has read in the source. Only type checkers read this file."""

from __future__ import annotations

from typing import TypedDict


class Settings(TypedDict):
    """Each kind of run has only the keys that it uses."""

    entry_point: str | None
    # Which of `unittest` and `doctest` the source names.
    runners: list[str]

    # For a call: its arguments, and a module and a name for each name that needs no import.
    args: list[object]
    implied: list[list[str]]

    # The functions to run if the tests do not: whether each is async, and takes the entry point.
    functions: dict[str, tuple[bool, bool]]
    # The builtins that the tests name.
    builtins: list[str]
    imports: list[str]
    # The attributes that the tests read of standard modules which they do not import.
    unimported: dict[str, list[str]]
    # If the tests name `globals` or its kin, the strings in them that could be names. Else `None`.
    quoted_names: list[str] | None
    # Whether the tests read any other name that they do not bind.
    wants_names: bool
    # Whether they could see the program without reading one of its names, as through a file.
    sees_effects: bool
