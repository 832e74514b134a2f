"""`zoneinfo` asks where the host keeps its zones."""

from __future__ import annotations


def get_config_var(name: str) -> None:
    return None
