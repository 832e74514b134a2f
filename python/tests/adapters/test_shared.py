import inspect
import random
import struct
import subprocess
import sys
from pathlib import Path

import pytest
import snipbox
from snipbox._adapters import agent_sandbox, reply_size
from snipbox._adapters.deltas import difference, patched
from snipbox._adapters.schemas import ToolStub, python_names


def test_names_become_distinct_identifiers():
    names = ["get-x", "get.x", "get_x", "class", "3d", "", "größe", "ﬁle"]
    spelt = ["get_x_", "get_x__", "get_x", "class_", "_3d", "_", "größe", "file"]
    assert list(python_names(names).values()) == spelt


def test_a_schema_becomes_a_signature():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
    schema = {
        "properties": {
            "order": {"enum": ["up", "down"], "default": "up"},
            "user-id": {"type": ["integer", "null"]},
            "tree": {"anyOf": [{"$ref": "#/$defs/Node"}, {"type": "null"}]},
            "anything": True,
        },
        "required": ["user-id"],
        "additionalProperties": True,
        "$defs": {"Node": node},
    }
    function = ToolStub("find", None, schema, {"type": "array", "items": {"type": "number"}}).plain(
        dict
    )
    assert str(inspect.signature(function)) == (
        "(user_id: int | None, order: Literal['up', 'down'] = 'up', "
        "tree: {'next': NotRequired[dict]} | None = ..., anything: Any = ..., **kwargs) "
        "-> list[float]"
    )
    assert function(1, tree=None, more=2) == {"user-id": 1, "tree": None, "more": 2}


def test_the_timeout_is_30s_unless_someone_sets_one():
    strict = snipbox.Allowlist.from_toml('version = 1\n[limits]\ntimeout = "2s"')
    assert "Limits: 2s" in agent_sandbox(strict, {}).describe()
    for allowlist in (None, "script", snipbox.Allowlist("minimal", allow=["round"])):
        assert "Limits: 30s" in agent_sandbox(allowlist, {}).describe()
    assert "Limits: 7s" in agent_sandbox(None, {"timeout": 7}).describe()


def test_max_reply_is_a_size():
    assert (reply_size("32KiB"), reply_size(7)) == (32768, 7)
    for wrong in ("lots", "0", 0, 1.5):
        with pytest.raises(ValueError, match="max_reply"):
            reply_size(wrong)


@pytest.mark.parametrize("seed", range(20))
def test_a_delta_holds_little_more_than_what_changed(seed):
    draw = random.Random(seed)
    old = draw.randbytes(draw.randrange(200_000))
    at, added = draw.randrange(len(old)), draw.randbytes(draw.randrange(5000))
    new = b"head" + old[10:at] + added + old[at:-4] + b"tail"
    delta = difference(old, new)
    assert patched(old, delta) == new and len(delta) < len(added) + 1200
    assert patched(b"", difference(b"", new)) == new and patched(old, difference(old, b"")) == b""
    for wrong in [(old[::-1], delta), (old, delta[:-1]), (old, b"")]:
        with pytest.raises(ValueError, match="damaged"):
            patched(*wrong)


def test_a_forged_delta_cannot_multiply_the_size():
    old = b"x" * 1000
    twice = difference(b"", old * 2)[:4] + struct.pack("<QQQ", 0, 1000, 0) * 2
    with pytest.raises(ValueError, match="damaged"):
        patched(old, twice)


@pytest.mark.parametrize("name", ["smolagents", "langchain", "pydantic_ai", "fastmcp", "ray"])
def test_a_missing_framework_names_its_extra(name, tmp_path):
    (tmp_path / "snipbox").symlink_to(Path(snipbox.__file__).parent)
    without_packages = [sys.executable, "-S", "-c", f"import snipbox.{name}"]
    result = subprocess.run(without_packages, cwd=tmp_path, capture_output=True, check=False)
    assert f"pip install 'snipbox[{name.replace('_', '-')}]'" in result.stderr.decode()
