"""All of `os` that the granted modules use. None of it reaches the host."""

from _snipbox import urandom

__all__ = ["environ", "name", "urandom"]

name = "posix"
environ: dict[str, str] = {}
