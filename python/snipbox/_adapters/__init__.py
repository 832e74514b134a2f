"""What the adapters for agent frameworks share. Nothing here imports a framework."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

from .. import Allowlist, Sandbox, SandboxOptions, Session
from .._allowlist import as_allowlist
from .._options import Size
from .._snipbox import parse_size

AnyAllowlist = str | PathLike[str] | Allowlist

# A tool's time counts toward the timeout, and an agent's tools wait for the network.
AGENT_TIMEOUT = 30
MAX_REPLY = 20_000
STATE_LOST = "The session's state was lost: define variables and imports again."


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps a framework's imports, so that a missing one names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{error}. Install it with: pip install 'snipbox[{extra}]'"
        raise ModuleNotFoundError(message, name=error.name) from error


class _AgentSandbox(Sandbox):
    _for_model = True


def agent_sandbox(allowlist: AnyAllowlist | None, options: SandboxOptions) -> Sandbox:
    """A sandbox whose outcomes `reply` takes. An allowlist that sets a timeout keeps it."""
    options = confined(options)
    allowlist = as_allowlist("script" if allowlist is None else allowlist)
    if options.get("timeout") is None:
        options["timeout"] = allowlist._native.own_timeout() or AGENT_TIMEOUT
    return _AgentSandbox(allowlist, **options)


def new_session(sandbox: Sandbox, *, durable: bool = True) -> Session:
    """A session that shares no file with another, but for a workspace. Docker's is not durable."""
    if _shares_files(sandbox):
        sandbox = copy.copy(sandbox)
    if durable and sandbox.isolation != "docker":
        return sandbox.session(durable=True)
    return sandbox.session()


def close_session(session: Session) -> None:
    """Closes what `new_session` made."""
    sandbox = session._sandbox
    (sandbox if isinstance(sandbox, Sandbox) and _shares_files(sandbox) else session).close()


def _shares_files(sandbox: Sandbox) -> bool:
    """Docker gives all the sessions of a sandbox one temporary folder."""
    return sandbox.isolation == "docker" and not sandbox._options.get("workspace")


def confined(options: SandboxOptions) -> SandboxOptions:
    """`options`, at the process level unless they name another."""
    return {**options, "isolation": options.get("isolation") or "process"}


def at_least(least: int, name: str, value: int) -> int:
    if not isinstance(value, int) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return value


def reply_size(max_reply: Size) -> int:
    try:
        size = parse_size(max_reply) if isinstance(max_reply, str) else max_reply
    except ValueError as error:
        raise ValueError(f"max_reply: {error}") from None
    return at_least(1, "max_reply", size)


def as_source(code: str) -> str:
    """Escapes the lone surrogates that a model's JSON can hold, which UTF-8 cannot."""
    return code.encode(errors="backslashreplace").decode()
