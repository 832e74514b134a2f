"""What an engine is asked to time. Each job gets a new process, and JSON on its stdin."""

import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

HERE = Path(__file__).parent
# `snipbox-tools measure` times these, and `peers.py` all others.
FROM_RUST = ("in-process", "no executor", "process", "reused", "docker")


@dataclass(frozen=True)
class Job:
    code: str
    stdout: str  # Every run must print exactly this.
    engine: str = "in-process"
    allowlist: str = "stdlib"
    setup: str = "0"  # An earlier run on the same sandbox. From Rust only.
    inputs: dict[str, object] = field(default_factory=dict)  # From Rust only.
    calls_host: bool = False  # It needs the host function `add`. From Python only.
    seconds: float = 0.3  # Repeat for this long, after one run to warm up,
    min_runs: int = 3  # and at least this often.
    pause: float = 0.0  # Seconds of rest before each run.
    threads: int = 1
    image: str = ""


@dataclass(frozen=True)
class Timing:
    median: float  # Seconds for one run.
    rate: float  # Runs a second, over all threads.
    memory: int = 0  # Bytes by which the first run raised the caller's peak.


class NoTiming(Exception):
    """The engine failed, printed something else or took too long."""


@dataclass(frozen=True)
class Engines:
    tools: Path
    image: str

    def time(self, engine: str, job: Job, env: dict[str, str] | None = None) -> Timing:
        ours = [str(self.tools), "measure"]
        peers = [sys.executable, str(HERE / "peers.py")]
        done = subprocess.run(
            ours if engine in FROM_RUST else peers,
            input=json.dumps(asdict(replace(job, engine=engine, image=self.image))),
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise NoTiming((done.stderr.strip() or "no reason").splitlines()[-1])
        return Timing(**json.loads(done.stdout))
