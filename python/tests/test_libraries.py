"""The caller's own modules."""

import pickle

import pytest
import snipbox


@pytest.fixture
def library(tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "helpers.py").write_text("def total(items): return sum(items)")
    monkeypatch.chdir(tmp_path)
    return "lib"


def test_a_sandbox_keeps_its_library_when_it_is_unpickled_elsewhere(library, monkeypatch):
    saved = pickle.dumps(snipbox.Sandbox("standard", libraries=[library], timeout=60))
    monkeypatch.chdir("/")
    assert pickle.loads(saved).run("import helpers\nhelpers.total([1, 2])").value == 3


def test_check_and_suggest_read_it(library):
    [finding] = snipbox.check("import helpers", libraries=[library]).findings
    assert (finding.file, finding.name) == ("lib/helpers.py", "sum")
    suggestion = snipbox.suggest("import helpers", libraries=[library])
    assert [it.name for it in suggestion.builtins] == ["sum"]


def test_mistakes_name_the_keyword(library):
    with pytest.raises(TypeError, match="libraries must be a list of paths"):
        snipbox.Sandbox(libraries=library)
    with pytest.raises(ValueError, match="absent"):
        snipbox.Sandbox(libraries=["absent"])
    assert "libraries=" in snipbox.Sandbox(timeout=60).run("import helpers").error.hint
