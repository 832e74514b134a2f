"""Allowlists, and the workbench's reports on them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import get_args

from . import _snipbox
from ._data import Audit, Check, Finding, Suggestion, parse
from ._options import Isolation, StrPath, names


class Allowlist:
    """What a snippet may use, and its limits. It pickles with its contents, not its path.

    A preset's name always means the preset. `allow` and `allow_modules` grant more.
    """

    def __init__(
        self,
        name_or_path: StrPath = "minimal",
        *,
        allow: Iterable[str] = (),
        allow_modules: Iterable[str] = (),
    ) -> None:
        if isinstance(name_or_path, str):
            base = _snipbox.Allowlist.named(name_or_path)
        elif isinstance(name_or_path, PathLike):
            base = _snipbox.Allowlist.from_path(name_or_path)
        else:
            found = type(name_or_path).__name__
            raise TypeError(f"an allowlist is a preset's name or a path, not {found}")
        _warn_of_extends(base)
        self._native = base.widened(names(allow, "allow"), names(allow_modules, "allow_modules"))

    @classmethod
    def from_toml(cls, text: str) -> Allowlist:
        """Reads the text of an allowlist file."""
        allowlist = cls.__new__(cls)
        allowlist._native = _snipbox.Allowlist.from_toml(text)
        _warn_of_extends(allowlist._native)
        return allowlist

    @property
    def name(self) -> str:
        """The preset's name or the file's path."""
        return self._native.name()

    @property
    def builtins(self) -> list[str]:
        """The builtins that it lists, sorted."""
        return self._native.builtins()

    @property
    def modules(self) -> list[str]:
        """The modules, and the members of modules, that it lists, sorted."""
        return self._native.modules()

    def __getstate__(self) -> str:
        return self._native.snapshot()

    def __setstate__(self, snapshot: str) -> None:
        self._native = _snipbox.Allowlist.from_snapshot(snapshot)

    def __repr__(self) -> str:
        return f"Allowlist({self.name!r})"


def _warn_of_extends(native: _snipbox.Allowlist) -> None:
    if warning := native.extends_warning():
        warnings.warn(warning, stacklevel=3)


def as_allowlist(given: Allowlist | StrPath) -> Allowlist:
    return given if isinstance(given, Allowlist) else Allowlist(given)


def check(
    code: str | Mapping[str, str],
    allowlist: Allowlist | StrPath = "minimal",
    *,
    defined: Iterable[str] = (),
    isolation: Isolation = "in-process",
    libraries: Sequence[StrPath] = (),
) -> Check:
    """Lists what `allowlist` would deny, without running anything.

    `code` is one snippet, or several by name. `defined` names their inputs and functions.
    """
    native = as_allowlist(allowlist)._native
    report = parse(
        native.check(_scripts(code), names(defined, "defined"), _is_docker(isolation), libraries)
    )
    return Check(report, findings=[Finding(finding) for finding in report.findings])


def suggest(
    code: str | Mapping[str, str],
    *,
    extends: Allowlist | StrPath | None = None,
    defined: Iterable[str] = (),
    whole_modules: bool = False,
    isolation: Isolation = "in-process",
    libraries: Sequence[StrPath] = (),
) -> Suggestion:
    """Finds the smallest allowlist under which `code` runs, as far as its text shows."""
    base = None if extends is None else as_allowlist(extends)._native
    text, toml = _snipbox.Allowlist.suggest(
        _scripts(code),
        names(defined, "defined"),
        _is_docker(isolation),
        libraries,
        whole_modules,
        base,
    )
    report = parse(text)
    suggestion = Suggestion(report, unmet=[Finding(finding) for finding in report.unmet])
    suggestion.toml = toml
    return suggestion


def audit(allowlist: Allowlist | StrPath) -> Audit:
    """Walks every object that a snippet can reach. A sound allowlist has no findings."""
    return Audit(parse(as_allowlist(allowlist)._native.audit()))


def _scripts(code: str | Mapping[str, str]) -> list[tuple[str, str]]:
    if isinstance(code, str):
        return [("<snippet>", code)]
    if isinstance(code, Mapping):
        return list(code.items())
    raise TypeError(f"code must be a str, or a dict of them by name, not {type(code).__name__}")


def _is_docker(isolation: Isolation) -> bool:
    if isolation not in get_args(Isolation):
        raise ValueError(f"isolation must be one of {get_args(Isolation)}, not {isolation!r}")
    return isolation == "docker"
