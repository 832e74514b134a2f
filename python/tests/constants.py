"""Tests cannot import these from `conftest`, since the adapters have one of that name too."""

EMBEDDED = ["in-process", "process"]
# Long enough for a busy machine. A test of a limit tightens it.
PATIENCE = 120
