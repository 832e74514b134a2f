import inspect
import subprocess
import sys
from pathlib import Path

import pytest
import snipbox
from snipbox._adapters import agent_sandbox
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


def test_a_chosen_allowlist_keeps_its_timeout():
    strict = snipbox.Allowlist.from_toml('version = 1\n[limits]\ntimeout = "2s"')
    assert "Limits: 2s" in agent_sandbox(strict, {}).describe()
    assert "Limits: 30s" in agent_sandbox(None, {}).describe()
    assert "Limits: 7s" in agent_sandbox(None, {"timeout": 7}).describe()


@pytest.mark.parametrize("name", ["smolagents", "langchain", "pydantic_ai", "fastmcp", "ray"])
def test_a_missing_framework_names_its_extra(name, tmp_path):
    (tmp_path / "snipbox").symlink_to(Path(snipbox.__file__).parent)
    without_packages = [sys.executable, "-S", "-c", f"import snipbox.{name}"]
    result = subprocess.run(without_packages, cwd=tmp_path, capture_output=True, check=False)
    assert f"pip install 'snipbox[{name.replace('_', '-')}]'" in result.stderr.decode()
