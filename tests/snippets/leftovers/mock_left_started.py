# allowlist: script
from unittest import mock
for target in "builtins.open", "builtins.input", "builtins.abs", "pathlib.Path.exists", "sys.stdin", "os.getcwd":
    mock.patch(target, "left").start()
# --- next run ---
import os, pathlib, sys
assert "left" not in (open, input, abs, pathlib.Path.exists, sys.stdin, os.getcwd)
pathlib.Path("/dev/null").read_text()
