"""An outcome as data, at a prompt and in a notebook; and the workbench's data."""

import base64
import html.parser
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import snipbox


def command(*words):
    return subprocess.run(
        [sys.executable, "-m", "snipbox", *map(str, words)],
        cwd=Path(snipbox.__file__).parents[1],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize(
    ("code", "exit_code"),
    [
        (
            "import datetime as d\nopen('a', 'w').close()\n[d.date.max, b'a', {1}, {2: 3e400}, len]",
            0,
        ),
        ("print('a')\nimport socket", 3),
    ],
)
def test_it_has_the_commands_json(local, level, code, exit_code):
    flags = ["-a", "script", "--isolation", level, "--timeout", "2m"]
    done = command("run", *flags, "--json", "-c", code)
    ours = json.loads(local.run(code, filename="<string>").to_json())
    assert done.returncode == exit_code
    measured = dict.fromkeys(["duration_ms", "cpu_ms", "peak_memory"])
    assert measured.keys() <= ours.keys()
    assert ours | measured == json.loads(done.stdout) | measured


def test_it_has_the_runs_usage_and_exit_code(local):
    outcome = local.run("import sys\nbytes(20_000_000)\nsys.exit(3)")
    assert (outcome.exit_code, local.run("1").exit_code) == (3, None)
    assert outcome.cpu_ms > 0
    assert 20e6 < outcome.peak_memory < 60e6


def test_an_error_reads_by_key_and_by_attribute(local):
    error = local.run("x = 1\nx / 0").error
    assert (error.type, error["line"], error.hint) == ("ZeroDivisionError", 2, None)
    with pytest.raises(AttributeError, match="traceback"):
        _ = error.trace


def test_it_pickles_without_a_tools_exception(local):
    class Local(Exception):
        pass

    def tool():
        raise Local

    outcome = local.run("with open('a', 'w') as f: f.write('x')\ntool()", functions=[tool])
    copy = pickle.loads(pickle.dumps(snipbox.SnippetError(outcome))).outcome
    assert (copy, copy.read("a"), copy.error.cause) == (outcome, b"x", None)


def test_its_repr_is_short_and_harmless(local):
    assert repr(local.run("print(1)\n{'b': 0, 'a': 0}")) == (
        "Outcome(status='ok', value={'b': 0, 'a': 0}, stdout='1\\n')"
    )
    assert repr(local.run("1 / 0")) == (
        "Outcome(status='error', error='ZeroDivisionError: division by zero')"
    )
    shown = repr(local.run("print('\\x1b' * 9999)\n[10**9999, list(range(9999))]"))
    assert len(shown) < 400
    assert "\x1b" not in shown + str(snipbox.SnippetError(local.run("raise OSError('\\x1b')")))


def test_a_notebook_gets_text_as_text_and_images(local):
    code = """
print('<script>a</script>')
for name in ['"><b>.png', '<i>.html']:
    with open(name, 'wb') as file: file.write(b'picture')
raise ValueError('<u>')"""
    tags, texts = [], []
    page = html.parser.HTMLParser()
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.handle_data = texts.append
    page.feed(local.run(code)._repr_html_())
    assert {tag for tag, _ in tags} == {"div", "pre", "img"}
    source = "data:image/png;base64," + base64.b64encode(b"picture").decode()
    assert dict(tags)["img"] == {"alt": '"><b>.png', "src": source}
    for text in ["<script>a</script>", "ValueError: <u>", "<i>.html (7 bytes)"]:
        assert text in "".join(texts)


def test_check_gives_the_commands_json(tmp_path):
    script = tmp_path / "task.py"
    script.write_text("import math\nprint(sum(math.pi))")
    report = snipbox.check({str(script): script.read_text()})
    printed = command("check", "--json", script).stdout
    # A hint names the flag or the keyword, whichever its reader can use.
    printed = printed.replace("--allow sum", "allow=['sum'] to Allowlist()")
    printed = printed.replace("--allow-module math", "allow_modules=['math'] to Allowlist()")
    assert report == json.loads(printed)
    assert [(finding.name, finding.line) for finding in report.findings][-1] == ("sum", 2)
    assert snipbox.check("open(rows)", defined=["open", "rows"]).findings == []


def test_a_suggestion_runs_its_snippet():
    code = "import math\nround(math.sqrt(17))"
    suggestion = snipbox.suggest(code)
    assert [entry.name for entry in suggestion.modules] == ["math.sqrt"]
    assert snipbox.Sandbox(snipbox.Allowlist.from_toml(suggestion.toml)).run(code).value == 4
    assert snipbox.suggest(code, extends="stdlib").modules == []
    assert snipbox.suggest("import numpy").unmet[0].name == "numpy"


def test_audit():
    report = snipbox.audit("minimal")
    assert (report.findings, report.implications[0].what) == ([], "printing")
    assert report.objects_visited > 100
