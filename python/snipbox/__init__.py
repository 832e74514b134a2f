"""Run untrusted Python snippets behind an allowlist.

>>> import snipbox
>>> sandbox = snipbox.Sandbox("standard", functions={"price": {"tea": 3}.get})
>>> sandbox.run("price(item) * 2", inputs={"item": "tea"}).value
6
"""

import os
import sys

from . import _snipbox
from ._allowlist import Allowlist, audit, check, suggest
from ._data import (
    Audit,
    Check,
    Denial,
    ErrorInfo,
    Failure,
    File,
    Finding,
    Opaque,
    Suggestion,
    TestResult,
)
from ._errors import AllowlistError, Busy, Diverged, Error
from ._options import Functions, Isolation, RunOptions, SandboxOptions
from ._outcome import Outcome, SnippetError, TaskOutcome
from ._sandbox import Sandbox
from ._session import Paused, Session
from ._shortcuts import SandboxedAgent, run_restricted_code
from ._snipbox import CancelHandle
from ._tools import Finish, Pause

__all__ = [
    "Allowlist",
    "AllowlistError",
    "Audit",
    "Busy",
    "CancelHandle",
    "Check",
    "Denial",
    "Diverged",
    "Error",
    "ErrorInfo",
    "Failure",
    "File",
    "Finding",
    "Finish",
    "Functions",
    "Isolation",
    "Opaque",
    "Outcome",
    "Pause",
    "Paused",
    "RunOptions",
    "Sandbox",
    "SandboxOptions",
    "SandboxedAgent",
    "Session",
    "SnippetError",
    "Suggestion",
    "TaskOutcome",
    "TestResult",
    "audit",
    "check",
    "run_restricted_code",
    "suggest",
]
__version__: str = _snipbox.VERSION

# Without `site` and the environment, a worker runs no code of this installation but ours.
_snipbox.set_worker(
    sys.executable or "python3",
    [
        "-I",
        "-S",
        os.path.join(os.path.dirname(os.path.abspath(__file__)), "_worker.py"),
        os.path.dirname(os.path.abspath(_snipbox.__file__)),
    ],
)
