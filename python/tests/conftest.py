import functools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import snipbox
from constants import EMBEDDED, PATIENCE

# Before any framework is imported: none may report, download or look for updates.
os.environ.update(
    DO_NOT_TRACK="1",
    FASTMCP_CHECK_FOR_UPDATES="off",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_OFFLINE="1",
    LANGSMITH_TRACING="false",
    PYDANTIC_AI_NO_BANNER="1",
    RAY_USAGE_STATS_ENABLED="0",
)


@pytest.fixture(params=EMBEDDED)
def level(request):
    return request.param


@pytest.fixture(scope="session")
def docker_image():
    image = os.environ.get("SNIPBOX_TEST_IMAGE", "snipbox-test-python:3.9")
    try:
        subprocess.run(["docker", "image", "inspect", image], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        reason = f"Docker has no image {image}; scripts/build-test-image.sh makes one"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return image


@functools.cache
def _shared(**options):
    return snipbox.Sandbox("script", timeout=PATIENCE, **options)


@pytest.fixture
def sandbox(level):
    """Under `script`, at each embedded level. Tests share it."""
    return _shared(isolation=level)


@pytest.fixture(params=[*EMBEDDED, "docker"])
def anywhere(request):
    """Like `sandbox`, at all three levels."""
    if request.param != "docker":
        return _shared(isolation=request.param)
    image = request.getfixturevalue("docker_image")
    return _shared(isolation="docker", image=image, cpus=2)


@pytest.fixture
def local():
    """Like `sandbox`, for what no level changes."""
    return _shared(isolation="in-process")


@pytest.fixture
def python(tmp_path):
    """Starts a program in a Python of its own that can import snipbox."""
    started = []

    def start(code, *arguments):
        program = tmp_path / f"program{len(started)}.py"
        program.write_text(textwrap.dedent(code))
        process = subprocess.Popen(
            [sys.executable, program, *map(str, arguments)],
            env={**os.environ, "PYTHONPATH": str(Path(snipbox.__file__).parents[1])},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def output_of(python):
    """What such a program prints. It must end cleanly."""

    def run(code, *arguments):
        process = python(code, *arguments)
        stdout, stderr = process.communicate(timeout=2 * PATIENCE)
        assert (process.returncode, stderr) == (0, "")
        return stdout

    return run
