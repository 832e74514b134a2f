"""The package's exceptions. Whatever a snippet does is an outcome, not one of these."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._snipbox import escape_controls

if TYPE_CHECKING:
    from ._outcome import Outcome


class Error(Exception):
    """The sandbox could not do its job."""

    __module__ = "snipbox"


class AllowlistError(Error, ValueError):
    """An allowlist or a limit is invalid, or does not suit the isolation level."""

    __module__ = "snipbox"


class SnippetError(Error):
    """A run did not end well, and its caller asked for an exception."""

    __module__ = "snipbox"

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome

    def __str__(self) -> str:
        return escape_controls(self.outcome._complaint())
