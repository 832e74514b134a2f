"""All of `dis` that `inspect` needs to load."""

from __future__ import annotations

NAMES = "OPTIMIZED NEWLOCALS VARARGS VARKEYWORDS NESTED GENERATOR NOFREE COROUTINE ITERABLE_COROUTINE ASYNC_GENERATOR"
COMPILER_FLAG_NAMES = {1 << bit: name for bit, name in enumerate(NAMES.split())}
COMPILER_FLAG_NAMES |= {1 << 26: "HAS_DOCSTRING", 1 << 27: "METHOD"}
