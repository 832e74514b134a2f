"""An allowlist as the texts of allowlist files, which every later release reads."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .. import Allowlist


def as_files(allowlist: Allowlist) -> list[str]:
    """Each extends the one before. A file denies last, so a grant inside a denial needs the next."""
    whole = json.loads(allowlist._native.snapshot())
    is_unrestricted = whole["unrestricted"] is not None
    denied = {*whole["denied_modules"], *(whole["denied_builtins"] if is_unrestricted else ())}
    denied -= whole["builtins"].keys()
    # A file can deny only a name that Python has, or that is granted.
    depths = {
        name: sum(name.startswith(f"{outer}.") for outer in denied)
        for name in sorted({*whole["modules"], *denied})
    }
    files = []
    for depth in range(max(depths.values(), default=0) + 1):
        names = [name for name in depths if depths[name] == depth]
        keys = {"version": 1, "modules": names, "deny": [it for it in names if it in denied]}
        if depth == 0:
            keys |= {"unrestricted": is_unrestricted, "builtins": list(whole["builtins"])}
            keys |= dict(_limits(whole["limits"]))
        lines = (f"{key} = {json.dumps(it, ensure_ascii=False)}\n" for key, it in keys.items())
        files.append("".join(lines))
    return files


def from_files(files: Sequence[str]) -> Allowlist:
    *bases, last = files
    with tempfile.TemporaryDirectory() as folder:
        extends = ""
        for number, text in enumerate(bases):
            path = Path(folder, f"{number}.toml")
            path.write_text(extends + text, encoding="utf-8")
            extends = f"extends = {json.dumps(str(path), ensure_ascii=False)}\n"
        return Allowlist.from_toml(extends + last)


def _limits(limits: dict[str, Any]) -> Iterator[tuple[str, object]]:
    for key, amount in limits.items():
        if isinstance(amount, dict):
            amount = f"{amount['secs']}s {amount['nanos']}ns"
        yield f"limits.{key}", "none" if amount is None else amount
