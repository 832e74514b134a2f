"""For `zoneinfo`, which asks where the host keeps its time zones."""

from __future__ import annotations


def get_config_var(name: str) -> None:
    return None
