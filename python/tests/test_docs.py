"""Runs each Python example of the package's manual, and checks the stub against the module."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import snipbox

ROOT = Path(__file__).parents[2]


def examples(*pages):
    for page in pages:
        text = (ROOT / page).read_text()
        for match in re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            line = text.count("\n", 0, match.start()) + 1
            yield pytest.param(match[1], id=f"{page}:{line}")


PAGES = (
    "README.md",
    "docs/python.md",
    "docs/frameworks.md",
    "docs/pydantic-ai.md",
    "docs/grading.md",
    "docs/pausing.md",
)


@pytest.mark.parametrize("code", list(examples(*PAGES)))
def test_example(code, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # An example may start itself again.
    monkeypatch.setenv("PYTHONPATH", str(Path(snipbox.__file__).parents[1]))
    if "python:3.13-slim" in code:
        code = code.replace("python:3.13-slim", request.getfixturevalue("docker_image"))
    # In a file, since smolagents reads a tool's source.
    (tmp_path / "example.py").write_text(code)
    runpy.run_path(str(tmp_path / "example.py"), run_name="__main__")


def test_the_stub_matches_the_native_module(tmp_path):
    source = str(Path(snipbox.__file__).parents[1])
    checked = subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "snipbox._snipbox"],
        env={**os.environ, "PYTHONPATH": source, "MYPYPATH": source},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert checked.returncode == 0, checked.stdout + checked.stderr
