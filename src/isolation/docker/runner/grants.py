"""Which dotted paths an allowlist grants."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Grants


class ModuleGrants:
    def __init__(self, grants: Grants) -> None:
        self.unrestricted = grants["unrestricted"]
        self.entries = frozenset(grants["modules"])
        self.denied = frozenset(grants["denied"])
        self._above_granted = _parents(self.entries)
        self._above_denied = _parents(self.denied)

    def covers(self, path: str) -> bool:
        """Whether the longest entry that is `path`, or is above it, is a grant."""
        entry = self._entry_for(path)
        return entry in self.entries if entry else self.unrestricted

    def denies(self, path: str) -> bool:
        """Whether the longest entry that is `path`, or is above it, is a denial."""
        return bool(self._entry_for(path)) and not self.covers(path)

    def leads_to_grant(self, path: str) -> bool:
        return path in self._above_granted

    def opens(self, path: str) -> bool:
        return self.covers(path) or self.leads_to_grant(path)

    def is_untouched(self, path: str) -> bool:
        """Whether the snippet gets the module itself, private names and all."""
        return self.unrestricted and self.covers(path) and path not in self._above_denied

    def _entry_for(self, path: str) -> str:
        while path and path not in self.entries and path not in self.denied:
            path = path.rpartition(".")[0]
        return path


def _parents(paths: frozenset[str]) -> frozenset[str]:
    return frozenset(path[:at] for path in paths for at, char in enumerate(path) if char == ".")
