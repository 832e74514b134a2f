"""The two ways in that need no `Sandbox`."""

from __future__ import annotations

import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ._allowlist import Allowlist
from ._errors import Error
from ._options import Functions, SandboxOptions, StrPath
from ._sandbox import Sandbox
from ._snipbox import escape_controls

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_tightest = functools.cache(Sandbox)


def run_restricted_code(code: str) -> str:
    """Runs `code` under the `minimal` preset, prints its output and returns its summary."""
    try:
        return _tightest().run(code, on_output=_echo).summary
    except Error as error:
        return f"Error: {error}"


def _echo(name: str, text: str) -> None:
    stream = getattr(sys, name)
    if stream is not None:
        print(escape_controls(text) if stream.isatty() else text, end="", file=stream, flush=True)


class SandboxedAgent:
    """All of CPython in a container, with a folder that lasts from call to call.

    It takes the keywords of `Sandbox`. Its defaults are `python:3.9-slim`, 256 MiB and half
    a core.
    """

    def __init__(
        self,
        allowlist: Allowlist | StrPath = "unrestricted",
        *,
        functions: Functions | None = None,
        **options: Unpack[SandboxOptions],
    ) -> None:
        if options.get("isolation") is None:
            options["isolation"] = "docker"
        if options.get("image") is None:
            options["image"] = "python:3.9-slim"
        if options.get("cpus") is None:
            options["cpus"] = 0.5
        if options["isolation"] != "docker":
            raise ValueError("a SandboxedAgent runs in Docker; for another level, use Sandbox")
        self._sandbox = Sandbox(allowlist, functions=functions, **options)
        workspace = self._sandbox.workspace
        assert workspace is not None
        #: The folder that code sees as `/sandbox`, its working directory.
        self.sandbox_dir: Path = workspace

    def execute_file_operation(self, code: str) -> str:
        """Runs `code` and returns what it printed. Raises `SnippetError` unless it ends well."""
        return self._sandbox.run(code).raise_for_status().stdout

    def cleanup(self) -> None:
        """Deletes the folder, unless it was given as `workspace`. No code runs after this."""
        self._sandbox.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.cleanup()
