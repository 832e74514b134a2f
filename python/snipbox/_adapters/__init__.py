"""What the adapters for agent frameworks share. Nothing here imports a framework."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

from .. import Allowlist, Sandbox, SandboxOptions

AnyAllowlist = str | PathLike[str] | Allowlist

# A tool's time counts toward the timeout, and an agent's tools wait for the network.
AGENT_TIMEOUT = 30
MAX_REPLY = 20_000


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
    """A sandbox whose outcomes `reply` takes. The caller's own allowlist keeps its timeout."""
    options = confined(options)
    if allowlist is None and options.get("timeout") is None:
        options["timeout"] = AGENT_TIMEOUT
    return _AgentSandbox("script" if allowlist is None else allowlist, **options)


def confined(options: SandboxOptions) -> SandboxOptions:
    """`options`, at the process level unless they name another."""
    return {**options, "isolation": options.get("isolation") or "process"}


def at_least(least: int, name: str, value: int) -> int:
    if not isinstance(value, int) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return value


def as_source(code: str) -> str:
    """Escapes the lone surrogates that a model's JSON can hold, which UTF-8 cannot."""
    return code.encode(errors="backslashreplace").decode()
