"""The keywords, held to the table of settings, and what messages say in Python."""

import re
import subprocess
import typing
from pathlib import Path

import pytest
import snipbox
from snipbox import Allowlist, Sandbox, _options, _snipbox

LEVELS = typing.get_args(_options.Isolation)
TABLE = _snipbox.settings()
MISMATCHES = [
    (name, level, per_run)
    for name, levels, per_run in TABLE
    for level in LEVELS
    if level not in levels
]
# Where a setting has a default, it is that: giving it is enough to be refused.
VALUES = {
    "max_written": "64MiB",
    "seed": 0,
    "now": "2030-01-02",
    "executor": True,
    "worker": "snipbox",
    "max_workers": 64,
    "max_wait": 1,
    "runs_per_worker": 1,
    "seccomp": True,
    "warm": True,
    "image": "python:3.14-slim",
    "python": "python3",
    "cpus": 1,
    "max_processes": 128,
    "runtime": "runc",
    "docker_program": "docker",
    "pull": True,
}


def test_the_types_and_the_manual_have_the_table_s_keywords():
    names = {name for name, _, _ in TABLE}
    assert set(snipbox.SandboxOptions.__annotations__) == names
    per_run = {name for name, _, per_run in TABLE if per_run}
    assert set(snipbox.RunOptions.__annotations__) & names == per_run
    assert {level for _, levels, _ in TABLE for level in levels} == set(LEVELS)
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(("name", "level"), [mismatch[:2] for mismatch in MISMATCHES])
def test_a_keyword_that_the_level_cannot_enforce_is_refused(name, level):
    with pytest.raises(ValueError, match=f"^{name} needs isolation='"):
        Sandbox(isolation=level, **{name: VALUES[name]})


@pytest.mark.parametrize(("name", "level"), [it[:2] for it in MISMATCHES if it[2]])
def test_so_is_a_run_s(name, level, docker_image):
    image = docker_image if level == "docker" else None
    with Sandbox(isolation=level, image=image) as sandbox:
        for runner in (sandbox, sandbox.session()):
            with pytest.raises(ValueError, match=f"^{name} needs isolation='"):
                runner.run("1", **{name: VALUES[name]})


def test_a_run_takes_no_keyword_that_is_only_a_sandbox_s(local):
    for name in (name for name, _, per_run in TABLE if not per_run):
        with pytest.raises(TypeError, match=f"unexpected keyword argument '{name}'"):
            local.run("1", **{name: 1})


def test_an_allowlist_s_limit_that_docker_does_not_enforce_is_a_warning(docker_image):
    allowlist = Allowlist.from_toml("[limits]\nmax_written = 1")
    with pytest.warns(UserWarning, match="allowlist's max_written needs isolation=") as caught:
        Sandbox(allowlist, isolation="docker", image=docker_image).close()
    assert caught[0].filename == __file__


def test_a_run_that_asks_for_more_is_pointed_at_its_sandbox(level):
    sandbox = Sandbox(isolation=level, timeout=120, max_output=3)
    advice = "raise that with Sandbox(max_output=...)"
    assert sandbox.run("print('Hello')", max_output=100).summary.endswith(advice)
    assert "Sandbox(" not in sandbox.run("print('Hello')", max_output=2).summary
    saved = Sandbox(timeout=120).start("print(ask())", functions=["ask"]).dump()
    assert sandbox.load(saved).resume("Hello").summary.endswith(advice)


def busy():
    sandbox = Sandbox(isolation="process", timeout=120, max_workers=1, max_wait="10ms")
    with sandbox.session() as session:
        session.run("1")
        sandbox.run("1")


@pytest.mark.parametrize(
    ("fail", "part"),
    [
        (busy, "Sandbox(max_workers=...) or Sandbox(max_wait=...)"),
        (lambda: Sandbox(isolation="process", worker="/bin/true"), "Sandbox(worker=...)"),
        (lambda: Sandbox(isolation="docker", docker_program="./absent"), "docker_program="),
        (lambda: Sandbox(isolation="docker", image="-x"), "image must be"),
        (lambda: Sandbox("unrestricted"), "(isolation='docker')"),
        (lambda: Allowlist(allow=["math"]), "allow_modules=['math']"),
        (lambda: Sandbox(Allowlist(allow_modules=["sum"])), "allow=['sum']"),
        (lambda: Sandbox(timeout=120).run("sum").raise_for_status(), "allow=['sum']"),
    ],
)
def test_an_error_names_keywords(fail, part):
    with pytest.raises((snipbox.Error, ValueError), match=re.escape(part)) as caught:
        fail()
    assert not re.search(r"::|--\w", str(caught.value))


def test_the_workbench_s_hints_name_keywords():
    assert "allow_modules=['math']" in snipbox.check("import math").findings[0].hint
    assert "isolation='docker'" in snipbox.suggest("import socket").unmet[0].hint


def test_an_agent_keeps_its_own_defaults(tmp_path):
    """The program in place of `docker` notes how a container is asked for, and starts none."""
    program, log = tmp_path / "docker", tmp_path / "log"
    script = f'[ "$1" = info ] && echo "{{}}"; [ "$1" != run ] || {{ echo "$@" >{log}; exit 125; }}'
    # Written by another process: a fork of this one would keep it open, and so unable to run.
    writer = ["sh", "-c", 'cat >"$0" && chmod +x "$0"', program]
    subprocess.run(writer, input=f"#!/bin/sh\n{script}\n", text=True, check=True)
    with snipbox.SandboxedAgent(docker_program=program, image=None) as agent:
        with pytest.raises(snipbox.Error, match="did not start"):
            agent.execute_file_operation("1")
        assert {"python:3.9-slim", "--cpu-quota=50000", f"--memory={256 << 20}"} <= words(log)
    with Sandbox(isolation="docker", docker_program=program) as sandbox:
        with pytest.raises(snipbox.Error, match="did not start"):
            sandbox.run("1")
        assert {"python:3.14-slim", "--cpu-quota=100000"} <= words(log)


def words(path):
    return set(path.read_text().split())


def test_none_lifts_an_allowlist_s_limit():
    allowlist = snipbox.Allowlist.from_toml("[limits]\nmax_host_calls = 1")
    code, functions = "f(), f()", {"f": lambda: 1}
    assert snipbox.Sandbox(allowlist, functions=functions).run(code).limit == "max_host_calls"
    lifted = snipbox.Sandbox(allowlist, functions=functions, max_host_calls="none")
    assert lifted.run(code).value == (1, 1)
