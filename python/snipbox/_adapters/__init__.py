"""What the adapters for agent frameworks share. Nothing here imports a framework."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

from .. import Allowlist, Outcome, Sandbox, SandboxOptions

AnyAllowlist = str | PathLike[str] | Allowlist

# A tool's time counts toward the timeout, and an agent's tools wait for the network.
AGENT_TIMEOUT = 30
MAX_REPLY = 20_000
STATE_LOST = "The session's state was lost: define variables and imports again."


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Goes around a framework's imports."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"{error}. Install it with: pip install 'snipbox[{extra}]'"
        raise ModuleNotFoundError(message, name=error.name) from error


def agent_sandbox(allowlist: AnyAllowlist | None, options: SandboxOptions) -> Sandbox:
    """An allowlist that the caller chose keeps its own timeout."""
    options = confined(options)
    if allowlist is None and options.get("timeout") is None:
        options["timeout"] = AGENT_TIMEOUT
    return Sandbox("script" if allowlist is None else allowlist, **options)


def confined(options: SandboxOptions) -> SandboxOptions:
    """`options`, at the process level unless they name another."""
    return {**options, "isolation": options.get("isolation") or "process"}


def at_least(least: int, name: str, value: int) -> int:
    if not isinstance(value, int) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return value


def as_source(code: str) -> str:
    """A model's JSON can hold half of a surrogate pair. In a literal, its escape means the same."""
    return code.encode(errors="backslashreplace").decode()


def reply(outcome: Outcome, room: int) -> str:
    """An outcome for a model, in the parts that the MCP server's replies have."""
    parts = [outcome.stdout.removesuffix("\n")]
    if outcome.stderr:
        parts.append("[stderr]\n" + outcome.stderr.removesuffix("\n"))
    if outcome.value is not None:
        parts.append(f"[value]\n{shown(outcome.value)}")
    if outcome.status != "ok":
        parts.append(f"[{outcome.status}]\n{complaint(outcome)}")
    elif outcome.state_lost:
        parts.append(STATE_LOST)
    return shorten("\n".join(filter(None, parts)) or outcome.summary, room)


def complaint(outcome: Outcome) -> str:
    """Why a run failed, and what the model can do about it."""
    error = outcome.error
    lines = [error.traceback.removesuffix("\n") if error else outcome.summary]
    if error and error.hint:
        advice = "Only the user can change the allowlist; use what it grants."
        lines.append(f"Hint: {error.hint} {advice}")
    if outcome.state_lost:
        lines.append(STATE_LOST)
    return "\n".join(lines)


def shown(value: object) -> str:
    return repr(value) if is_printable(value) else "<a value with an int too long to print>"


def is_printable(value: object) -> bool:
    """CPython refuses to print an int of more than 4,300 digits."""
    try:
        repr(value)
    except ValueError:
        return False
    return True


def shorten(text: str, room: int) -> str:
    """`text`, or `room` characters from its two ends around a note."""
    if len(text) <= room:
        return text
    tail = text[len(text) - room // 2 :]
    return f"{text[: room - len(tail)]}\n[{len(text) - room} more characters left out]\n{tail}"
