"""What an engine is asked to time. Each job gets a new process, and JSON on its stdin."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

HERE = Path(__file__).parent
PEERS = ("Monty", "smolagents", "CPython")
# Seconds for a whole process of the benchmark's.
PATIENCE = 120


@dataclass(frozen=True)
class Job:
    code: str
    stdout: str  # Every run must print exactly this.
    engine: str = "in-process"
    allowlist: str = "stdlib"
    setup: str = "0"  # An earlier run on the same sandbox. For snipbox only.
    inputs: dict[str, object] = field(default_factory=dict)  # For snipbox only.
    from_python: bool = False  # Even where snipbox could be called from Rust.
    calls_host: bool = False  # It needs the host function `add`. From Python only.
    seconds: float = 0.3  # Repeat for this long, after one run to warm up,
    min_runs: int = 5  # and at least this often.
    pause: float = 0.0  # Seconds of rest before each run.
    threads: int = 1
    image: str | None = None


@dataclass(frozen=True)
class Timing:
    median: float  # Seconds for one run.
    rate: float  # Runs a second, over all threads.
    memory: int = 0  # Bytes by which the first run raised the caller's peak.


class NoTiming(Exception):
    """The engine failed, printed something else or took too long."""


def output_of(command: Sequence[str], stdin: str, env: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            command,
            input=stdin,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoTiming(error) from error
    if done.returncode != 0:
        lines = done.stderr.strip().splitlines() or [f"exit code {done.returncode}"]
        raise NoTiming(next((line for line in lines if line.startswith("error: ")), lines[-1]))
    return done.stdout


@dataclass(frozen=True)
class Engines:
    tools: Path | None
    package: Path | None  # The folder from which Python imports snipbox.
    image: str | None
    is_trial: bool

    def time(self, engine: str, job: Job, env: dict[str, str] | None = None) -> Timing:
        job = replace(job, engine=engine, image=self.image)
        if self.is_trial:
            job = replace(job, seconds=0, min_runs=1)
        command = [sys.executable, str(HERE / "measure.py")]
        if self.tools and engine not in PEERS and not job.from_python:
            command = [str(self.tools), "measure"]
        env = {"PYTHONPATH": str(self.package or ""), "HF_HUB_OFFLINE": "1", **(env or {})}
        return Timing(**json.loads(output_of(command, json.dumps(asdict(job)), env)))
